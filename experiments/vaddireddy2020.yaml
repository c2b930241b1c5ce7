# @package _global_
# Vaddireddy, Rasheed, Staples and San, Phys. Fluids 32 (2020). The folder of the same name holds
# the paper's settings for each problem and method.
defaults:
  - override /features: finite_difference
  - override /method: stridge

refine: false
