import numpy as np
import pytest

from eqdiscover.algebra.evaluation import evaluate
from eqdiscover.errors import UserError
from eqdiscover.papers.vortex_merger import VortexMerger


@pytest.mark.parametrize(("order", "tolerance"), [(2, 1e-3), (4, 1e-6)])
def test_sensors_read_the_source_that_drove_the_flow(order, tolerance):
    case = VortexMerger(size=32, duration=2.0, sensors=10, order=order).load()
    (readings,) = case.observations.runs
    source = evaluate(case.truth.equations[0].rhs, readings.coordinates)
    assert len(set(zip(readings.coordinates["x"], readings.coordinates["y"], strict=True))) == 10
    assert np.abs(readings.fields["s"] - source).max() < tolerance * np.abs(source).max()


def test_gep_finds_the_source(command):
    small = ["problem.size=32", "problem.step=0.05"]
    _, _, results = command("problem=vortex_merger", "method=gep", *small)
    ((folder, result),) = results.items()
    assert result["truth"]["max_relative_error"] < 1e-3
    assert (folder / "vortex_merger.png").exists()


def test_an_unstable_step_is_refused():
    with pytest.raises(UserError, match="Lower problem.step"):
        VortexMerger(size=32, reynolds=0.1, step=0.5).load()
