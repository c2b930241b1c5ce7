_target_: eqdiscover.features.neural.builders.PlainNetwork
width: 50  # tanh units in each hidden layer
depth: 4  # hidden layers
learning_rate: 2.0e-4
steps: 30000  # of Adam, on all readings at once
points: 4000  # rows of the regression
readings: 3000  # the most readings of a field that a network is fitted to
cache: true  # reuse the network of the same data and settings
device: ${device}
