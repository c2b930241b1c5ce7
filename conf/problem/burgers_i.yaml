# @package _global_
problem:
  _target_: eqdiscover.problems.analytic.Analytic
  equation: u_t = -u*u_x + 0.01*u_xx
  solution: x/((t + 1)*(1 + sqrt(t + 1)*exp((4*x**2 - t - 1)/(16*0.01*(t + 1)))))
  t: [0, 1, 101]
  x: [0, 1, 101]
  seed: 0
target: u_t
library:
  kind: products
  max_derivative: 5
  max_degree: 2
