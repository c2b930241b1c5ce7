"""From a user's files, DataFrames or Datasets to `Observations`.

`sources` opens them as columns or arrays. `tables` and `gridded` lay those out as runs, with the
roles that `names` gives them, and `assembly` pools the runs under our own names.
"""
