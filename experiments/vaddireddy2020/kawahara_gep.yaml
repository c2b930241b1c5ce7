# @package _global_
# Table IX
method:
  constants: evolved
  head_length: 2
  genes: 1
  population: 20
  generations: 100
  constant_count: 5
  constant_range: [-1, 1]
  functions: [add, sub, mul, div, sin, cos]
  terminals: [u, u*u_x, u_xx, u_xxx, u_xxxx, u_xxxxx]  # u*u_x stands in for the excluded u_x
