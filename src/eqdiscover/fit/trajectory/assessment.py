"""The final values of a trajectory fit, its misfit as a simulation, and its forecast."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from eqdiscover import policy
from eqdiscover.arrays import Array
from eqdiscover.fit.base import Diagnosis, Estimate
from eqdiscover.fit.comparison import Comparison, Series
from eqdiscover.fit.trajectory.fit import TrajectoryFit
from eqdiscover.fit.trajectory.likelihood import Innovations, Likelihood
from eqdiscover.fit.trajectory.record import Record
from eqdiscover.fit.trajectory.variances import Variances
from eqdiscover.result import Constant

CHAOTIC, WINDOW_GROWTH = 1e4, 30.0  # the growth of a small change: over a run, and in one window
SEEN = 0.7  # the share of each run from which the rest is forecast
BLOCKS = 8


def assess(fit: TrajectoryFit, *, series: bool = False) -> Estimate:
    """The values are those of the likelihood, unless others simulate the data clearly better.

    A likelihood serves short-term prediction, and so follows whatever the model lacks at short
    times. The difference between the two estimates then joins the error bars. A `series` is an
    approximation, however little it leaves.
    """
    final, covariance = fit, _robust_covariance(fit)
    simulation = _simulated(fit, starts_only=True) if fit.disturbed else fit.innovations
    plain = fit.innovations.variances.parts.keys() == {"white"}
    if not plain and (misfit := _misfit(fit, simulation)) > policy.FOLLOWS:
        best = _simulated(fit, starts_only=False)
        least, other = _misfit(fit, best), TrajectoryFit(best or fit.innovations)
        clearly = least < min(misfit * (1 - policy.FOLLOWS), 1 - policy.FOLLOWS)
        # No choice of constants could follow true kicks so much better.
        far_better = policy.SYSTEMATIC_RATIO * least**2 < min(misfit, policy.UNEXPLAINED) ** 2
        if clearly and (far_better or _credible(other, fit)):
            change = other.model.values - fit.model.values
            final, simulation, covariance = other, best, covariance + np.outer(change, change)
    system, record = fit.innovations.likelihood.system, fit.innovations.likelihood.record
    missing = np.full(len(record.times), np.nan)
    simulated = _predictions(simulation) if simulation else missing
    forecast, band = _forecast(final.innovations) or (missing, missing)
    misfits, forecast_errors = (_errors(fit, values) for values in (simulated, forecast))
    diagnoses = tuple(
        _diagnosis(
            fit, np.unique(system.fields[system.channels_of(index)]), misfits, forecast_errors
        )
        for index in range(len(fit.model.targets))
    )
    if series:
        pattern = "shorter equations come nearly as close, as the first terms of a series do"
        diagnoses = tuple(
            replace(d, excess=max(d.excess, fit.remainder), pattern=pattern) for d in diagnoses
        )
    return Estimate(
        final.model,
        covariance,
        diagnoses,
        fit.innovations.variances.described(),
        (_comparison(fit, simulated, forecast, band),),
        _per_run(final, fit),
        _overall(misfits),
        _overall(forecast_errors),
        (*system.notes, *_hints(fit)),
    )


def _misfit(fit: TrajectoryFit, simulation: Innovations | None) -> float:
    return (simulation and _overall(_errors(fit, _predictions(simulation)))) or np.inf


def _credible(simulated: TrajectoryFit, fit: TrajectoryFit) -> bool:
    """Under true kicks a simulation is the wrong model, so it must agree with the filter."""
    innovations = simulated.innovations
    if fit.systematic or "process" not in fit.innovations.variances.parts:
        return True
    shared = innovations.likelihood.shared
    change = (simulated.model.values - fit.model.values)[shared]
    stds = np.sqrt(np.diag(fit.innovations.covariance))
    correlations = fit.innovations.covariance / np.outer(stds, stds)
    distance = change / stds @ np.linalg.lstsq(correlations, change / stds)[0]
    return bool(distance < policy.RIVAL_MARGIN + len(shared))


def _simulated(fit: TrajectoryFit, *, starts_only: bool) -> Innovations | None:
    """Least squares on a plain simulation, reached by taking the process noise away by degrees."""
    now = fit.innovations
    system, model = now.likelihood.system, fit.model
    record, point = _in_windows(now)
    if record is not now.likelihood.record:
        model = replace(model, starts=())
    likelihood = Likelihood(system, model, record, now.likelihood.effort, starts_only)
    level = np.maximum(now.variances.parts["white"], (policy.FOLLOWS * system.spreads) ** 2)
    plain = Variances(system, {"white": level})
    found = None
    for variances in [*(plain.loosened(f) for f in np.geomspace(1, 1e-3, 4)), plain]:
        start = likelihood.innovations(point, variances)
        if start is None or start.cost == np.inf:
            return None
        found = likelihood.fitted(start)
        point = found.point
    return found and likelihood.maximised(found, rounds=3)


def _in_windows(now: Innovations) -> tuple[Record, Array]:
    """A chaotic record cut into windows that a start can predict, with a point for each."""
    record, scales = now.likelihood.record, now.likelihood.system.scales
    size, schedule = len(scales), record.schedule
    transitions = now.path.steps[:, :, 1 : 1 + size] * scales / scales[:, None]
    firsts, starts = set(schedule.bounds.tolist()), np.zeros(len(transitions), dtype=bool)
    growth, total, largest = np.eye(size), 1.0, 1.0
    for step, transition in enumerate(transitions):
        growth, total = (np.eye(size), 1.0) if step in firsts else (transition @ growth, total)
        if (factor := np.abs(growth).max()) > WINDOW_GROWTH and step + 1 not in firsts:
            starts[step], growth, total = True, growth / factor, min(total * factor, 1e100)
            # A shear or a poor choice of scales also makes entries grow, but no eigenvalue.
            largest = max(largest, total * np.abs(np.linalg.eigvals(growth)).max())
    if largest < CHAOTIC:
        return record, now.point
    windows = record.cut(np.isin(np.arange(len(record.times)), schedule.firsts[:-1][starts]))
    point = now.point[record.segments[windows.edges[:-1]]]
    point[:, -size:] = now.path.steps[windows.schedule.bounds[:-1], :, 0]
    return windows, point


def _predictions(innovations: Innovations) -> Array:
    readings = innovations.likelihood.record.readings
    return readings - innovations.rows[:, 0] * np.sqrt(innovations.spreads)


def _forecast(now: Innovations) -> tuple[Array, Array] | None:
    """The later readings of each run as a fit to the earlier ones predicts them, with their std."""
    whole, record = now.likelihood, now.likelihood.record
    runs = whole.system.record
    ends = runs.times[runs.edges[:-1]] + SEEN * runs.durations
    early = record.times <= ends[np.searchsorted(runs.schedule.runs, record.runs)]
    last = np.maximum.accumulate(np.where(early, record.segments, 0))
    seen = replace(record, segments=last, used=record.used & early).only(np.arange(len(early)))
    point = now.point[np.unique(last)]
    likelihood = Likelihood(whole.system, TrajectoryFit(now).model, seen, whole.effort)
    training = Likelihood(whole.system, likelihood.model, seen.only(early), whole.effort)
    start = training.innovations(point, now.variances)
    if (
        early.all()
        or not start
        or start.count < 2 * len(training.flat(point))
        or start.cost == np.inf
    ):
        return None
    ahead = likelihood.innovations(training.fitted(start).point, now.variances)
    if ahead is None or ahead.cost == np.inf:
        return None
    slopes = ahead.eliminated(ahead.rows[:, [1 + i for i in likelihood.shared]])
    spreads = ahead.spreads * (
        1 + np.abs(np.einsum("ij,jk,ik->i", slopes, ahead.covariance, slopes))
    )
    return np.where(early, np.nan, _predictions(ahead)), np.where(early, np.nan, np.sqrt(spreads))


def _errors(fit: TrajectoryFit, predicted: Array) -> Array:
    """Each field's root mean square error over its spread; NaN where nothing is predicted."""
    system, record = fit.innovations.likelihood.system, fit.innovations.likelihood.record
    known = record.used & np.isfinite(predicted)
    fields, size = system.fields[record.channels][known], len(system.spreads)
    squares = np.bincount(fields, (predicted - record.readings)[known] ** 2, size)
    with np.errstate(invalid="ignore"):
        return np.sqrt(squares / np.bincount(fields, minlength=size)) / system.spreads


