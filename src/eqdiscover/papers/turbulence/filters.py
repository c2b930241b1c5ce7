"""The two filters: what each makes of the DNS, and the features that a closure may use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.papers.turbulence.dns import cut_off
from eqdiscover.papers.vorticity import Flow, wavenumbers

TARGET = "subgrid"
KERNELS: dict[str, Callable[["Jet"], Array]] = {
    "smagorinsky": lambda d: np.hypot(2 * d["psi_xy"], d["psi_xx"] - d["psi_yy"]),
    "leith": lambda d: np.hypot(d["w_x"], d["w_y"]),
    "baldwin_lomax": lambda d: np.abs(d["w"]),
    "cebeci_smith": lambda d: np.hypot(d["psi_xx"], d["psi_yy"]),
}
"""The eddy-viscosity kernels |S|, |∇ω|, |ω| and |Ω|."""

SECOND_DERIVATIVES = ("w_xx", "w_yy", "w_xy", "psi_xx", "psi_yy", "psi_xy")
COLUMNS = (*SECOND_DERIVATIVES, *KERNELS)


class Jet(dict[str, Array]):
    """ω as `w`, and its derivatives, those of `psi` and the kernels, computed when asked for."""

    def __init__(self, w: Array, derivative: Callable[[str, int, int], Array]) -> None:
        super().__init__(w=w)
        self._derivative = derivative

    def __missing__(self, name: str) -> Array:
        if name in KERNELS:
            self[name] = KERNELS[name](self)
        else:
            field, _, axes = name.partition("_")
            self[name] = self._derivative(field, axes.count("x"), axes.count("y"))
        return self[name]


Closure = Callable[[Jet], Array]


class Filter(Protocol):
    def resolved(self, field: Array) -> Array:
        """A field of the DNS, filtered and on the coarse grid."""
        ...

    def apply(self, closure: Closure, w: Array, psi: Array) -> Array:
        """A closure's values for a state of the LES."""
        ...

    def columns(self, w: Array, jacobian: Array) -> dict[str, Array]:
        """The features of a snapshot, and its subgrid term J(ω̄, ψ̄) - filtered J(ω, ψ)."""
        ...


@dataclass(frozen=True)
class CutOff:
    """The paper's sharp filter. Everything is computed with the coarse scheme's own operators."""

    flow: Flow

    def resolved(self, field: Array) -> Array:
        return cut_off(field, self.flow.size)

    def apply(self, closure: Closure, w: Array, psi: Array) -> Array:
        return closure(self._jet(w, psi))

    def _jet(self, w: Array, psi: Array) -> Jet:
        def derivative(field: str, *orders: int) -> Array:
            values = w if field == "w" else psi
            for axis, order in enumerate(orders):
                values = _central(values, axis, order) / self.flow.spacing**order
            return values

        return Jet(w, derivative)

    def columns(self, w: Array, jacobian: Array) -> dict[str, Array]:
        w = self.resolved(w)
        psi = self.flow.streamfunction(w)
        subgrid = self.flow.jacobian(w, psi) - self.resolved(jacobian)
        return _named(self._jet(w, psi), COLUMNS) | {TARGET: subgrid}


@dataclass(frozen=True)
class Gaussian:
    """A Gaussian filter two coarse cells wide, with spectral derivatives.

    The coarse scheme's truncation error is as large as this filter's subgrid term. So that term
    and its features are computed on the finer grid of the snapshots, and then sampled.
    """

    flow: Flow

    def resolved(self, field: Array) -> Array:
        return cut_off(self._filtered(field), self.flow.size)

    def apply(self, closure: Closure, w: Array, psi: Array) -> Array:
        """On a finer grid, since products of second derivatives would alias badly."""
        padded = cut_off(w, 3 * len(w) // 2)
        return cut_off(np.broadcast_to(closure(self._jet(padded)), padded.shape), len(w))

    def _jet(self, w: Array) -> Jet:
        kx, ky = wavenumbers(len(w))
        modes = {"w": np.fft.rfft2(w)}
        modes["psi"] = modes["w"] / np.maximum(kx**2 + ky**2, 1)

        def derivative(field: str, in_x: int, in_y: int) -> Array:
            return np.fft.irfft2((1j * kx) ** in_x * (1j * ky) ** in_y * modes[field], w.shape)

        return Jet(w, derivative)

    def columns(self, w: Array, jacobian: Array) -> dict[str, Array]:
        jet, stride = self._jet(self._filtered(w)), len(w) // self.flow.size
        subgrid = jet["psi_y"] * jet["w_x"] - jet["psi_x"] * jet["w_y"] - self._filtered(jacobian)
        fine = _named(jet, COLUMNS) | {TARGET: subgrid}
        return {name: values[::stride, ::stride] for name, values in fine.items()}

    def _filtered(self, field: Array) -> Array:
        kx, ky = wavenumbers(len(field))
        gain = np.exp(-(kx**2 + ky**2) * (2 * self.flow.spacing) ** 2 / 24)
        return np.fft.irfft2(gain * np.fft.rfft2(field), field.shape)


FILTERS: dict[str, Callable[[Flow], Filter]] = {"cut_off": CutOff, "gaussian": Gaussian}


def _named(jet: Jet, names: Iterable[str]) -> dict[str, Array]:
    return {name: jet[name] for name in names}


def _central(values: Array, axis: int, order: int) -> Array:
    if not order:
        return values
    ahead, behind = np.roll(values, -1, axis), np.roll(values, 1, axis)
    return (ahead - behind) / 2 if order == 1 else ahead - 2 * values + behind
