# @package _global_
problem:
  _target_: eqdiscover.problems.analytic.Analytic
  equation: u_t = -u*u_x - u_xxx + u_xxxxx
  solution: 105/169/cosh((x - 36*t/169)/(2*sqrt(13)))**4
  t: [0, 1, 101]
  x: [-20, 20, 401]
  seed: 0
target: u_t
library:
  kind: products
  max_derivative: 5
  max_degree: 2
  exclude: [u_x]
  reason: One travelling wave fits a multiple of u_x as well, so u_x is left out.
