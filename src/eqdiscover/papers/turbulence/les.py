"""Large-eddy simulations, their distance from the filtered DNS, and the usual closures."""

import math
from dataclasses import dataclass

import numpy as np
import sympy

from eqdiscover.algebra.evaluation import compiled
from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.papers.turbulence.dns import STEPS_PER_CELL
from eqdiscover.papers.turbulence.filters import Closure, Filter
from eqdiscover.papers.turbulence.jets import Jet, SchemeJet
from eqdiscover.papers.vorticity import Flow, energy_spectrum

STEP_SAFETY = 3  # steps per step of a DNS on the same grid, so that a stiff closure is resolved
UNSTABLE_GROWTH = 2.0  # of the enstrophy, which in decaying turbulence can only fall
SMAGORINSKY_CONSTANTS = np.geomspace(0.05, 0.4, 25)  # 9% apart, around the usual 0.1 to 0.2


@dataclass(frozen=True)
class LargeEddies:
    """The vorticity at each sampled time that one LES reached, and when it became unstable."""

    states: tuple[Array, ...]
    unstable_at: float | None = None

    @property
    def w(self) -> Array | None:
        """The last vorticity of a stable run."""
        return self.states[-1] if self.unstable_at is None else None

    def spectrum_error(self, reference: Array) -> float | None:
        return None if self.w is None else spectrum_error(self.w, reference)


def log_spectrum(w: Array) -> Array:
    return np.log(energy_spectrum(w) + 1e-300)


def spectrum_error(w: Array, reference: Array) -> float:
    """The root mean square over shells of the natural logarithm of the ratio of energies."""
    return float(np.sqrt(np.mean((log_spectrum(w) - log_spectrum(reference)) ** 2)))


def run_les(
    closure: sympy.Expr | Closure,
    chosen: Filter,
    start: Array,
    duration: float,
    *,
    samples: int = 1,
    safety: int = STEP_SAFETY,
) -> LargeEddies:
    """An LES on the filter's grid, kept at `samples` evenly spaced times after the start."""
    function = compiled(closure) if isinstance(closure, sympy.Expr) else closure
    size, reynolds = chosen.flow.size, chosen.flow.reynolds
    flow = Flow(size, reynolds, lambda time, w, psi: chosen.apply(function, w, psi))
    stride = math.ceil(safety * STEPS_PER_CELL * size * duration / samples)
    step, limit = duration / (stride * samples), UNSTABLE_GROWTH * start.var()
    w = np.ascontiguousarray(start)
    states: list[Array] = []
    with np.errstate(all="ignore"):
        for index in range(1, stride * samples + 1):
            w = flow.step(0.0, w, step)
            if not w.var() < limit:
                return LargeEddies(tuple(states), index * step)
            if index % stride == 0:
                states.append(w)
    return LargeEddies(tuple(states))


def smagorinsky(c_s: float) -> sympy.Expr:
    """(c_s h)² |S| ∇²ω."""
    return c_s**2 * symbol("h") ** 2 * symbol("smagorinsky") * symbol("del2_w")


def tune_smagorinsky(chosen: Filter, start: Array, end: Array, duration: float) -> float:
    """The c_s whose LES ends with the least spectrum error. Chaos makes that rough, so scan it."""

    def error(c_s: float) -> float:
        found = run_les(smagorinsky(c_s), chosen, start, duration, safety=1).spectrum_error(end)
        return math.inf if found is None else found

    return float(min(SMAGORINSKY_CONSTANTS, key=error))


def dynamic_smagorinsky(chosen: Filter) -> Closure:
    """C |S| ∇²ω, with C from Germano's identity by Lilly's least squares over the domain.

    A hat is the test filter, of twice the width. With H = J(ω̂, ψ̂) - Ĵ(ω, ψ) and
    M = 4 |Ŝ| ∇²ω̂ - (|S| ∇²ω)^, the constant is C = ⟨max(H M, 0)⟩ / ⟨M²⟩. Without that clipping of
    backscatter, C is so small in two dimensions that the model does little.
    """

    def closure(jet: Jet) -> Array:
        term = jet["smagorinsky"] * jet["del2_w"]
        hat = SchemeJet(chosen.flow, chosen.doubled(jet["w"]), chosen.doubled(jet["psi"]))
        resolved = hat["advection"] - chosen.doubled(jet["advection"])
        modelled = 4 * hat["smagorinsky"] * hat["del2_w"] - chosen.doubled(term)
        return np.maximum(resolved * modelled, 0).sum() / np.vdot(modelled, modelled) * term

    return closure
