# @package _global_
# Table IX
method:
  constants: evolved
  head_length: 6
  genes: 5
  population: 20
  generations: 500
  constant_count: 30
  constant_range: [1, 10]
  functions: [add, sub, mul, div, sin, cos]
