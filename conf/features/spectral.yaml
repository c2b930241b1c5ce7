_target_: eqdiscover.features.spectral.Spectral
order: auto # of the differences in time
max_rows: 20000
