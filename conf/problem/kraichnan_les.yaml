# @package _global_
defaults: [kraichnan, _self_]

problem:
  criterion: les
  unseen: true
library:
  variables: [h, smagorinsky, leith, baldwin_lomax, del2_w, del4_w, gradient2, gradient4, del2_gradient2, self_advection]
  max_degree: 1
  exclude: ["1", h, smagorinsky, leith, baldwin_lomax, del2_w, del4_w, gradient2, gradient4, del2_gradient2, self_advection]
  extra:
    - h**2*smagorinsky*del2_w
    - h**4*smagorinsky*del4_w
    - h**3*leith*del2_w
    - h**5*leith*del4_w
    - h**2*baldwin_lomax*del2_w
    - h**4*baldwin_lomax*del4_w
    - h**2*gradient2
    - h**4*gradient4
    - h**4*del2_gradient2
    - h**4*self_advection
  max_terms: null
  reason: >-
    These terms are invariant under rotation, reflection and uniform motion, and the power of the
    cell's size h gives each the units of the subgrid term.
