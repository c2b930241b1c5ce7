_target_: eqdiscover.methods.gep.Gep
constants: fitted  # or evolved, the paper's algorithm
functions: [add, sub, mul, div, sin, cos, exp, log, tanh, asin, acos, atan, abs, sqrt, square, power]
terminals: null  # expressions to build from; by default library.variables
linker: add  # what joins the genes: add, sub, mul or div
head_length: 12
genes: 3
population: 30
generations: 1000  # the most, over all restarts
patience: 300  # with fitted constants, stop after this many generations with no gain
max_seconds: 120.0  # a backstop, and the only setting under which a seed's result can vary
constant_count: 16  # the length of each gene's array of random constants
constant_range: [-3.0, 3.0]
tournament: 3
elites: 1
rates:  # the paper's Table I; the three mutations are per symbol, and the rest per chromosome
  mutation: 0.05
  inversion: 0.1
  is_transposition: 0.1
  ris_transposition: 0.1
  gene_transposition: 0.1
  one_point: 0.3
  two_point: 0.2
  gene_recombination: 0.1
  dc_mutation: 0.05
  dc_inversion: 0.1
  dc_transposition: 0.1
  constant_mutation: 0.02
