# @package _global_
defaults:
  - /experiment/vaddireddy2020/picked_thresholds
