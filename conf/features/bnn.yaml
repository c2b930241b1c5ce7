_target_: eqdiscover.features.neural.builders.BayesianNetwork
width: 16  # tanh units in each hidden layer
depth: 5  # hidden layers
chains: 8
descent_steps: 3000  # to the mode where a chain starts
warmup: 120  # trajectories that tune the sampler and are discarded
draws: 120  # trajectories after those, in each chain
leapfrog: 60  # steps in a trajectory
kept: 24  # draws of each chain that are differentiated
noise_std: null  # of the likelihood, in the fields' units; null infers it
weighted: true  # weight each row by the posterior variance of its terms
baseline: false  # also train the plain network, and draw it in the slices
points: 4000  # rows of the regression
readings: 3000  # the most readings of a field that a network is fitted to
cache: true  # reuse the samples of the same data and settings
device: ${device}
