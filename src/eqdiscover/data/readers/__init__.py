"""Users' data as `Observations`: `sources` opens it, `tables` or `gridded` lays it out as runs,
and `assembly` pools those.
"""
