# @package _global_
method:
  threshold: 0.005
