# @package _global_
# Table IV
method:
  constants: evolved
  head_length: 4
  genes: 1
  population: 20
  generations: 500
  constant_count: 30
  constant_range: [-1, 1]
  functions: [add, sub, mul, div, sin, cos]
