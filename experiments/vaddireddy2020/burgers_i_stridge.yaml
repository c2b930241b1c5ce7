# @package _global_
defaults:
  - picked_thresholds
