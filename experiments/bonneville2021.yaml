# @package _global_
# Bonneville and Earls, arXiv 2108.04085. The folder of the same name holds the thresholds.
defaults:
  - override /problem: sensors_burgers
  - override /features: bnn
  - override /method: blr

library:
  kind: standard
  max_derivative: 4
  max_degree: 2
  exclude: ["1"]
  reason: These are the paper's 11 terms.

refine: false
