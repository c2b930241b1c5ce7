# @package _global_
problem:
  _target_: eqdiscover.problems.analytic.Analytic
  equation: u_t = u_xx
  solution: -sin(x)*exp(-t)
  t: [0, 1, 101]
  x: [-3.141592653589793, 3.141592653589793, 201]
  seed: 0
target: u_t
library:
  kind: products
  max_derivative: 5
  max_degree: 2
  exclude: [u]
  reason: A single mode decays like -u as well, so u is left out.
