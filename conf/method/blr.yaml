_target_: eqdiscover.methods.blr.Blr
threshold: null  # the paper's rule: drop smaller coefficients, double it, refit; null lets the judge select
