# @package _global_
defaults: [table_iii, _self_]
