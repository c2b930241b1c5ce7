_target_: eqdiscover.methods.ols.Ols
polish: true
