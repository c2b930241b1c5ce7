_target_: eqdiscover.features.weak.Weak
rows: null # null lets it grow with the data
