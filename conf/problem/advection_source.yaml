# @package _global_
problem:
  _target_: eqdiscover.papers.advection_source.AdvectionSource
  sensors: 64
  points: 501
  times: 1001
  seed: 0
target: s
library:
  variables: [t, x]
  reason: The known part of the equation is the column s, and a source depends on t and x alone.
