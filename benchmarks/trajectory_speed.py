"""The trajectory fit beside CasADi's multiple shooting, and SciPy's shooting."""

import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import casadi
import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import eqdiscover
from benchmarks.markdown import table
from benchmarks.odes import solved, states
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.fit.space import Space
from eqdiscover.fit.trajectory.estimator import TrajectoryEstimator
from eqdiscover.fit.trajectory.system import System
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import LibraryOptions
from eqdiscover.model.written import read_model

POINTS, NOISE, STARTS, REACHED, MOST_SECONDS = 200, 0.02, 5, 0.1, 5.0


@dataclass(frozen=True)
class Task:
    """Right sides in the states x0, x1, ... and the constants p0, p1, ..."""

    sides: str
    truth: tuple[float, ...]
    start: tuple[float, ...]
    duration: float

    @property
    def rates(self) -> list[sympy.Expr]:
        return [sympy.sympify(side) for side in self.sides.split(";")]

    @property
    def unknowns(self) -> list[list[sympy.Symbol]]:
        return [states(len(self.start)), list(sympy.symbols(f"p0:{len(self.truth)}"))]


TASKS = {
    "Lotka-Volterra": Task("p0*x0 - p1*x0*x1; p2*x0*x1 - p3*x1", (1.1, 0.4, 0.1, 0.4), (10, 5), 40),
    "pendulum": Task("x1; -p0*sin(x0) - p1*x1", (9.8, 0.2), (2.5, 0), 15),
    "Van der Pol": Task("x1; p0*(1 - x0**2)*x1 - p1*x0", (3, 1), (2, 0), 25),
    "Lorenz": Task(
        "p0*(x1 - x0); x0*(p1 - x2) - x1; x0*x1 - p2*x2", (10, 28, 2.67), (-8, 7, 27), 6
    ),
    "chemostat": Task(
        "p0*(p1 - x0) - p2*x0*x1/(p3 + x0)/p4; p2*x0*x1/(p3 + x0) - p0*x1",
        (0.3, 4, 0.9, 0.9, 0.5),
        (1, 0.05),
        30,
    ),
    "FitzHugh-Nagumo": Task(
        "p0*(x0 - x0**3/3 + x1); -(x0 - p1 + p2*x1)/p0", (3, 0.4, 0.6), (-1, 1), 20
    ),
}
Fitter = Callable[[Task, Array, Array, Array], Array]


def by_eqdiscover(task: Task, times: Array, readings: Array, guess: Array) -> Array:
    fields = {f"x{index}": row for index, row in enumerate(readings)}
    observations = Observations((Grid({"t": times}, fields),))
    model = [f"x{index}_t = {side}" for index, side in enumerate(task.sides.split(";"))]
    starts = {f"p{index}": float(value) for index, value in enumerate(guess)}
    questions = read_model(model, starts, observations.variables, LibraryOptions()).questions
    space = Space(questions, [Proposal(())] * len(questions))
    fits = TrajectoryEstimator(System(observations, space)).first_fits(None)
    return fits[0].model.values if fits else guess


def by_casadi(task: Task, times: Array, readings: Array, guess: Array) -> Array:
    """A node at each reading, two Runge-Kutta steps between them, and IPOPT."""
    x, p = casadi.SX.sym("x", len(readings)), casadi.SX.sym("p", len(guess))
    sides = sympy.lambdify(task.unknowns, task.rates, [{"sin": casadi.sin}])
    rate = casadi.Function(
        "rate", [x, p], [casadi.vertcat(*sides(casadi.vertsplit(x), casadi.vertsplit(p)))]
    )
    step = casadi.simpleRK(rate, 2).expand().map(len(times) - 1)
    nodes, constants = casadi.MX.sym("nodes", *readings.shape), casadi.MX.sym("p", len(guess))
    problem = {
        "x": casadi.veccat(constants, nodes),
        "f": casadi.sumsqr(casadi.diag(1 / readings.std(axis=1)) @ (nodes - readings)),
        "g": casadi.vec(step(nodes[:, :-1], constants, times[1]) - nodes[:, 1:]),
    }
    quiet = {"print_time": False, "show_eval_warnings": False}
    options = {"print_level": 0, "sb": "yes", "tol": 1e-6, "max_cpu_time": MOST_SECONDS}
    solver = casadi.nlpsol("fit", "ipopt", problem, {**quiet, "ipopt": options})
    found = solver(x0=np.append(guess, readings.T.ravel()), lbg=0, ubg=0)
    return np.ravel(found["x"])[: len(guess)]


