# @package _global_
# Tables XXII and XXIII
problem:
  size: 1024
method:
  constants: evolved
  functions: [add, sub, mul, div]
  head_length: 2
  genes: 2
  population: 20
  generations: 500
  constant_count: 3
  constant_range: [-1.0, 1.0]
