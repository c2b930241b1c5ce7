# @package _global_
method:
  polish: false
