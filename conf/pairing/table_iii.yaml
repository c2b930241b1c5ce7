# @package _global_
# The functions with which GEP searches for the eight PDEs of Vaddireddy et al.
method:
  functions: [add, sub, mul, div, sin, cos]
