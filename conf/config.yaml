# Later entries win, so a problem may set its own target and library, and a preset anything.
defaults:
  - _self_
  - problem: kdv
  - features: auto
  - method: auto
  - experiment: null
  # A paper's settings for the chosen features, and for the chosen problem and method.
  - optional experiment@features: ${experiment}/${features}
  - optional experiment@_global_: ${experiment}/${problem}_${method}
  - override hydra/help: discover
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled

target: auto  # the left-hand side: any expression in fields and derivatives
model: null  # equations with named constants, such as 'x_t = r*x*(1 - x/K)'; a text or a list
constants: {}  # by name: a starting value, or bounds [low, high]

library:
  kind: standard  # or products
  variables: null  # symbols allowed on the right; by default the fields and their space derivatives
  max_derivative: 4
  max_degree: 3
  extra: []  # terms to add
  exclude: []  # terms to remove
  max_terms: null  # the most terms that an equation may have
  only: null  # known form: fit exactly these terms
  reason: null  # why the library differs from the usual one; shown with the result

noise: 0.0  # Gaussian noise to add, as a fraction of each field's standard deviation
seed: 0  # fixes the added noise and the search
refine: true  # judge series by a trajectory fit, and scattered data by a joint fit
simulate: true  # check the equation by integrating it from the data
device: auto  # where networks run: auto, cpu or cuda

hydra:
  job:
    name: discover
  output_subdir: null  # the report saves the config, and never over that of another run
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  callbacks:
    sweep:
      _target_: eqdiscover.cli.sweep.SweepStart
