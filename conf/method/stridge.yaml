_target_: eqdiscover.methods.stridge.Stridge
lam: null # null sweeps it
tol: null # null searches for it
sweep: 11
polish: true
