"""Error against sensor count and noise, for the joint fit and for BNN+BLR alone."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks import sensor_suite as suite
from eqdiscover.features.neural.builders import BayesianNetwork
from eqdiscover.methods.blr import Blr
from eqdiscover.papers.sensors import Sensors
from eqdiscover.pipeline import Settings, solve
from eqdiscover.result import Score

PICTURE = Path(__file__).parents[1] / "docs" / "sensors.png"
SYSTEMS = {"burgers": "Burgers", "kdv": "KdV"}
COUNTS, NOISES = (8, 16, 32), (0.0, 0.01, 0.05)
USUAL_COUNT, USUAL_NOISE, SEED = 16, 0.01, 1
METHODS = {
    "joint fit (default)": Settings(simulate=False),
    "BNN+BLR alone": Settings(
        features=BayesianNetwork(), method=Blr(), refine=False, simulate=False
    ),
}
SWEEPS = {
    f"sensors, at a noise of {USUAL_NOISE}": {count: (count, USUAL_NOISE) for count in COUNTS},
    f"noise, with {USUAL_COUNT} sensors": {noise: (USUAL_COUNT, noise) for noise in NOISES},
}


@cache
def scored(method: str, system: str, sensors: int, noise: float) -> Score:
    problem = Sensors(system=system, sensors=sensors, sensor_noise=noise, seed=SEED)
    return solve(problem, METHODS[method])[1].truth


def sections() -> Iterator[str]:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    for axes, label in zip(figure.subplots(1, 2, sharey=True), SWEEPS, strict=True):
        _panel(axes, label)
    figure.axes[0].set_ylabel("ℓ2 error of the coefficients")
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=4,
        frameon=False,
        fontsize=9,
    )
    figure.savefig(PICTURE, dpi=110)
    settings = sorted({setting for sweep in SWEEPS.values() for setting in sweep.values()})
    yield suite.section(
        "Sensors: error against sensor count and noise",
        f"The ℓ2 error on `problem=sensors_burgers` and `sensors_kdv`, for one layout per count "
        f"(`problem.seed={SEED}`). BNN+BLR alone is `method=bnn_blr refine=false`. A hollow "
        f"marker or star means wrong terms.\n\n![Error against sensors and noise]({PICTURE.name})",
        ["System", "Sensors", "Noise", *METHODS],
        [
            [
                name,
                str(count),
                str(noise),
                *(_cell(scored(m, system, count, noise)) for m in METHODS),
            ]
            for system, name in SYSTEMS.items()
            for count, noise in settings
        ],
    )


def _cell(score: Score) -> str:
    return f"{score.l2_error:.2g}" + ("" if score.terms_match else " \\*")


def _panel(axes: Axes, label: str) -> None:
    sweep = SWEEPS[label]
    for method, colour in zip(METHODS, ("C0", "C1"), strict=True):
        for (system, name), style in zip(SYSTEMS.items(), ("o-", "s--"), strict=True):
            scores = [scored(method, system, *setting) for setting in sweep.values()]
            errors = [score.l2_error for score in scores]
            axes.plot(errors, style, color=colour, label=f"{name}, {method}")
            wrong = [index for index, score in enumerate(scores) if not score.terms_match]
            axes.plot(
                wrong, [errors[i] for i in wrong], style[0], color=colour, markerfacecolor="white"
            )
    axes.set(yscale="log", xlabel=label)
    axes.set_xticks(range(len(sweep)), [f"{value:g}" for value in sweep])
    axes.grid(alpha=0.3)
