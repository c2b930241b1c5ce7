"""The two filters: what each makes of the DNS, and the operators that its closures are given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.papers.turbulence.dns import cut_off
from eqdiscover.papers.turbulence.jets import Jet, SchemeJet, SpectralJet
from eqdiscover.papers.vorticity import Flow, wavenumbers

TARGET = "subgrid"
GAUSSIAN_WIDTH = 2.0  # in coarse cells

Closure = Callable[[Jet], Array]


@dataclass(frozen=True)
class Filter(ABC):
    """A filter onto the grid of `flow`. All else is computed with that scheme's own operators.

    So the subgrid term is all that the LES lacks, the scheme's truncation error included.
    """

    flow: Flow

    @abstractmethod
    def resolved(self, field: Array) -> Array:
        """A field of the DNS, filtered and on the coarse grid."""

    @abstractmethod
    def doubled(self, field: Array) -> Array:
        """A resolved field, filtered further to twice the width: a dynamic model's test filter."""

    def apply(self, closure: Closure, w: Array, psi: Array) -> Array:
        """A closure's values for a state of the LES."""
        return closure(SchemeJet(self.flow, w, psi))

    def columns(self, w: Array, jacobian: Array, names: Iterable[str]) -> dict[str, Array]:
        """The named symbols in a snapshot, and its subgrid term J(ω̄, ψ̄) - filtered J(ω, ψ)."""
        w = self.resolved(w)
        jet = SchemeJet(self.flow, w, self.flow.streamfunction(w))
        return _named(jet, names) | {TARGET: jet["advection"] - self.resolved(jacobian)}


class CutOff(Filter):
    """The paper's sharp filter."""

    def resolved(self, field: Array) -> Array:
        return cut_off(field, self.flow.size)

    def doubled(self, field: Array) -> Array:
        return cut_off(cut_off(field, len(field) // 2), len(field))


class Gaussian(Filter):
    """The gain exp(-k² Δ² / 24), for a width Δ of two coarse cells."""

    def resolved(self, field: Array) -> Array:
        return cut_off(self._filtered(field), self.flow.size)

    def doubled(self, field: Array) -> Array:
        return self._filtered(field, np.sqrt(3) * GAUSSIAN_WIDTH)  # widths add in squares

    def _filtered(self, field: Array, width: float = GAUSSIAN_WIDTH) -> Array:
        kx, ky = wavenumbers(len(field))
        gain = np.exp(-(kx**2 + ky**2) * (width * self.flow.spacing) ** 2 / 24)
        return np.fft.irfft2(gain * np.fft.rfft2(field), field.shape)


class SpectralGaussian(Gaussian):
    """The Gaussian filter's own subgrid term, for a fit node by node.

    The coarse scheme's truncation error is as large as that term. So the term and its features are
    computed with exact derivatives on the finer grid of the snapshots, and then sampled.
    """

    def apply(self, closure: Closure, w: Array, psi: Array) -> Array:
        """On a finer grid, since products of second derivatives would alias badly."""
        padded = cut_off(w, 3 * len(w) // 2)
        values = closure(SpectralJet(padded, self.flow.spacing))
        return cut_off(np.broadcast_to(values, padded.shape), len(w))

    def columns(self, w: Array, jacobian: Array, names: Iterable[str]) -> dict[str, Array]:
        jet = SpectralJet(self._filtered(w), self.flow.spacing)
        fine = _named(jet, names) | {TARGET: jet["advection"] - self._filtered(jacobian)}
        stride = len(w) // self.flow.size
        return {name: values[::stride, ::stride] for name, values in fine.items()}


def _named(jet: Jet, names: Iterable[str]) -> dict[str, Array]:
    return {name: np.broadcast_to(jet[name], jet["w"].shape) for name in names}
