from pathlib import Path

import numpy as np
import pytest

from eqdiscover.errors import UserError
from eqdiscover.papers.sensors import SYSTEMS, Sensors, true_field

AUTHORS = Path(__file__).parents[3] / "shared" / "data" / "sensors"
OBEYED = {
    "heat": {"u_xx": 2.041},
    "burgers": {"u*u_x": -1.001, "u_xx": 0.1002},
    "kdv": {"u*u_x": -1.001, "u_xxx": -1.003},
}


def coefficients(case):
    return {str(term): value for term, value in case.truth.equations[0].by_term().items()}


def test_heat_follows_its_fourier_series():
    (run,) = Sensors(system="heat", sensor_noise=0).load().observations.runs
    t, x = run.coordinates["t"], run.coordinates["x"]
    n = np.arange(1, 60)[:, None]
    modes = np.exp(-2 * (np.pi * n / 5) ** 2 * t) * np.cos(np.pi * n * x / 5) / (4 * n**2 - 1)
    assert run.shape == (800,)
    assert run.fields["u"][t > 0] == pytest.approx(
        (20 - 40 * modes.sum(0))[t > 0] / np.pi, abs=1e-3
    )


def test_the_seed_fixes_the_layout_and_the_noise_has_its_size():
    clean, noisy, other = (
        Sensors(system="burgers", sensors=9, sensor_noise=noise, seed=seed).load()
        for noise, seed in ((0, 1), (0.05, 1), (0, 2))
    )
    runs = [case.observations.runs[0] for case in (clean, noisy, other)]
    layouts = [set(run.coordinates["x"]) for run in runs]
    assert len(layouts[0]) == 9
    assert layouts[0] == layouts[1] != layouts[2]
    assert np.std(runs[1].fields["u"] - runs[0].fields["u"]) == pytest.approx(0.05, rel=0.1)
    assert coefficients(clean) == {"u*u_x": -1, "u_xx": 0.1}


@pytest.mark.skipif(not AUTHORS.exists(), reason="the authors' readings are not here")
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_authors_readings_obey_a_stretched_equation(system):
    case = Sensors(system=system, path=str(AUTHORS / f"{system}_noise0.00.csv")).load()
    (run,) = case.observations.runs
    nodes = SYSTEMS[system].authors_nodes
    field = true_field(SYSTEMS[system], nodes / (nodes - 1), run.coordinates)
    assert coefficients(case) == pytest.approx(OBEYED[system], rel=3e-4)
    assert run.fields["u"] == pytest.approx(field, abs=3e-3)


@pytest.mark.parametrize("header", ["t,x,u", "t,x,h"])
def test_other_readings_keep_the_plain_equation_and_need_the_field_u(header, tmp_path):
    (run,) = Sensors(system="heat").load().observations.runs
    table = np.column_stack([*run.coordinates.values(), run.fields["u"]])
    np.savetxt(tmp_path / "own.csv", table, delimiter=",", header=header, comments="")
    problem = Sensors(system="heat", path=str(tmp_path / "own.csv"))
    if header.endswith("u"):
        assert coefficients(problem.load()) == {"u_xx": 2}
    else:
        with pytest.raises(UserError, match="problem=file"):
            problem.load()


@pytest.mark.parametrize("keys", [{"sensors": 1}, {"sensor_noise": -0.1}, {"system": "wave"}])
def test_bad_keys_are_named(keys):
    with pytest.raises(UserError, match=f"problem.{next(iter(keys))}"):
        Sensors(**{"system": "heat"} | keys)
