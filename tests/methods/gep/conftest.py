import numpy as np
import pytest

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.algebra.parser import parse
from eqdiscover.data.observations import Observations, Points
from eqdiscover.methods.gep import Gep
from eqdiscover.model.library import LibraryOptions
from eqdiscover.pipeline import Settings, run


@pytest.fixture(scope="session")
def table():
    """A table whose column s is a formula of the others, which are drawn from their ranges."""

    def make(formula, rows=300, noise=0.0, **ranges):
        rng = np.random.default_rng(7)
        columns = {name: rng.uniform(*span, rows) for name, span in ranges.items()}
        values = np.broadcast_to(evaluate(parse(formula), columns), rows)
        columns["s"] = values + noise * rng.standard_normal(rows)
        return Observations((Points({}, columns),))

    return make


@pytest.fixture(scope="session")
def explain():
    """The result of GEP on a table, with keys for the method and for the library."""

    def discover(observations, library=None, seed=0, **keys):
        options = LibraryOptions(**(library or {}))
        return run(
            observations, Settings(method=Gep(**keys), target="s", library=options, seed=seed)
        )

    return discover