def by_scipy(task: Task, times: Array, readings: Array, guess: Array) -> Array:
    rate, count = sympy.lambdify(task.unknowns, task.rates), len(guess)
    deadline = time.process_time() + MOST_SECONDS

    def timed_rate(t: float, x: Array, constants: Array) -> list[float]:
        if time.process_time() > deadline:
            raise TimeoutError
        return rate(x, constants)

    def residuals(point: Array) -> Array:
        found = solve_ivp(
            timed_rate,
            times[[0, -1]],
            point[count:],
            "LSODA",
            times,
            args=(point[:count],),
            rtol=1e-6,
            atol=1e-8,
        )
        path = found.y if found.y.shape == readings.shape else 100 * readings
        return np.nan_to_num(
            (path - readings) / readings.std(axis=1, keepdims=True), nan=100
        ).ravel()

    try:
        with warnings.catch_warnings(action="ignore"):
            return least_squares(
                residuals, np.append(guess, readings[:, 0]), x_scale="jac", diff_step=1e-4
            ).x[:count]
    except TimeoutError:
        return guess


FITTERS: dict[str, Fitter] = {"eqdiscover": by_eqdiscover, "CasADi": by_casadi, "SciPy": by_scipy}


def sections() -> Iterator[str]:
    rng, rows, ratios = np.random.default_rng(100), [], []
    for name, task in TASKS.items():
        times = np.linspace(0, task.duration, POINTS)
        true = [rate.subs(zip(task.unknowns[1], task.truth, strict=True)) for rate in task.rates]
        path = solved(true, task.start, times, 1e-10)
        readings = path + NOISE * path.std(axis=1, keepdims=True) * rng.standard_normal(path.shape)
        guesses = task.truth * 3.0 ** rng.uniform(-1, 1, (STARTS, len(task.truth)))
        cells, medians = [], []
        for fit in FITTERS.values():
            fit(task, times, readings, np.array(task.truth, float))  # loads the libraries
            seconds, reached = [], 0
            for guess in guesses:
                start = time.process_time()
                reached += np.allclose(fit(task, times, readings, guess), task.truth, REACHED, 0)
                seconds.append(time.process_time() - start)
            medians.append(np.median(seconds))
            cells += [f"{1000 * medians[-1]:.0f}", f"{reached} of {STARTS}"]
        ratios.append(np.divide(medians[1:], medians[0]))
        rows.append([name, *cells, *(f"{ratio:.1f}" for ratio in ratios[-1])])
    means = np.exp(np.log(ratios).mean(axis=0))
    rows.append(["Geometric mean", *[""] * 6, *(f"{ratio:.1f}" for ratio in means)])
    headings = [heading for name in FITTERS for heading in (f"{name}, ms", "Reached")]
    yield (
        f"## The trajectory fit\n\nSix models, each from {STARTS} starts whose constants are off "
        f"by up to a factor of 3, on {POINTS} readings of every state with {NOISE:.0%} noise. "
        "Times are median CPU times from the model's text to its constants, so they include "
        "building each model. Our kernels serve all models, and are compiled once, at "
        f"installation. A fit has *reached* the optimum if every constant is within {REACHED:.0%}. "
        "CasADi has a node at each reading and IPOPT, and SciPy is `least_squares` around "
        f"`solve_ivp`. Both stop after {MOST_SECONDS:g} s. Ours also fits its error model.\n\n"
        + table(["Model", *headings, "CasADi over ours", "SciPy over ours"], rows)
    )
    yield "Whole discoveries with defaults, on logistic growth with 2% noise.\n\n" + table(
        ["Data", "Found", "Verdict", "CPU seconds"],
        [_logistic(*size, rng) for size in ((200, 30), (1, 10**5), (1, 10**6))],
    )


def _logistic(runs: int, rows: int, rng: np.random.Generator) -> list[str]:
    t = np.sort(rng.uniform(0, 10, (runs, rows)), axis=1)
    x = 5 / (1 + rng.uniform(5, 40, (runs, 1)) * np.exp(-0.9 * t))
    x += NOISE * x.std() * rng.standard_normal(x.shape)
    data = pd.DataFrame({"run": np.repeat(np.arange(runs), rows), "t": t.ravel(), "n": x.ravel()})
    start = time.process_time()
    found = eqdiscover.discover(data)
    seconds = f"{time.process_time() - start:.1f}"
    return [
        f"{runs} × {rows:,} readings at random times",
        f"`{found.equations[0]}`",
        found.verdict,
        seconds,
    ]
