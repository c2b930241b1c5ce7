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
