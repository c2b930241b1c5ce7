import numpy as np
import pytest

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.errors import UserError
from eqdiscover.papers.advection_source import AdvectionSource


def error(**keys):
    case = AdvectionSource(**keys).load()
    (readings,) = case.observations.runs
    source = evaluate(case.truth.equations[0].rhs, readings.coordinates)
    return np.linalg.norm(readings.fields["s"] - source) / np.linalg.norm(source)


def test_the_stencils_converge_to_the_source_at_second_order():
    coarse, fine = error(points=51, times=51, sensors=49), error(points=101, times=101, sensors=99)
    assert coarse / fine == pytest.approx(4, rel=0.05)
    assert error() < 1e-5


def test_the_seed_places_distinct_sensors():
    first, second = (AdvectionSource(seed=s).load().observations.runs[0] for s in (0, 1))
    assert len(set(first.coordinates["x"])) == 64
    assert set(first.coordinates["x"]) != set(second.coordinates["x"])


def test_sensors_must_fit_on_the_grid():
    with pytest.raises(UserError, match="problem.sensors"):
        AdvectionSource(points=20)
