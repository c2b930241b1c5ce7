"""Rows that compare closures by the energy and enstrophy that they give to each scale.

Node by node, the subgrid term of a sharp filter is nearly unpredictable, and that of a Gaussian
one is nearly all a term that moves no energy. What decides an LES is the transfer (Jakhar, Guan
and Hassanzadeh, arXiv:2509.20365). A source Π changes the energy of shell k at the rate
Σ Re(ψ̂* Π̂) over its modes, and the enstrophy at the rate Σ Re(ω̂* Π̂). Both are linear in Π.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import sympy
from scipy import fft

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.arrays import Array
from eqdiscover.features.base import Features, sample_points
from eqdiscover.features.regression import Rows
from eqdiscover.papers.vorticity import Flow, shell_sums


class TransferFeatures(Features):
    """Two rows for each snapshot and shell. `table` holds the nodes of the snapshots `w`."""

    name = "transfer"
    row_errors = "unknown"

    def __init__(self, table: Mapping[str, Array], w: Array, flow: Flow) -> None:
        self._table, self._shape = table, w.shape
        psi = np.array([flow.streamfunction(snapshot) for snapshot in w])
        self._conjugates = fft.fft2(np.stack([psi, w]), norm="forward").conj()

    def sample(
        self, names: Sequence[str], count: int, rng: np.random.Generator
    ) -> dict[str, Array]:
        return sample_points({name: self._table[name] for name in names}, count, rng)

    def rows(
        self, target: sympy.Expr, terms: Sequence[sympy.Expr], guess: Equation | None
    ) -> Iterator[Rows]:
        transfers = np.stack([self.transfer(term) for term in (*terms, target)], axis=-1)
        # Energy and enstrophy count alike, and so do the snapshots of a decaying flow.
        transfers /= np.linalg.norm(transfers[..., -1:], axis=2, keepdims=True)
        shells = np.broadcast_to(np.arange(1.0, transfers.shape[2] + 1), transfers.shape[:3])
        order = np.random.default_rng(0).permutation(shells.size)  # so that the folds are alike
        yield Rows(transfers.reshape(shells.size, -1)[order], {"k": shells.ravel()[order]})

    def transfer(self, term: sympy.Expr) -> Array:
        """The term's transfer of energy, then of enstrophy, by snapshot and shell."""
        values = np.broadcast_to(evaluate(term, self._table), math.prod(self._shape))
        modes = fft.fft2(values.reshape(self._shape), norm="forward")
        with np.errstate(all="ignore"):  # the regression leaves out a term that is not finite
            products = (self._conjugates * modes).real
        return np.array([[shell_sums(snapshot) for snapshot in kind] for kind in products])
