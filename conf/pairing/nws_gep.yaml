# @package _global_
defaults: [table_iii, _self_]
method:
  # As in the paper, u*u_x stands in for the excluded u_x.
  terminals: [u, u*u_x, u_xx, u_xxx, u_xxxx, u_xxxxx]
