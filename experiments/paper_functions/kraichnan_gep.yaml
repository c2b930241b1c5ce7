# @package _global_
# The functions of Table XXII.
method:
  functions: [add, sub, mul, div]
