from pathlib import Path

import numpy as np
import pytest
import xarray

from benchmarks import sensor_suite
from eqdiscover import pipeline
from eqdiscover.algebra.equation import Equation
from eqdiscover.algebra.parser import parse
from eqdiscover.data.observations import Grid, Observations, Points
from eqdiscover.estimation import collocatable
from eqdiscover.features.spline import Spline
from eqdiscover.fit.collocation.estimator import CollocationEstimator
from eqdiscover.fit.space import Space
from eqdiscover.judge.ruling import judge
from eqdiscover.methods.base import Proposal
from eqdiscover.model.library import LibraryOptions, build_question
from eqdiscover.questions import ask
from eqdiscover.report.plots import reconstruction as plots
from eqdiscover.solvers.integrate import simulate

SHARED = Path(__file__).parents[4] / "shared" / "data" / "sensors"


def burgers(t, x):
    """A Cole-Hopf solution of u_t = -u*u_x + 0.2*u_xx."""
    first, second = 0.7 * np.exp(-0.2 * t), 0.25 * np.exp(-0.8 * t)
    slope = first * np.sin(x) + 2 * second * np.sin(2 * x + 1)
    return 0.4 * slope / (1 + first * np.cos(x) + second * np.cos(2 * x + 1))


def sensors(field, count=14, noise=0.02, seed=0, sway=0.0):
    rng = np.random.default_rng(seed)
    t = np.tile(np.linspace(0, 4, 40), count)
    x = np.repeat((np.arange(count) + rng.uniform(size=count)) * 6 / count, 40) + sway * np.sin(t)
    return Observations((Points({"t": t, "x": x}, {"u": field(t, x)}),)).with_noise(noise, rng)


def series(texts, start, duration, count, noise=0.02, seed=0):
    rng = np.random.default_rng(seed)
    t = np.sort(np.append(0, rng.uniform(0, duration, count - 1)))
    states = simulate([Equation.from_text(text) for text in texts], start, {"t": t}).fields
    fields = {name: values for name, values in states.items() if "_" not in name}
    return Observations((Grid({"t": t}, fields),)).with_noise(noise, rng)


def refined(observations, target="auto", pool=None, **library):
    """Refine from no candidate at all."""
    questions = ask(observations, target, LibraryOptions(**library))
    pools = [q.terms if pool is None else tuple(map(parse, pool)) for q in questions]
    space = Space(questions, [Proposal((), terms) for terms in pools])
    features = Spline().build(observations, questions, np.random.default_rng(0))
    ruling = judge(CollocationEstimator(observations, space, features), features.sample)
    return ruling.findings, ruling.estimate.details, ruling.estimate.errors.levels


def assert_found(finding, text, tolerance):
    truth, equation = Equation.from_text(text).by_term(), finding.equation
    assert equation.by_term() == pytest.approx(truth, rel=tolerance)
    errors = np.subtract(equation.coefficients, [truth[term] for term in equation.terms])
    assert (np.abs(errors) < 3.5 * np.array(equation.stds)).all()


@pytest.fixture(scope="module")
def burgers_answer():
    return refined(sensors(burgers))


def test_burgers_and_its_noise_from_fixed_sensors(burgers_answer):
    (finding,), _, noise = burgers_answer
    assert_found(finding, "u_t = -u*u_x + 0.2*u_xx", 0.03)
    assert finding.verdict == "supported"
    spread = sensors(burgers, noise=0).runs[0].fields["u"].std()
    assert noise["u"] == pytest.approx(0.02 * spread, rel=0.1)


def test_the_saved_field_is_right_within_its_uncertainty(burgers_answer, tmp_path):
    (detail,) = burgers_answer[1]
    plots.save(detail, tmp_path)
    saved = xarray.load_dataset(tmp_path / "reconstruction.nc")
    errors = saved.u - burgers(saved.t, saved.x)
    assert 0.4 < float(np.sqrt(((errors / saved.u_std) ** 2).mean())) < 1.5
    scored = detail.beside(lambda places: burgers(**places), None)
    assert scored.summary()["true_rms_error"] == pytest.approx(float(np.sqrt((errors**2).mean())))
    assert len(plots.draw(scored)["reconstruction"].axes) == 6


def test_units_change_only_the_coefficients(burgers_answer):
    (run,) = sensors(burgers).runs
    places = {"t": 1e6 + 100 * run.coordinates["t"], "x": 1e-3 * run.coordinates["x"]}
    (finding,), _, _ = refined(Observations((Points(places, {"u": 50 * run.fields["u"]}),)))
    wanted = np.array(burgers_answer[0][0].equation.coefficients) * [1e-5 / 50, 1e-8]
    assert finding.equation.coefficients == pytest.approx(wanted, rel=1e-3, abs=0)
    assert finding.verdict == "supported"


def test_moving_sensors_and_a_rearranged_target():
    (finding,), _, _ = refined(sensors(burgers, 8, sway=0.4), "u_t + u*u_x", max_derivative=2)
    assert_found(finding, "u_t + u*u_x = 0.2*u_xx", 0.03)


