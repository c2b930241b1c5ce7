# @package _global_
problem:
  _target_: eqdiscover.problems.analytic.Analytic
  equation: u_tt = u_xx - sin(u)
  solution: 4*atan(t/cosh(x))
  t: [0, 1, 101]
  x: [-2, 2, 401]
  seed: 0
target: u_tt
library:
  kind: products
  max_derivative: 5
  max_degree: 2
  extra: [sin(u), cos(u)]
  reason: Products cannot spell a sine, so the linear methods get sin(u) and cos(u).
