# @package _global_
# The functions of Table XIV: a Taylor series gives only polynomials.
method:
  functions: [add, sub, mul]
