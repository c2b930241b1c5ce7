# @package _global_
# Table III
method:
  functions: [add, sub, mul, div, sin, cos]
  terminals: [u, u*u_x, u_xx, u_xxx, u_xxxx, u_xxxxx]  # u*u_x stands in for the excluded u_x
