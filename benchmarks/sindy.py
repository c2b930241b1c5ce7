"""PySINDy on the same data and the same terms, in the ways that its users run it."""

import warnings

import numpy as np
import pysindy
import sympy

from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid

SWEEP = 11  # as many thresholds as STRidge has values of λ
THRESHOLDS = np.geomspace(1e-3, 3, 15)
warnings.filterwarnings("ignore", module="pysindy")


def pointwise_sweep(grid: Grid) -> None:
    """`PDELibrary` once, and STLSQ at each threshold."""
    t, x = grid.coordinates.values()
    u = grid.fields["u"].T[..., None]
    library = pysindy.PDELibrary(_powers(), derivative_order=4, spatial_grid=x, include_bias=True)
    columns = np.asarray(library.fit_transform(u))
    target = pysindy.FiniteDifference(axis=1)(u, t).reshape(-1, 1)
    for threshold in np.geomspace(1e-3, 1, SWEEP):
        pysindy.STLSQ(threshold=threshold).fit(columns.reshape(len(target), -1), target)


class WeakForm:
    """`WeakPDELibrary` as it comes, or tuned to `K=300, p=8, H_xt=L/10`."""

    def __init__(self, grid: Grid, tuned: bool, seed: int = 0) -> None:
        t, *space = grid.coordinates.values()
        u = np.moveaxis(grid.fields["u"], 0, -1)[..., None]
        mesh = np.stack(np.meshgrid(*space, t, indexing="ij"), axis=-1)
        tuning = {"K": 300, "p": 8, "H_xt": [np.ptp(axis) / 10 for axis in (*space, t)]}
        np.random.seed(seed)  # noqa: NPY002  (PySINDy places its windows with the global state)
        library = pysindy.WeakPDELibrary(
            _powers(),
            derivative_order=4,
            spatiotemporal_grid=mesh,
            include_bias=True,
            **(tuning if tuned else {}),
        )
        self._columns: Array = np.asarray(library.fit_transform(u))
        self._target: Array = np.asarray(library.convert_u_dot_integral(u))
        self._names = library.get_feature_names(["u"])

    def fit(self, threshold: float = 0.1, **options: object) -> Array:
        optimizer = pysindy.STLSQ(threshold=threshold, **options)
        return optimizer.fit(self._columns, self._target).coef_[0]

    def terms(self, threshold: float = 0.1, **options: object) -> set[sympy.Expr]:
        """The terms that STLSQ keeps, in one space dimension."""
        weights = self.fit(threshold, **options)
        return {_term(name) for name, weight in zip(self._names, weights, strict=True) if weight}

    def sweep(self) -> list[set[sympy.Expr]]:
        """The terms at each threshold, on the plain columns and on normalised ones."""
        size = float(np.linalg.norm(self._target))
        return [
            self.terms(threshold * scale, alpha=1e-5, normalize_columns=normalised)
            for normalised, scale in ((False, 1.0), (True, size))
            for threshold in THRESHOLDS
        ]


def _powers() -> pysindy.PolynomialLibrary:
    return pysindy.PolynomialLibrary(3, include_bias=False)


def _term(name: str) -> sympy.Expr:
    """From PySINDy's spelling, such as `u^2u_11`."""
    power, derivative, ones = name.partition("u_")
    exponent = {"": 0, "1": 0, "u": 1, "u^2": 2, "u^3": 3}[power]
    return symbol("u") ** exponent * (symbol("u_" + "x" * len(ones)) if derivative else 1)
