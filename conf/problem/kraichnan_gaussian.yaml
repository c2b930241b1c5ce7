# @package _global_
defaults: [kraichnan, _self_]

problem:
  filter: gaussian
  unseen: true
library:
  variables:
    [w_xx, w_yy, w_xy, psi_xx, psi_yy, psi_xy, smagorinsky, leith, baldwin_lomax, cebeci_smith]
  max_terms: 6
  reason: >-
    Second derivatives of the streamfunction and the vorticity join the eddy-viscosity kernels, and
    a closure has to be short, since an LES evaluates it at every step.
