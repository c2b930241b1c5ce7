# @package _global_
defaults: [kraichnan_les, _self_]

problem:
  filter: gaussian
