# @package _global_
# Tables XVIII and XIX
method:
  constants: evolved
  functions: [add, sub, mul, div, exp, sin, cos]
  head_length: 6
  genes: 2
  population: 50
  generations: 1000
  constant_count: 5
  constant_range: [0.7853981633974483, 3.141592653589793]
