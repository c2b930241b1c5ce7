"""PDEs whose coefficients vary, solved by SciPy or exactly, and the scoring of their functions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy
from scipy import integrate, signal, special

from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.algebra.symbols import symbol, symbol_names
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.result import Result

WEAKEST = 0.1  # of a term's largest root mean square: where it is weaker, data says little
BLUR = 0.025  # three readings to each side of a layer's edge
EDGE = 5  # per cent of an argument's values, at each end


@dataclass(frozen=True)
class Medium:
    """`terms` gives each term's factor. A `partner` holds the derivative of another's function."""

    terms: Mapping[str, str]
    solver: Callable[["Medium"], Grid]
    partner: str | None = None
    target: str = "u_t"

    @cached_property
    def factors(self) -> dict[sympy.Expr, sympy.Expr]:
        return {parse(term): parse(factor) for term, factor in self.terms.items()}

    @cached_property
    def observations(self) -> Observations:
        return Observations((self.solver(self),))

    @cached_property
    def functions(self) -> dict[sympy.Expr, tuple[str, Array, Array]]:
        """For each varying term: its argument, where the data constrains it, and its values."""
        grid, found = self.observations.runs[0], {}
        jets = dict(zip("tx", np.ix_(*grid.coordinates.values()), strict=True))
        jets["u"] = values = grid.fields["u"]
        for order in range(1, 5):
            jets[f"u_{'x' * order}"] = values = np.gradient(values, grid.coordinates["x"], axis=1)
        for term, factor in self.factors.items():
            if factor.is_number or str(term) == self.partner:
                continue
            (argument,) = symbol_names([factor])
            at = np.percentile(jets[argument], np.linspace(EDGE, 100 - EDGE, 91))
            if argument != "u":
                squares = np.broadcast_to(evaluate(term, jets) ** 2, grid.shape)
                power = squares.mean(axis=int(argument == "t"))
                power = np.interp(at, grid.coordinates[argument], power)
                at = at[power > WEAKEST**2 * power.max()]
            for step in factor.atoms(sympy.Heaviside):
                at = at[np.abs(evaluate(step.args[0], {argument: at})) > BLUR]
            found[term] = argument, at, evaluate(factor, {argument: at})
        return found

    def is_right(self, equation: Equation) -> bool:
        """The same terms, each with a factor that depends on the same variable or on none."""
        found = self.factors_in(equation)
        return equation.lhs == symbol(self.target) and {
            term: factor.free_symbols for term, factor in found.items()
        } == {term: factor.free_symbols for term, factor in self.factors.items()}

    def factors_in(self, equation: Equation) -> dict[sympy.Expr, sympy.Expr]:
        arguments = {"t", "x", *(argument for argument, _, _ in self.functions.values())}
        found: dict[sympy.Expr, sympy.Expr] = {}
        for term, coefficient in equation.by_term().items():
            carrier, factor = term.as_independent(*map(symbol, arguments), as_Add=False)
            found[carrier] = found.get(carrier, 0) + coefficient * factor
        return found

    def errors(self, result: Result) -> list[float]:
        """For each function, the root mean square of its error over that of its values."""
        found, errors = self.factors_in(result.equations[0]), []
        tables = {
            f"{name}()": lambda at, curve=curve: np.interp(at, curve.at, curve.values)
            for name, curve in result.functions.items()
        }
        for term, (argument, at, true) in self.functions.items():
            factor = found.get(term, sympy.S.Zero)
            own = factor.free_symbols <= {symbol(argument)}
            values = evaluate(factor, {argument: at, **tables}) if own else 0.0
            errors.append(float(np.linalg.norm(values - true) / np.linalg.norm(true)))
        return errors

    def coverages(self, result: Result) -> list[float]:
        """For each function that has a curve, the share of its points within two `std` of that."""
        shares = []
        for argument, at, true in self.functions.values():
            bands = [
                (np.abs(np.interp(at, c.at, c.values) - true), np.interp(at, c.at, c.std))
                for c in result.functions.values()
                if c.argument == argument
            ]
            if bands:
                gaps, stds = min(bands, key=lambda band: band[0].mean())
                shares.append(float(np.mean(gaps <= 2 * stds)))
        return shares


def periodic(
    starts: str, span: tuple[float, float], times: Array, points: int = 128, modes: int = 128
) -> Callable[[Medium], Grid]:
    """Fourier derivatives and LSODA. `starts` has u, and after a `;` its rate if that is needed."""

    def solve(medium: Medium) -> Grid:
        x = np.linspace(*span, modes, endpoint=False)
        waves = 2j * np.pi * np.fft.rfftfreq(modes, x[1] - x[0])
        right = sympy.Add(*(term * factor for term, factor in medium.factors.items()))
        orders = {name: name.count("x") for name in symbol_names([right]) if name[0] == "u"}

        def rates(t: float, state: Array) -> Array:
            spectrum = np.fft.rfft(state[:modes])
            jets = {name: np.fft.irfft(spectrum * waves**n) for name, n in orders.items()}
            return np.append(state[modes:], evaluate(right, {"t": t, "x": x, **jets}))

        first = np.concatenate([evaluate(parse(s), {"x": x}) + 0 * x for s in starts.split(";")])
        u = _integrated(rates, first, times)[:, :modes]
        coordinates = {"t": times, "x": np.linspace(*span, points, endpoint=False)}
        return Grid(coordinates, {"u": signal.resample(u, points, axis=1)})

    return solve


def layered(start: str, times: Array, points: int = 120) -> Callable[[Medium], Grid]:
    """Finite volumes on [0, 1] with insulated ends, five to a reading."""

    def solve(medium: Medium) -> Grid:
        cells = 5 * points
        x = (np.arange(cells) + 0.5) / cells
        conductivity = evaluate(medium.factors[symbol("u_xx")], {"x": x})
        faces = 2 / (1 / conductivity[1:] + 1 / conductivity[:-1])

        def rates(t: float, u: Array) -> Array:
            return np.diff(np.pad(faces * np.diff(u), 1)) * cells**2

        u = _integrated(rates, evaluate(parse(start), {"x": x}), times, lband=1, uband=1)
        return Grid({"t": times, "x": x[2::5]}, {"u": u[:, 2::5]})

    return solve


def radial(shape: Callable[[Array], Array], waves: Mapping[float, float]) -> Callable[..., Grid]:
    """A sum of modes, each of which decays at its own rate. The first point is on the axis."""

    def solve(medium: Medium) -> Grid:
        t, x = np.linspace(0, 1, 100), np.linspace(0, 1, 100)
        spread, growth = (float(medium.factors.get(symbol(n), 0)) for n in ("u_xx", "u"))
        modes = (
            size * np.outer(np.exp((growth - spread * k**2) * t), shape(k * x))
            for k, size in waves.items()
        )
        return Grid({"t": t, "x": x}, {"u": sum(modes)})

    return solve


def _integrated(rates: Callable[..., Array], start: Array, times: Array, **bands: int) -> Array:
    span = (0, times[-1])
    options = {"t_eval": times, "rtol": 1e-8, "atol": 1e-9, **bands}
    return integrate.solve_ivp(rates, span, start, "LSODA", **options).y.T


def conservative(
    factor: str, solver: Callable[[Medium], Grid], partner: str = "u_x", **others: str
) -> Medium:
    (argument,) = parse(factor).free_symbols
    terms = {"u_xx": factor, partner: str(parse(factor).diff(argument)), **others}
    return Medium(terms, solver, partner)


def _ring(start: str, end: float) -> Callable[[Medium], Grid]:
    return periodic(start, (0, 2 * np.pi), np.linspace(0, end, 128))


_WAVES = "sin(x) + 0.6*cos(3*x + 1) + 0.5*sin(5*x + 2)"
_BUMPS = "0.1 + exp(8*(cos(x - 2) - 1)) + 0.7*exp(14*(cos(x - 4.5) - 1))"
_ROD = "cos(pi*x) + 0.8*cos(3*pi*x) + 0.6*cos(4*pi*x) + 0.5*cos(7*pi*x)"

# With the grids and starts of the authors' notebooks.
RUDY = {
    "Burgers, a(t)": Medium(
        {"u*u_x": "-1 - sin(t)/4", "u_xx": "0.1"},
        periodic("exp(-(x + 1)**2)", (-8, 8), np.linspace(0, 10, 256), 256, 256),
    ),
    "Advection-diffusion, c(x)": Medium(
        {"u_x": "-1.5 + cos(2*pi*x/5)", "u": "-2*pi/5*sin(2*pi*x/5)", "u_xx": "0.1"},
        periodic("cos(2*pi*x/5)", (-5, 5), np.linspace(0, 5, 256), 256),
    ),
    "Kuramoto-Sivashinsky, three of x": Medium(
        {
            "u*u_x": "1 + sin(2*pi*x/20)/4",
            "u_xx": "-1 + exp(-(x - 2)**2/5)/4",
            "u_xxxx": "-1 - exp(-(x + 2)**2/5)/4",
        },
        periodic("exp(-x**2)", (-20, 20), np.linspace(0, 200, 1024)[512:], 512, 96),
    ),
}
TUNED = {
    "Speed of x": Medium(
        {"u_x": "-1 - 0.4*sin(x) - 0.2*cos(2*x + 1)", "u_xx": "0.02"}, _ring(_WAVES, 6)
    ),
    "Growth rate of x": Medium(
        {"u_xx": "0.05", "u": "0.4 + 0.8*exp(sin(x))/2", "u**2": "-1"}, _ring(_BUMPS, 4)
    ),
    "Source of x": Medium(
        {"u_xx": "0.1", "1": "exp(6*(cos(x - 2) - 1)) - 0.6*exp(3*(cos(x - 5) - 1))"},
        _ring(_WAVES, 3),
    ),
    "Diffusivity of u": conservative("0.05*exp(0.8*u)", _ring(_WAVES, 3), "u_x**2"),
    "Two layers": Medium(
        {"u_xx": "0.02 + 0.04*Heaviside(x - 0.4)", "u_x": "x"},
        layered(_ROD, np.linspace(0, 0.8, 120)),
        "u_x",
    ),
    "Cylinder": Medium(
        {"u_xx": "0.03", "u_x": "0.03/x"}, radial(special.j0, {2.4: 1, 5.5: -0.8, 11.8: 0.9})
    ),
}
HELD_OUT = {
    "Conductivity of x": conservative("0.06*exp(0.7*sin(x) + 0.3*cos(2*x))", _ring(_WAVES, 3)),
    "Diffusivity of t": Medium(
        {"u_x": "-0.5", "u_xx": "0.02 + 0.06*t/(1 + (t - 2)**2)"}, _ring(_WAVES, 3)
    ),
    "Reaction of u": Medium({"u_xx": "0.05", "1": "3*u**2/(0.25 + u**2) - 2*u"}, _ring(_BUMPS, 5)),
    "Three layers": Medium(
        {"u_xx": "0.05 - 0.035*Heaviside(x - 0.35) + 0.02*Heaviside(x - 0.65)", "u_x": "x"},
        layered(_ROD, np.linspace(0, 0.8, 120)),
        "u_x",
    ),
    "Sphere with a loss": Medium(
        {"u_xx": "0.02", "u_x": "0.04/x", "u": "-0.5"},
        radial(lambda z: np.sinc(z / np.pi), {3.1: 0.5, 7.7: -1, 14.1: 1.5}),
    ),
    "Wave speed of x": Medium(
        {"u_xx": "1 + 0.5*tanh(2*sin(x))"}, _ring(f"{_WAVES}; cos(2*x)", 6), target="u_tt"
    ),
    "Forcing of t": Medium(
        {"u*u_x": "-1", "u_xx": "0.1", "1": "sin(t**2/2)*exp(-t/4)"}, _ring(_WAVES, 4)
    ),
}
