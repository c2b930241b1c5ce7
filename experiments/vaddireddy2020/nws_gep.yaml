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
