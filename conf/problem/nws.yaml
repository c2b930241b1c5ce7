# @package _global_
problem:
  _target_: eqdiscover.problems.analytic.Analytic
  equation: u_t = u_xx + u - u**2
  solution: 1/(1 + exp(x/sqrt(6) - 5*t/6))**2
  t: [0, 2, 201]
  x: [-40, 40, 401]
  seed: 0
target: u_t
library:
  kind: products
  max_derivative: 5
  max_degree: 2
  exclude: [u_x]
  reason: One travelling wave fits a multiple of u_x as well, so u_x is left out.
