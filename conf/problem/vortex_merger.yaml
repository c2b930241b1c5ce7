# @package _global_
problem:
  _target_: eqdiscover.papers.vortex_merger.VortexMerger
  size: 128
  reynolds: 500.0  # the paper's text says 2000, but its source decays as at 500
  step: 0.01
  duration: 20.0
  sensors: 64
  order: 4  # of the central difference in time
  seed: 0
target: s
library:
  variables: [t, x, y]
  reason: The known part of the equation is the column s, and a source depends on t, x and y alone.
