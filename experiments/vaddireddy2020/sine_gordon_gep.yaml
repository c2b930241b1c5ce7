# @package _global_
# Table IX
method:
  constants: evolved
  head_length: 3
  genes: 2
  population: 100
  generations: 500
  constant_count: 20
  constant_range: [-10, 10]
  functions: [add, sub, mul, div, sin, cos]
