# @package _global_
# Table IX
method:
  constants: evolved
  head_length: 5
  genes: 3
  population: 30
  generations: 100
  constant_count: 25
  constant_range: [-10, 10]
  functions: [add, sub, mul, div, sin, cos]
  terminals: [u, u*u_x, u_xx, u_xxx, u_xxxx, u_xxxxx]  # u*u_x stands in for the excluded u_x
