# @package _global_
problem:
  _target_: eqdiscover.papers.turbulence.Kraichnan
  filter: cut_off  # or gaussian
  criterion: pointwise  # what a closure must match: the subgrid term, or with les the spectra
  window: 1.0  # with criterion=les, the length in time of each LES in the fit
  size: 512  # nodes along each side of the DNS
  coarse: 64  # and of the filtered fields and the LES
  reynolds: 4000.0
  duration: 4.0
  snapshots: 40
  unseen: false  # also test the closure on other DNS runs, from the next seeds
  unseen_flows: 3
  seed: 0
target: subgrid
library:
  kind: products
  variables: [w_xx, w_yy, smagorinsky, leith, baldwin_lomax, cebeci_smith]
  max_degree: 2
  max_terms: 2
  reason: The paper asks which one eddy-viscosity kernel suits best, and one kernel is two terms.
