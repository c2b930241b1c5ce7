# @package _global_
problem:
  _target_: eqdiscover.problems.analytic.Analytic
  equation: u_t = -u_x
  solution: sin(2*pi*(x - t))
  t: [0, 1, 101]
  x: [0, 1, 101]
  seed: 0
target: u_t
library:
  kind: products
  max_derivative: 5
  max_degree: 2
