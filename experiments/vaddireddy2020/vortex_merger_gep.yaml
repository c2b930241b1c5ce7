# @package _global_
# Tables XVIII and XIX
problem:
  order: 2
method:
  constants: evolved
  functions: [add, sub, mul, div, exp, sin, cos]
  linker: mul
  head_length: 5
  genes: 3
  population: 50
  generations: 500
  constant_count: 8
  constant_range: [-3.141592653589793, 3.141592653589793]
