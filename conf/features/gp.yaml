_target_: eqdiscover.features.gp.GaussianProcess
