"""A first look at gridded runs: check them, repair them and measure their noise."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from eqdiscover.algebra.library import Question
from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations, Run
from eqdiscover.errors import UserError
from eqdiscover.features.grid import gaps
from eqdiscover.features.grid.noise import Noise, estimate_noise
from eqdiscover.features.grid.outliers import find_spikes

SPIKE_ROUNDS = 4
PAUSE = 6.0  # a step this many times its neighbours is a break in the record


@dataclass(frozen=True)
class Block:
    """A box of one run, with finite fields. `bridged` marks each field's interpolated values."""

    run: int
    coordinates: tuple[Array, ...]
    fields: Mapping[str, Array]
    noise: Mapping[str, Noise]
    bridged: Mapping[str, Array]


@dataclass(frozen=True)
class Survey:
    """The usable blocks, and the highest derivative that the questions need along each axis."""

    variables: Variables
    blocks: tuple[Block, ...]
    orders: tuple[int, ...]
    notes: tuple[str, ...]

    @property
    def noise(self) -> dict[str, float]:
        return {
            name: float(np.sqrt(np.mean([block.noise[name].level ** 2 for block in self.blocks])))
            for name in self.variables.fields
        }

    @property
    def steps(self) -> dict[str, float]:
        return {
            axis: max(float(np.diff(block.coordinates[index]).max()) for block in self.blocks)
            for index, axis in enumerate(self.variables.axes)
        }


def survey(observations: Observations, questions: Sequence[Question], builder: str) -> Survey:
    if not observations.gridded:
        raise UserError(
            f"features={builder} needs a grid, and these are scattered points. "
            "Use features=spline, or leave features out."
        )
    variables = observations.variables
    orders = highest_orders(variables, questions)
    smallest = fewest_points(orders)
    blocks, tally = [], Counter[str]()
    for index, run in enumerate(observations.runs):
        for axis, size, least in zip(variables.axes, run.shape, smallest, strict=True):
            if size < least:
                raise UserError(
                    f"the axis {axis} has {size} points, and its derivatives need {least}. "
                    "Give more points, or lower library.max_derivative."
                )
        tally["unused"] += int(np.prod(run.shape))
        for box in _usable_boxes(run, smallest):
            blocks.append(_repaired(index, run, box, tally))
    if not blocks:
        raise UserError("gaps leave no part of the grid large enough. Try features=spline.")
    return Survey(variables, tuple(blocks), orders, _notes(tally, blocks[0], variables))


def highest_orders(variables: Variables, questions: Sequence[Question]) -> tuple[int, ...]:
    used = variables.derivatives(e for q in questions for e in (q.target, *q.symbols, *q.terms))
    return tuple(
        max((derivative.orders[axis] for derivative in used.values()), default=0)
        for axis in range(len(variables.axes))
    )


def fewest_points(orders: Sequence[int]) -> tuple[int, ...]:
    return tuple(2 * order + 4 for order in orders)


def _usable_boxes(run: Run, smallest: tuple[int, ...]) -> Iterator[gaps.Box]:
    blocked = np.zeros(run.shape, dtype=bool)
    for values in run.fields.values():
        if (missing := np.isnan(values)).any():
            blocked |= gaps.holes(missing)
    for axis, points in enumerate(run.coordinates.values()):
        steps = np.diff(points)
        nearby = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 4, "reflect"), 9)
        pauses = np.flatnonzero(steps > PAUSE * (nearby.sum(axis=1) - steps) / 8)
        np.moveaxis(blocked, axis, 0)[pauses] = True
    return gaps.boxes(blocked, smallest)


def _repaired(index: int, run: Run, box: gaps.Box, tally: Counter[str]) -> Block:
    axes = zip(run.coordinates.values(), box, strict=True)
    coordinates = tuple(points[side] for points, side in axes)
    fields, noise, bridged = {}, {}, {}
    tally["unused"] -= int(np.prod([len(points) for points in coordinates]))
    for name, whole in run.fields.items():
        known = whole[box]
        missing = int(np.isnan(known).sum())
        filled = gaps.bridged(known, coordinates) if missing else known
        for _ in range(SPIKE_ROUNDS):
            spikes = find_spikes(filled, coordinates)
            if np.isnan(known[spikes]).all():
                break
            known = known.copy()
            known[spikes] = np.nan
            filled = gaps.bridged(known, coordinates)
        if filled is not known:
            bridged[name] = np.isnan(known)
            tally.update(missing=missing, spikes=int(bridged[name].sum()) - missing)
        fields[name], noise[name] = filled, estimate_noise(known, coordinates)
    return Block(index, coordinates, fields, noise, bridged)


def _notes(tally: Counter[str], block: Block, variables: Variables) -> tuple[str, ...]:
    counted = {
        "missing": "missing values were left out and bridged from their neighbours",
        "spikes": "outliers were left out and bridged from their neighbours",
        "unused": "points in or beside large gaps were left out",
    }
    notes = [f"{tally[key]} {what}." for key, what in counted.items() if tally[key]]
    for name, noise in block.noise.items():
        if noise.level < 1e-4 * np.ptp(block.fields[name]):
            continue
        pairs = zip(variables.axes, noise.correlations, strict=True)
        if axes := [axis for axis, correlations in pairs if len(correlations) > 1]:
            notes.append(f"The noise in {name} is correlated along {' and '.join(axes)}.")
        if len(noise.profile) > 1:
            notes.append(f"The noise in {name} varies with its value.")
    return tuple(notes)
