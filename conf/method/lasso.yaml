_target_: eqdiscover.methods.lasso.Lasso
alpha: null # null follows the whole path
polish: true
