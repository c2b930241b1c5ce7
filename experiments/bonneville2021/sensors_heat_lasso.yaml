# @package _global_
method:
  alpha: 0.001
