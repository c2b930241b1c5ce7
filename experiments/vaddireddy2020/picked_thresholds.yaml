# @package _global_
# The paper picks λ by eye and prints no value. These two give its equations with STRidge alone.
method:
  lam: 1.0e-6
  tol: 0.1
