# @package _global_
defaults: [kraichnan_gep, _self_]
