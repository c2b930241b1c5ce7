# @package _global_
problem:
  _target_: eqdiscover.papers.truncation.Truncation
  solution: i
  dx: 0.005
  dt: 0.005
  duration: 1.0
  pool: false  # add a second run: the decaying wave of wavenumber pi/2 on [0, 2]
  seed: 0
target: error
library:
  kind: products
  variables: [u, u_x, u_xx, u_xxx, u_xxxx]
  max_degree: 2
  extra:
    [u**2*u_x, u**2*u_xx, u**2*u_xxx, u**2*u_xxxx, u*u_x**2, u*u_x*u_xx, u*u_x*u_xxx, u*u_x*u_xxxx]
  reason: A truncation error has cubic terms, so the paper adds eight of them.