def _overall(errors: Array) -> float | None:
    return float(np.sqrt(np.mean(errors**2))) if np.isfinite(errors).all() else None


def _diagnosis(fit: TrajectoryFit, fields: Array, misfits: Array, forecasts: Array) -> Diagnosis:
    variances, system = fit.innovations.variances, fit.innovations.likelihood.system
    misfit = float(np.nan_to_num(np.sqrt(np.mean(misfits[fields] ** 2)), nan=np.inf))
    quick = variances.without("correlated", "time").described().levels
    noise = np.mean(np.square(np.array(list(quick.values())) / system.spreads)[fields])
    excess = math.sqrt(max(min(misfit, 1.0) ** 2 - noise, 0.0)) if fit.disturbed else 0.0
    excess = max(excess, min(fit.forcing, misfit, 1.0))
    excess = excess if excess > policy.RESOLUTION else 0.0
    # No simulation can follow random kicks, so there the short-term predictions must do. But it
    # must stay among the data: two unrelated runs differ by only about 1.4 times their spread.
    kicked = "process" in variances.parts and fit.white and bool(fit.model.parts)
    predicts = (excess < policy.UNEXPLAINED and misfit < 1 - policy.FOLLOWS) or (
        kicked and misfit < 2
    )
    pattern = None
    if excess and fit.white:
        pattern = "that looks like " + ("random kicks" if kicked else "correlated noise")
    elif excess:
        pattern = "that is systematic, and not noise"
    correlation = math.sqrt(max(1 - misfit**2, 0.0))
    return Diagnosis(
        correlation, _overall(forecasts[fields]), excess, predicts, pattern, system.limit
    )


