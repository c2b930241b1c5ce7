baseline: true  # the paper draws its plain network beside the Bayesian one
