from dataclasses import replace
from functools import partial

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from eqdiscover import pipeline  # noqa: E402
from eqdiscover.algebra.equation import Equation  # noqa: E402
from eqdiscover.algebra.symbols import symbol  # noqa: E402
from eqdiscover.data.observations import Grid, Observations, Points  # noqa: E402
from eqdiscover.errors import UserError  # noqa: E402
from eqdiscover.features.neural import builders, terms, training  # noqa: E402
from eqdiscover.features.neural.builders import BayesianNetwork, PlainNetwork  # noqa: E402
from eqdiscover.features.posterior import posterior_fit  # noqa: E402
from eqdiscover.fit.regression.estimator import RegressionEstimator  # noqa: E402
from eqdiscover.fit.space import Space  # noqa: E402
from eqdiscover.judge.ruling import judge  # noqa: E402
from eqdiscover.methods.base import Proposal  # noqa: E402
from eqdiscover.methods.blr import Blr  # noqa: E402
from eqdiscover.model.library import LibraryOptions, build_question  # noqa: E402
from eqdiscover.report.plots import network  # noqa: E402

SMALL = BayesianNetwork(
    width=10, depth=3, chains=4, descent_steps=600, warmup=30, draws=12, leapfrog=15, points=600
)
TINY = replace(SMALL, chains=2, descent_steps=30, warmup=4, draws=4, leapfrog=3, cache=False)
U, U_T, U_X, U_XX = map(symbol, ["u", "u_t", "u_x", "u_xx"])
KNOWN = LibraryOptions(only=["u_x", "u_xx"])


def pulse(places):
    """A solution of u_t = -0.6*u_x + 0.1*u_xx."""
    age = places["t"] + 1
    return np.exp(-((places["x"] - 0.6 * places["t"]) ** 2) / (0.4 * age)) / np.sqrt(age)