def _robust_covariance(fit: TrajectoryFit) -> Array:
    """Each variance is at least the jackknife's, over stretches of the record left out in turn."""
    innovations, covariance = fit.innovations, fit.covariance
    shared, used = innovations.likelihood.shared, innovations.likelihood.record.used
    if not (fit.disturbed and shared):
        return covariance
    stds = np.sqrt(np.abs(np.diag(innovations.covariance)))
    rows = innovations.eliminated(innovations.rows[:, np.add([*shared, -1], 1)])[used]
    rows[:, :-1] *= stds
    blocks = np.array([block.T @ block for block in np.array_split(rows, BLOCKS)])
    others = blocks.sum(axis=0) - blocks
    ridge = 1e-2 * np.linalg.inv(innovations.covariance / np.outer(stds, stds))
    changes = np.linalg.solve(others[:, :-1, :-1] + ridge, others[:, :-1, -1:])[..., 0]
    widening = np.ones(len(covariance))
    ratios = (BLOCKS - 1) * changes.var(axis=0)
    widening[shared] = np.sqrt(np.maximum(ratios if fit.systematic else ratios.mean(), 1))
    return covariance * np.outer(widening, widening)


def _hints(fit: TrajectoryFit) -> Iterator[str]:
    """The written constant that would gain most by a value of its own in each run, if it would."""
    innovations, likelihood = fit.innovations, fit.innovations.likelihood
    record, named = likelihood.record, len(likelihood.system.space.blank.parameters)
    runs = len(np.unique(record.runs))
    rows = innovations.eliminated(innovations.rows) * record.used[:, None]
    gains = {}
    for index in (index for index in likelihood.shared if index < named and runs > 1):
        slopes = rows[:, 1 + index]
        moments, sizes = (
            np.bincount(record.runs, slopes * other) for other in (rows[:, 0], slopes)
        )
        gains[fit.model.parameters[index].name] = np.sum(moments[sizes > 0] ** 2 / sizes[sizes > 0])
    for name in sorted(gains, key=gains.__getitem__)[-1:]:
        if special.chdtrc(runs - 1, gains[name]) < policy.FALSE_ALARM:
            yield f"The runs differ in {name}: with {name}(run), each would have its own value."


def _per_run(final: TrajectoryFit, fit: TrajectoryFit) -> dict[str, Constant]:
    own = [(i, p.name) for i, p in enumerate(fit.model.parameters) if p.per_run]
    firsts = np.unique(final.innovations.likelihood.record.schedule.runs, return_index=True)[1]
    values, variances = final.innovations.point[firsts], fit.innovations.local_variances()
    changes = values - fit.innovations.point
    return {
        name: Constant(
            tuple(values[:, index].tolist()),
            tuple(np.sqrt(np.abs(variances[:, place]) + changes[:, index] ** 2).tolist()),
        )
        for place, (index, name) in enumerate(own)
    }


def _comparison(fit: TrajectoryFit, simulated: Array, forecast: Array, band: Array) -> Comparison:
    system, record = fit.innovations.likelihood.system, fit.innovations.likelihood.record
    order = np.lexsort([record.channels, record.runs])
    keys = (record.runs * len(system.channels) + record.channels)[order]
    vectors = record.times, record.readings, simulated, forecast, band
    return Comparison(
        tuple(
            Series(
                system.channels[record.channels[own[0]]],
                int(record.runs[own[0]]),
                *(v[own] for v in vectors),
            )
            for own in np.split(order, np.flatnonzero(np.diff(keys)) + 1)
        )
    )
