# @package _global_
problem:
  _target_: eqdiscover.problems.analytic.Analytic
  equation: u_t = -6*u*u_x - u_xxx
  solution: 12*(4*cosh(2*x - 8*t) + cosh(4*x - 64*t) + 3)/(3*cosh(x - 28*t) + cosh(3*x - 36*t))**2
  t: [0, 1, 201]
  x: [-10, 10, 501]
  seed: 0
target: u_t
library:
  kind: products
  max_derivative: 5
  max_degree: 2
