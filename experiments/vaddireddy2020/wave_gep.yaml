# @package _global_
# Table IV
method:
  constants: evolved
  head_length: 2
  genes: 1
  population: 25
  generations: 100
  constant_count: 10
  constant_range: [-10, 10]
  functions: [add, sub, mul, div, sin, cos]
