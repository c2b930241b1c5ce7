# @package _global_
# GEP with its default search, but only the functions and terminals that Vaddireddy et al. (2020)
# chose for each problem. The folder of the same name holds them.
