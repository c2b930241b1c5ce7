# STRidge first, then wider families of terms and GEP. Pinning lam or tol keeps it to STRidge.
defaults:
  - stridge
_target_: eqdiscover.methods.auto.Auto
