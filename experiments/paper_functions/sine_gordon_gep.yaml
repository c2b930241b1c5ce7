# @package _global_
# Table III
method:
  functions: [add, sub, mul, div, sin, cos]
