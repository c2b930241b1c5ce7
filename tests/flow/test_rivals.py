import numpy as np
import xarray as xr

import eqdiscover


def test_one_taylor_green_mode_cannot_tell_viscosity_from_drag():
    axes = {"t": np.linspace(0, 2, 30), "x": np.linspace(0, 6, 48), "y": np.linspace(0.3, 6.3, 48)}
    t, x, y = np.meshgrid(*axes.values(), indexing="ij")
    shapes = {"u": np.cos(x) * np.sin(y), "v": -np.sin(x) * np.cos(y)}
    fields = {name: (list(axes), shape * np.exp(-0.2 * t)) for name, shape in shapes.items()}
    found = eqdiscover.discover(xr.Dataset(fields, axes), noise=0.01)
    sides = [{str(term) for term in e.terms} for e in (*found.equations, *found.alternatives)]
    assert found.verdict == "ambiguous"
    assert {"u"} in sides
    assert {"u_xx", "u_yy"} in sides
    assert "(u, v)" not in found.reason
    # A force along x alone makes that decay only with the help of a pressure.
    assert {"u_xx", "p_x"} in sides
    assert sides.count({"p_y"}) == 1
    assert set() not in sides