def test_a_known_form_is_judged_and_not_changed():
    (finding,), _, _ = refined(sensors(burgers), only=["u_x", "u_xx"])
    assert finding.equation.terms == (parse("u_x"), parse("u_xx"))
    assert finding.verdict == "poor_fit"


def test_wide_gaps_do_not_trap_the_coefficients_near_zero():
    system = next(s for s in sensor_suite.TUNED if s.name == "Kuramoto-Sivashinsky")
    observations = sensor_suite.readings(system, sensor_suite.Layout(20, 60, 0.03), seed=100)
    (finding,), _, _ = refined(observations, only=["u*u_x", "u_xx", "u_xxxx"])
    assert_found(finding, system.texts[0], 0.02)


def test_a_single_mode_is_ambiguous():
    (finding,), _, _ = refined(sensors(lambda t, x: np.exp(-t) * np.sin(x)))
    assert finding.verdict == "ambiguous"
    assert finding.equation.terms == (parse("u"),)
    assert (parse("u_xx"),) in [rival.terms for rival in finding.rivals]


def test_terms_that_cancel_are_not_shown():
    (finding,), _, _ = refined(sensors(lambda t, x: np.sin(x - t)))
    assert finding.equation.terms == (parse("u_x"),)
    assert finding.verdict == "ambiguous"


@pytest.mark.parametrize(
    "field",
    [
        lambda t, x: np.random.default_rng(0).normal(size=t.shape),
        lambda t, x: np.ones_like(t),
        lambda t, x: burgers(t, x) + 0.1 * np.sin(3 * t) * np.cos(x),
    ],
    ids=["noise", "constant", "forced"],
)
def test_what_the_library_cannot_explain_is_a_poor_fit(field):
    (finding,), _, _ = refined(sensors(field, noise=0.01), max_derivative=2)
    assert finding.verdict == "poor_fit"


PREDATORS = ["x_t = 1.1*x - 0.4*x*y", "y_t = -0.4*y + 0.1*x*y"]


def test_two_short_runs_of_an_ode_system_are_pooled():
    starts = [{"x": 10, "y": 5}, {"x": 3, "y": 2}]
    runs = [series(PREDATORS, start, 15, 30, seed=i).runs[0] for i, start in enumerate(starts)]
    findings, (detail,), _ = refined(Observations(tuple(runs)))
    for finding, text in zip(findings, PREDATORS, strict=True):
        assert_found(finding, text, 0.03)
    assert len(detail.runs) == len(plots.draw(detail)["reconstruction"].axes) == 2


def test_a_given_field_gets_no_equation():
    runs = series(PREDATORS, {"x": 10, "y": 5}, 20, 90).runs
    (finding,), _, _ = refined(Observations(runs, given=("y",)))
    assert_found(finding, PREDATORS[0], 0.05)


def test_a_truncated_series_is_not_supported():
    pendulum = series(["a_tt = -sin(a) - 0.1*a_t"], {"a": 2.5, "a_t": 0}, 30, 3000, noise=0.1)
    (finding,), _, _ = refined(pendulum, "a_tt")
    assert finding.verdict != "supported"


def test_another_name_for_a_chosen_term_casts_no_doubt():
    (finding,), _, _ = refined(series(["x_t = x - 0.1*x**2"], {"x": 0.3}, 8, 60, noise=0.01))
    assert_found(finding, "x_t = x - 0.1*x**2", 0.02)
    assert finding.verdict == "supported"


def test_two_stds_cover_the_truth():
    scores = []
    for seed in range(40):
        observations = series(["x_t = x - 0.1*x**2"], {"x": 0.3}, 8, 25, seed=seed)
        equation = refined(observations, only=["x", "x**2"])[0][0].equation
        scores.append((equation.coefficients[0] - 1) / equation.stds[0])
    assert np.mean(np.abs(scores) < 2) >= 0.85
    assert np.std(scores) > 0.6


@pytest.mark.parametrize(
    ("axes", "target", "expected"),
    [
        ("tx", "u_t", True),
        ("t", "u_tt", False),
        ("txy", "u_t", True),
        ("txyz", "u_t", False),
        ("tx", "u_xx", False),
    ],
)
def test_only_evolution_in_at_most_two_dimensions_is_collocatable(axes, target, expected):
    observations = Observations((Points(dict.fromkeys(axes, np.ones(3)), {"u": np.ones(3)}),))
    question = build_question(parse(target), observations.variables, LibraryOptions())
    assert collocatable(observations, [question]) is expected


@pytest.mark.skipif(not SHARED.exists(), reason="the authors' readings are not here")
@pytest.mark.parametrize(
    ("name", "text"),
    [("heat", "u_t = 2.041*u_xx"), ("burgers", "u_t = -1.001*u*u_x + 0.1002*u_xx")],
)
def test_the_authors_noisiest_readings(name, text):
    t, x, u = np.loadtxt(SHARED / f"{name}_noise0.05.csv", delimiter=",", skiprows=1).T
    result = pipeline.run(Observations((Points({"t": t, "x": x}, {"u": u}),)), pipeline.Settings())
    assert_found(result.findings[0], text, 0.02)
