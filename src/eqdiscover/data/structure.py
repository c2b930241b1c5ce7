"""Structure in time series that an equation should respect: angles, totals and maps."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import sympy

from eqdiscover.algebra.symbols import symbol
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations, Points, Run
from eqdiscover.errors import UserError

TURNS = {"2π": 2 * np.pi, "360": 360.0}
SMOOTHER = 0.3  # what unwrapping must leave of the roughness
STEADY = 0.2  # the most that a total may vary, over the spread of its parts
NEXT = "_next"


def unwrapped(observations: Observations) -> Observations:
    """Angles that jump by a whole turn, made continuous."""
    if observations.variables.axes != ("t",) or not observations.gridded:
        return observations
    for name in observations.variables.fields:
        for label, turn in TURNS.items():
            raw = [run.fields[name] for run in observations.runs]
            if (
                not turn / 2
                < max(np.nanmax(v, initial=-np.inf) - np.nanmin(v, initial=np.inf) for v in raw)
                < 1.1 * turn
            ):
                continue
            smooth = [_continuous(values, turn) for values in raw]
            if _roughness(smooth) < SMOOTHER * _roughness(raw):
                pairs = zip(observations.runs, smooth, strict=True)
                runs = tuple(replace(run, fields={**run.fields, name: own}) for run, own in pairs)
                note = f"{name} jumps by {label}, so it is taken as an angle and unwrapped."
                observations = replace(observations, runs=runs, notes=(*observations.notes, note))
    return observations


def _continuous(values: Array, turn: float) -> Array:
    known, smooth = np.isfinite(values), values.astype(float)
    smooth[known] = np.unwrap(values[known], period=turn)
    return smooth


def _roughness(runs: Iterable[Array]) -> float:
    return float(np.sqrt(sum(np.nansum(np.diff(values, 2) ** 2) for values in runs)))


def conserved_totals(observations: Observations) -> dict[sympy.Expr, float]:
    """Weighted sums of the fields that vary in each run by no more than noise, with their means."""
    names = observations.evolving
    if observations.variables.axes != ("t",) or len(names) < 2:
        return {}
    tables = [np.column_stack([run.fields[n] for n in names]) for run in observations.runs]
    tables = [rows for table in tables if len(rows := table[np.isfinite(table).all(axis=1)]) > 3]
    if sum(map(len, tables)) < 5 * len(names):
        return {}
    centred = np.vstack([table - table.mean(axis=0) for table in tables])
    if not (spreads := centred.std(axis=0)).all():
        return {}
    directions = np.linalg.svd(centred / spreads, full_matrices=False)[2] / spreads
    sizes = (centred @ directions.T).std(axis=0)
    noise = (np.vstack([np.diff(table, 2, axis=0) for table in tables]) @ directions.T).std(
        axis=0
    ) / 6**0.5
    steady = directions[(sizes < STEADY) & (sizes < 1.3 * noise + 1e-6)] * spreads
    reduced = sympy.Matrix(steady).rref(iszerofunc=lambda value: abs(value) < 0.02)[0]
    means, totals = np.vstack(tables).mean(axis=0), {}
    for row in np.array(reduced, dtype=float).reshape(steady.shape):
        weights = np.where(np.abs(row) > 0.02 * np.abs(row).max(), row / spreads, 0)
        weights /= weights[np.flatnonzero(weights)[0]]
        plain = [
            round(w) if abs(w - round(w)) < 0.03 * abs(w) else float(f"{w:.3g}") for w in weights
        ]
        total = sympy.Add(
            *(weight * symbol(name) for weight, name in zip(plain, names, strict=True))
        )
        totals[total] = float(means @ plain)
    return totals


def with_successors(observations: Observations, asked: Iterable[str]) -> Observations:
    """The data as a table, with a column such as `x_next` for each that is asked for."""
    fields = observations.variables.fields
    names = [n for n in asked if n not in fields and n.endswith(NEXT) and n[: -len(NEXT)] in fields]
    if not names:
        return observations
    if observations.variables.space:
        raise UserError(f"{names[0]} asks for a map, which needs a series with no axis of space.")

    def table(run: Run) -> Points:
        times = run.coordinates.get("t")
        order = (
            slice(None)
            if times is None or isinstance(run, Grid)
            else np.argsort(times, kind="stable")
        )
        columns = {name: values[order] for name, values in run.fields.items()}
        later = {name: columns[name.removesuffix(NEXT)][1:] for name in names}
        return Points({}, {name: values[:-1] for name, values in columns.items()} | later)

    return replace(observations, runs=tuple(map(table, observations.runs)))