def readings(noise=0.01):
    """Random points, with none between x = 2 and 3."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.5, 2.3, 300)
    places = {"t": rng.uniform(0, 3, 300), "x": np.where(x > 2, x + 1, x)}
    return Observations((Points(places, {"u": pulse(places) + noise * rng.standard_normal(300)}),))


def build(builder, observations, library=KNOWN):
    question = build_question(U_T, observations.variables, library)
    return builder.build(observations, [question], np.random.default_rng(0))


def discover(builder, observations, library=KNOWN, **keys):
    settings = pipeline.Settings(
        features=builder, method=Blr(), library=library, refine=False, simulate=False, **keys
    )
    return pipeline.run(observations, settings)


@pytest.fixture(scope="module")
def features():
    return build(replace(SMALL, cache=False), readings())


def test_the_noise_is_inferred_and_the_sampler_is_reported(features):
    summary = features.details()[0].summary()
    assert features.noise["u"] == pytest.approx(0.01, rel=0.15)
    assert summary["acceptance"] > 0.5
    assert 1 <= summary["r_hat"] <= summary["worst_r_hat"]
    assert "R-hat" in summary["message"]


def test_the_posterior_covers_the_truth_and_widens_where_readings_lack(features):
    posterior = features.details()[0].posterior
    places = terms.spread_places([posterior.readings.box], 400)
    draws = posterior.predict(places)
    spread, gap = draws.std((0, 1)), np.abs(places["x"] - 2.5) < 0.2
    assert np.mean(np.abs(draws.mean((0, 1)) - pulse(places)) < 3 * spread) > 0.9
    assert spread[gap].mean() > 1.3 * spread[places["x"] < 1.5].mean()


def test_the_credible_intervals_are_narrow_and_hold_the_truth(features):
    values, covariance = posterior_fit(features, Equation(U_T, (U_X, U_XX), (0.0, 0.0)))
    stds = np.sqrt(np.diag(covariance))
    assert (np.abs(values - [-0.6, 0.1]) < 2 * stds).all()
    assert stds.max() < 0.02


def test_the_draws_reveal_a_missing_term_and_invent_none(features):
    def verdict(only):
        question = build_question(U_T, readings().variables, LibraryOptions(only=only))
        estimator = RegressionEstimator(features, Space([question], [Proposal((), question.terms)]))
        return judge(estimator, features.sample).findings[0].verdict

    assert verdict(["u_x"]) != "supported"
    assert verdict(["u_x", "u_xx"]) == "supported"


def test_rows_hold_the_mean_of_each_term_under_the_papers_weights(features, monkeypatch):
    monkeypatch.setattr(terms, "BLOCK_VALUES", 40_000)
    blocks = list(features.rows(U_T, [U * U_X], None))
    places = {axis: np.concatenate([b.places[axis] for b in blocks]) for axis in "tx"}
    posterior = features.details()[0].posterior
    wanted = [(0, 0), (0, 1), (0, 2)]
    u, u_x, u_xx = map(posterior.in_units, posterior.derivatives(places, wanted), wanted)
    variances = [np.square(builders.widened(term)).mean((0, 1)) for term in (u_x, u_xx)]
    weights = 1 / sum(variance / variance.max() for variance in variances)
    expected = (u * u_x).mean((0, 1)) * np.sqrt(weights / weights.mean())
    assert len(blocks) > 1
    assert np.concatenate([b.values[:, 0] for b in blocks]) == pytest.approx(expected, abs=1e-4)


def test_samples_for_a_search_lie_on_the_field(features):
    values = features.sample(["t", "x", "u"], 100, np.random.default_rng(0))
    assert values["u"] == pytest.approx(pulse(values), abs=0.02)


def test_the_plots_show_the_band_beside_the_truth(features):
    fit = features.details()[0]
    fit = fit.beside(pulse, fit.box)
    figures = network.draw(fit)
    labels = figures["network_slices"].axes[0].get_legend_handles_labels()[1]
    assert {"95% credible band", "posterior mean", "truth"} <= set(labels)
    assert "posterior standard deviation" in [a.get_title() for a in figures["network_field"].axes]
    assert fit.summary()["rmse"] < 0.02


def test_a_change_of_units_changes_only_the_coefficients():
    (run,) = readings().runs
    places = {"t": 60 * run.coordinates["t"] + 1e4, "x": 1e-3 * run.coordinates["x"]}
    changed = Observations((Points(places, {"u": 1e6 * run.fields["u"] + 5e6}),))
    first, second = (discover(TINY, data).equations[0].by_term() for data in (readings(), changed))
    assert second[U_X] == pytest.approx(first[U_X] * 1e-3 / 60, rel=1e-3)
    assert second[U_XX] == pytest.approx(first[U_XX] * 1e-6 / 60, rel=1e-3)


def test_samples_are_reused_for_the_same_data_and_settings_only(monkeypatch, tmp_path):
    monkeypatch.setenv("EQDISCOVER_CACHE", str(tmp_path))
    descents, descend = [], training.descend
    monkeypatch.setattr(training, "descend", lambda *a: descents.append(1) or descend(*a))
    keeping = replace(TINY, cache=True)
    first, again = (build(b, readings()) for b in (keeping, replace(keeping, weighted=False)))
    assert len(descents) == 1
    assert first.details()[0].sampling == again.details()[0].sampling
    build(keeping, readings(noise=0.02))
    build(replace(keeping, leapfrog=4), readings())
    assert len(descents) == 3


def test_the_preset_draws_both_networks_beside_the_truth(command, monkeypatch):
    monkeypatch.setattr(builders, "PlainNetwork", partial(PlainNetwork, steps=20))
    small = ["chains=2", "descent_steps=600", "warmup=20", "draws=6", "leapfrog=20", "cache=false"]
    status, _, results = command(
        "experiment=bonneville2021", "method=bnn_blr", *(f"features.{key}" for key in small)
    )
    ((folder, result),) = results.items()
    assert status == 0
    assert len(result["details"]["blr"]["rounds"][0]["terms"]) == 11
    assert result["details"]["blr"]["threshold"] == 0.005
    assert result["details"]["network"]["rmse"] < result["details"]["network"]["dnn_rmse"]
    for picture in ("network_field", "network_slices", "coefficient_intervals"):
        assert (folder / f"{picture}.png").exists()


def test_a_fixed_noise_level_is_kept():
    assert build(replace(TINY, noise_std=0.1), readings()).noise["u"] == pytest.approx(0.1)


def test_the_plain_network_finds_the_coefficients_of_clean_data():
    builder = PlainNetwork(width=12, depth=2, learning_rate=0.01, steps=2500, cache=False)
    result = discover(builder, readings(noise=0))
    assert result.features == "dnn"
    assert result.equations[0].by_term() == pytest.approx({U_X: -0.6, U_XX: 0.1}, rel=0.2)


def test_a_system_of_odes_from_two_runs_with_gaps():
    t = np.linspace(0, 5, 60)
    runs = [Grid({"t": t}, {"p": a * np.cos(t), "q": a * np.sin(t)}) for a in (1.0, 2.5)]
    runs[0].fields["p"][[7, 30]] = np.nan
    builder = replace(SMALL, chains=2, descent_steps=400, warmup=10, readings=50, cache=False)
    result = discover(builder, Observations(tuple(runs)), LibraryOptions(max_degree=1))
    assert result.equations[0].by_term() == pytest.approx({symbol("q"): -1}, rel=0.03)
    assert result.equations[1].by_term() == pytest.approx({symbol("p"): 1}, rel=0.03)
    assert any("a random 50 of the 58 readings of p" in note for note in result.notes)
    assert any(note.startswith("HMC for q in run 2") for note in result.notes)


@pytest.mark.parametrize(
    "keys",
    [{"chains": 1}, {"width": 0}, {"draws": 2}, {"noise_std": 0.0}, {"device": "tpu"}],
    ids=str,
)
def test_bad_keys_are_named(keys):
    with pytest.raises(UserError, match=next(iter(keys))):
        BayesianNetwork(**keys)


def test_a_noise_level_out_of_all_proportion_is_refused():
    with pytest.raises(UserError, match="has a spread of"):
        build(replace(TINY, noise_std=1e-12), readings())


def test_one_sensor_is_refused():
    t = np.linspace(0, 1, 30)
    with pytest.raises(UserError, match="the same x"):
        build(TINY, Observations((Points({"t": t, "x": 0 * t}, {"u": t}),)))


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UserError, match="device=cpu"):
        build(replace(TINY, device="cuda"), readings())


def test_missing_torch_gives_the_command(monkeypatch):
    monkeypatch.setattr(builders, "find_spec", lambda name: None)
    with pytest.raises(UserError, match="make bnn"):
        build(TINY, readings())
