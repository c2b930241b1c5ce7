# @package _global_
# Tables XIV and XV
method:
  constants: evolved
  functions: [add, sub, mul]
  head_length: 8
  genes: 4
  population: 70
  generations: 1000
  constant_count: 20
  constant_range: [1.0e-5, 0.01]
