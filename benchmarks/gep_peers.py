"""GEP and Operon behind one interface, for the benchmarks that compare them."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import sympy
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf
from threadpoolctl import threadpool_limits

from eqdiscover import pipeline
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.arrays import Array
from eqdiscover.cli import experiments
from eqdiscover.configuration import component, settings_from
from eqdiscover.data.observations import Observations, Points
from eqdiscover.features.table import TableFeatures
from eqdiscover.methods.gep import Gep, fitting, forms, interpreter
from eqdiscover.model.library import LibraryOptions
from eqdiscover.questions import ask
from eqdiscover.result import Result

Model = Callable[[Mapping[str, Array]], Array]

PDES = ("wave", "heat", "burgers_i", "burgers_ii", "kdv", "kawahara", "nws", "sine_gordon")
ALL_FUNCTIONS = "add,sub,mul,div,sin,cos,exp,log,tanh,sqrt,square,pow"
SETTINGS = (
    "Operon is pyoperon with a population of 500, trees of up to 15 weighted nodes, 10 "
    "Levenberg-Marquardt steps, and R² and length as objectives."
)


@dataclass(frozen=True)
class Task:
    """Rows to explain. `functions` are Operon's; GEP always has its full default set."""

    points: dict[str, Array]
    values: Array
    seed: int
    functions: str = ALL_FUNCTIONS

    @property
    def observations(self) -> Observations:
        return Observations((Points({}, {**self.points, "target": self.values}),))


@dataclass(frozen=True)
class Outcome:
    """A front of models, the one that is reported, if any, and the CPU seconds taken."""

    front: list[Model]
    reported: Model | None
    seconds: float


def gep_front(task: Task, generations: int) -> Outcome:
    """GEP's search alone, cut off after some generations, with nothing cached from earlier runs."""
    for cached in (forms.size, interpreter.program, fitting.inheritance):
        cached.cache_clear()
    sympy.core.cache.clear_cache()
    questions = ask(task.observations, "target", LibraryOptions())
    features, rng = TableFeatures(task.observations, questions), np.random.default_rng(task.seed)
    with threadpool_limits(1):
        start = time.process_time()
        proposal = Gep(generations=generations).propose(features, questions[0], rng)
        seconds = time.process_time() - start
    record = proposal.conclude(Equation(questions[0].target, (), ()))
    models = [_model(record.equation_of(formula)) for formula in record.front]
    return Outcome(models, None, seconds)


def gep_result(task: Task, **keys: object) -> tuple[Result, float]:
    """The result of the whole pipeline, and its CPU seconds."""
    with threadpool_limits(1):
        start = time.process_time()
        settings = pipeline.Settings(method=Gep(**keys), target="target", seed=task.seed)
        return pipeline.run(task.observations, settings), time.process_time() - start


def gep_unaided(task: Task) -> Outcome:
    result, seconds = gep_result(task)
    return Outcome([], _model(result.equations[0]), seconds)


def solve(*overrides: str) -> Result:
    """What `discover method=gep` finds with these further settings."""
    experiments.register()
    with initialize_config_module("eqdiscover.conf", version_base="1.3"):
        config = compose("config", ["method=gep", "simulate=false", *overrides])
        keys = OmegaConf.to_container(config, resolve=True)
    return pipeline.solve(component(keys["problem"], "problem"), settings_from(keys))[1]


def operon(task: Task, generations: int, noise: float = 0.0, length: int = 15) -> Outcome:
    """Operon reports its model of least description length, for which it is told the noise."""
    from pyoperon.sklearn import SymbolicRegressor

    regressor = SymbolicRegressor(
        allowed_symbols=f"{task.functions},constant,variable",
        objectives=["r2", "length"],
        population_size=500,
        max_length=length,
        optimizer_iterations=10,
        generations=generations,
        max_evaluations=10**9,
        uncertainty=[max(noise, 1e-4) * task.values.std()],
        n_threads=1,
        random_state=task.seed,
    )
    table = np.column_stack(list(task.points.values()))
    start = time.process_time()
    regressor.fit(table, task.values)
    seconds = time.process_time() - start

    def predict(tree: object, points: Mapping[str, Array]) -> Array:
        return regressor.evaluate_model(tree, np.column_stack([points[n] for n in task.points]))

    front = [partial(predict, entry["tree"]) for entry in regressor.pareto_front_]
    return Outcome(front, partial(predict, regressor.model_), seconds)


def _model(equation: Equation) -> Model:
    return partial(evaluate, equation.rhs)
