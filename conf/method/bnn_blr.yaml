# @package _global_
# Bayesian linear regression on the derivatives of a Bayesian network.
defaults:
  - blr@method
  - override /features: bnn
