# @package _global_
problem:
  _target_: eqdiscover.papers.turbulence.Kraichnan
  filter: cut_off  # or gaussian
  size: 512  # nodes along each side of the DNS
  coarse: 64  # and of the filtered fields and the LES
  reynolds: 4000.0
  duration: 4.0
  snapshots: 40
  unseen: false  # also test the closure on a second DNS, from the next seed
  seed: 0
target: subgrid
library:
  kind: products
  variables: [w_xx, w_yy, smagorinsky, leith, baldwin_lomax, cebeci_smith]
  max_degree: 2
  max_terms: 2
  reason: The paper asks which one eddy-viscosity kernel suits best, and one kernel is two terms.
