_target_: eqdiscover.features.auto.Auto
