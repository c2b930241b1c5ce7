"""The symbols that a closure may use, computed from the resolved vorticity when asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from eqdiscover.arrays import Array
from eqdiscover.papers.arakawa import stencil
from eqdiscover.papers.vorticity import Flow, wavenumbers

CENTRAL_DIFFERENCES = ((0.0, 1.0, 0.0), (-0.5, 0.0, 0.5), (1.0, -2.0, 1.0))  # by order


class Jet(dict[str, Any], ABC):
    """ω as `w`, the cell's size `h`, the derivatives of `w` and `psi`, and the names in `RULES`."""

    def __missing__(self, name: str) -> Array:
        if name in RULES:
            self[name] = RULES[name](self)
        else:
            field, _, axes = name.partition("_")
            self[name] = self.derivative(self[field], axes.count("x"), axes.count("y"))
        return self[name]

    @abstractmethod
    def derivative(self, values: Array, in_x: int, in_y: int) -> Array: ...

    def laplacian(self, values: Array) -> Array:
        return self.derivative(values, 2, 0) + self.derivative(values, 0, 2)

    def jacobian(self, a: Array, b: Array) -> Array:
        """J(a, b) = a_x b_y - a_y b_x."""
        d = self.derivative
        return d(a, 1, 0) * d(b, 0, 1) - d(a, 0, 1) * d(b, 1, 0)


class SchemeJet(Jet):
    """With the LES's own operators: central differences, and Arakawa's Jacobian."""

    def __init__(self, flow: Flow, w: Array, psi: Array) -> None:
        super().__init__(w=w, psi=psi, h=flow.spacing)
        self._flow = flow

    def derivative(self, values: Array, in_x: int, in_y: int) -> Array:
        return stencil(values, _weights(self["h"], (in_x, in_y)))

    def laplacian(self, values: Array) -> Array:
        return stencil(values, _weights(self["h"], (2, 0), (0, 2)))

    def jacobian(self, a: Array, b: Array) -> Array:
        return self._flow.jacobian(a, b)


class SpectralJet(Jet):
    """With exact derivatives, on a grid that may be finer than the cell of size `h`."""

    def __init__(self, w: Array, h: float) -> None:
        self._kx, self._ky = wavenumbers(len(w))
        modes = np.fft.rfft2(w) / np.maximum(self._kx**2 + self._ky**2, 1)
        super().__init__(w=w, psi=np.fft.irfft2(modes, w.shape), h=h)

    def derivative(self, values: Array, in_x: int, in_y: int) -> Array:
        factor = (1j * self._kx) ** in_x * (1j * self._ky) ** in_y
        return np.fft.irfft2(factor * np.fft.rfft2(values), values.shape)


@lru_cache
def _weights(h: float, *derivatives: tuple[int, int]) -> Array:
    """The stencil of a sum of derivatives, each given by its orders in x and y."""
    parts = [
        np.outer(CENTRAL_DIFFERENCES[in_x], CENTRAL_DIFFERENCES[in_y]) / h ** (in_x + in_y)
        for in_x, in_y in derivatives
    ]
    return np.sum(parts, axis=0)


def _length(a: Array, b: Array) -> Array:
    return np.sqrt(a * a + b * b)  # several times faster than `np.hypot`


def _gradient2(d: Jet) -> Array:
    """J(ω_i, ψ_i), summed over i, by the product rule 2 a_i b_i = ∇²(ab) - b ∇²a - a ∇²b.

    In this form it conserves energy on the grid as it does in the continuum.
    """
    return (d.laplacian(d["advection"]) - d["advection_del2"]) / 2


def _gradient4(d: Jet) -> Array:
    """J(ω_ij, ψ_ij), summed over i and j: the same rule twice, with ∇²ψ = -ω and J(ω, ω) = 0."""
    outer = d.laplacian(2 * d["gradient2"] - d["advection_del2"])
    return (outer + d.jacobian(d["del4_w"], d["psi"]) - d["self_advection"]) / 4


KERNELS: dict[str, Callable[[Jet], Array]] = {
    "smagorinsky": lambda d: _length(2 * d["psi_xy"], d["psi_xx"] - d["psi_yy"]),
    "leith": lambda d: _length(d["w_x"], d["w_y"]),
    "baldwin_lomax": lambda d: np.abs(d["w"]),
    "cebeci_smith": lambda d: _length(d["psi_xx"], d["psi_yy"]),
}
"""The eddy-viscosity kernels |S|, |∇ω|, |ω| and |Ω|. All but the last are rotation invariant."""

INVARIANTS: dict[str, Callable[[Jet], Array]] = {
    "del2_w": lambda d: d.laplacian(d["w"]),
    "del4_w": lambda d: d.laplacian(d["del2_w"]),
    "gradient2": _gradient2,
    "gradient4": _gradient4,
    "del2_gradient2": lambda d: d.laplacian(d["gradient2"]),
    "self_advection": lambda d: d.jacobian(d["del2_w"], d["w"]),
}
"""Quantities that transform as ω does under rotation, reflection and a uniform motion.

The last four span those that are a Jacobian of derivatives of ω and ψ, with two or four more
derivatives than J(ω, ψ) has.
"""

RULES: dict[str, Callable[[Jet], Array]] = {
    **KERNELS,
    **INVARIANTS,
    "advection": lambda d: d.jacobian(d["w"], d["psi"]),
    "advection_del2": lambda d: d.jacobian(d["del2_w"], d["psi"]),
}
