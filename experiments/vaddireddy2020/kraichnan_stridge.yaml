# @package _global_
# Sec. V C
problem:
  size: 1024
