# @package _global_
problem:
  _target_: eqdiscover.problems.analytic.Analytic
  equation: u_t = -u*u_x + 0.01*u_xx
  solution: 2*0.01*pi*exp(-pi**2*0.01*t)*sin(pi*x)/(5/4 + exp(-pi**2*0.01*t)*cos(pi*x))
  t: [0, 100, 101]
  x: [0, 1, 101]
  seed: 0
target: u_t
library:
  kind: products
  max_derivative: 5
  max_degree: 2
