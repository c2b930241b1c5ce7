_target_: eqdiscover.features.spline.Spline
rows: 3000 # the most readings that serve as rows of the regression
