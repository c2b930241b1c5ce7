from dataclasses import replace

import numpy as np
import pytest

import eqdiscover
from benchmarks.flow_accuracy import Flow, velocity
from eqdiscover import pipeline
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.symbols import symbol
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.flow.momentum import Momentum
from eqdiscover.flow.velocity import find_velocity
from eqdiscover.model.library import LibraryOptions
from eqdiscover.questions import ask

PLANE = Flow("plane", 2, 0.03, 64, (44, 38), 30, 2.0, 3.0)
SPACE = Flow("space", 3, 0.06, 36, (28, 27, 26), 14, 0.7, 2.5)


def found(observations, noise=0.05, **library):
    settings = pipeline.Settings(noise=noise, library=LibraryOptions(**library))
    return pipeline.run(observations, settings)


def assert_equations(equations, truths, tolerance):
    for equation, truth in zip(equations, truths, strict=True):
        assert equation.by_term() == pytest.approx(truth.by_term(), rel=tolerance)
        errors = np.subtract(equation.coefficients, [truth.by_term()[t] for t in equation.terms])
        assert (np.abs(errors) <= 3.5 * np.array(equation.stds)).all()


def with_fields(observations, **fields):
    return Observations((replace(observations.runs[0], fields=fields),))


def waves(rate, transport=lambda kx, ky: 0):
    """A velocity with no divergence, whose plane waves decay and travel as given."""
    axes = {"t": np.linspace(0, 2, 30), "x": np.linspace(0, 4, 40), "y": np.linspace(0, 3, 36)}
    t, x, y = np.meshgrid(*axes.values(), indexing="ij")
    u = v = 0
    for phase, (kx, ky) in enumerate([(1, 2), (3, -1), (2, 2), (-1, 4), (1, 0.5), (4, 2)]):
        wave = np.exp(-rate(kx, ky) * t) * np.sin(kx * x + ky * y + phase - transport(kx, ky) * t)
        u, v = u + ky * wave / np.hypot(kx, ky), v - kx * wave / np.hypot(kx, ky)
    return Observations((Grid(axes, {"u": u, "v": v}),))


@pytest.mark.parametrize("flow", [PLANE, SPACE], ids=lambda flow: flow.name)
def test_navier_stokes_from_the_velocity_in_a_window(flow):
    result = found(velocity(flow, 0))
    assert result.verdict == "supported"
    assert_equations(result.equations, flow.equations, 0.03)
    viscosities = {c for e in result.equations for t, c in e.by_term().items() if t.is_Symbol}
    assert len(viscosities - {-1.0}) == 1
    assert result.invariants == (sum(map(symbol, ["u_x", "v_y", "w_z"][: flow.dimensions])),)


def test_components_are_told_by_their_divergence_and_not_by_name():
    observations = velocity(PLANE, 0)
    u, v = observations.runs[0].fields.values()
    rng = np.random.default_rng(0)
    holed = np.where(rng.uniform(size=u.shape) < 0.02, np.nan, u)
    renamed = with_fields(observations, a=v, speed=u**2 + v**2, b=holed).with_noise(0.1, rng)
    assert find_velocity(renamed).components == ("b", "a")
    assert find_velocity(with_fields(observations, u=u, v=0.5 * v)) is None
    assert find_velocity(with_fields(observations, u=u, v=0 * v)) is None


def test_no_pressure_is_reported_where_the_data_needs_none():
    result = found(waves(lambda kx, ky: 0.05 * (kx**2 + ky**2)), 0.01)
    truths = [Equation.from_text(f"{f}_t = 0.05*{f}_xx + 0.05*{f}_yy") for f in "uv"]
    assert_equations(result.equations, truths, 0.03)


def test_anisotropy_is_kept_where_the_data_shows_it():
    """The drag acts on u alone, and the pressure spreads it."""
    observations = waves(lambda kx, ky: 0.05 * kx**2 + 0.02 * ky**2 + 0.4 * ky**2 / (kx**2 + ky**2))
    texts = ["u_t = 0.05*u_xx + 0.02*u_yy - 0.4*u - p_x", "v_t = 0.05*v_xx + 0.02*v_yy - p_y"]
    assert_equations(found(observations, 0.01).equations, map(Equation.from_text, texts), 0.05)


def test_a_carried_field_gets_its_own_equation():
    observations = velocity(PLANE, 0)
    u, v = observations.runs[0].fields.values()
    t = observations.runs[0].coordinates["t"][:, None, None]
    result = found(with_fields(observations, u=u, v=v, c=u[0] * np.exp(-0.7 * t)), 0.02)
    truths = [*PLANE.equations, Equation.from_text("c_t = -0.7*c")]
    assert_equations(result.equations, truths, 0.03)


def test_terms_that_the_constraint_or_a_gradient_makes_equal_are_offered_once():
    observations = velocity(PLANE, 0)
    momentum = Momentum(("u", "v"), observations.variables)
    plain = ask(observations, "auto", LibraryOptions(exclude=["u**3"]))
    names = set(map(str, momentum.question(plain, [], 4).terms))
    assert {"advection(u, v)", "laplacian(u, v)", "u_xx*unit(x)"} <= names
    assert not names & {"coriolis(u, v)", "v_yy*unit(y)", "|(u, v)|**2*(u, v)"}


def test_a_flow_is_saved_and_loaded(tmp_path):
    (run,) = velocity(PLANE, 0).runs
    discovery = eqdiscover.discover({**run.coordinates, **run.fields}, noise=0.05)
    assert eqdiscover.load(discovery.save(tmp_path / "run")).equations == discovery.equations
    assert "p_{x}" in discovery.latex()
