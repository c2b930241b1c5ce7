_target_: eqdiscover.papers.sensors.Sensors
system: burgers
sensors: 16  # at random places
sensor_noise: 0.01  # the noise's standard deviation, in the units of u
seed: 0  # fixes the layout and the noise
path: null  # a table of t, x and u to read instead
