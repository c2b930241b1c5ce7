_target_: eqdiscover.features.finite_difference.FiniteDifference
order: auto
max_rows: 20000
