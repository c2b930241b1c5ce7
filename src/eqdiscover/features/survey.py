"""A first look at gridded runs: check them, repair them and measure their noise."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from eqdiscover.algebra.symbols import Variables
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Observations, Run
from eqdiscover.errors import UserError
from eqdiscover.model.library import Question
from eqdiscover.noise import gaps
from eqdiscover.noise.estimation import (
    DITHERED,
    estimate_noise,
    rounding_error,
    rounding_step,
)
from eqdiscover.noise.model import ErrorModel
from eqdiscover.noise.outliers import find_spikes
from eqdiscover.noise.parts import Noise
from eqdiscover.noise.roughness import ORDER, smoothest_axis, some_lines

SPIKE_ROUNDS = 8
FEW_SPIKES = 0.1  # the number of spikes that may be expected where none can be seen
SLIVER = 0.03  # of a run's largest box: a smaller one is not worth keeping
PAUSE = 6.0  # a step this many times its neighbours is a break in the record


@dataclass(frozen=True)
class Block:
    """A box of one run, with finite fields.

    For the fields that have them, `bridged` marks the interpolated values, and `rounding` is a
    likeness of the error of coarse rounding.
    """

    run: int
    coordinates: tuple[Array, ...]
    fields: Mapping[str, Array]
    noise: Mapping[str, Noise]
    bridged: Mapping[str, Array]
    rounding: Mapping[str, Array]

    @property
    def size(self) -> int:
        return math.prod(map(len, self.coordinates))

    def noisier_than(self, share: float) -> bool:
        """Whether any field's noise is above this share of its range, and above rounding."""
        return any(
            self.noise[name].level > share * np.ptp(values) + 1e-14 * abs(values.flat[0])
            for name, values in self.fields.items()
        )

    def cropped(self, box: gaps.Box) -> "Block":
        fields, bridged, rounding = (
            {name: values[box] for name, values in arrays.items()}
            for arrays in (self.fields, self.bridged, self.rounding)
        )
        coordinates = tuple(x[side] for x, side in zip(self.coordinates, box, strict=True))
        return Block(self.run, coordinates, fields, self.noise, bridged, rounding)


@dataclass(frozen=True)
class Survey:
    """The usable blocks, and the highest derivative that the questions need along each axis."""

    variables: Variables
    blocks: tuple[Block, ...]
    orders: tuple[int, ...]
    notes: tuple[str, ...]

    @property
    def errors(self) -> ErrorModel:
        """The parts of the largest block, scaled to the root mean square over all blocks."""
        largest = max(self.blocks, key=lambda block: block.size)
        steps = [float(np.diff(points).mean()) for points in largest.coordinates]
        fields = {}
        for name, values in largest.fields.items():
            level = math.sqrt(np.mean([block.noise[name].level ** 2 for block in self.blocks]))
            noise = largest.noise[name].scaled(level)
            fields[name] = noise.described(
                some_lines(values, 0), dict(zip(self.variables.axes, steps, strict=True))
            )
        return ErrorModel(fields)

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
        tally["unused"] += math.prod(run.shape)
        boxes = list(_usable_boxes(run, smallest))
        volumes = [math.prod(side.stop - side.start for side in box) for box in boxes]
        own = []
        for box, volume in zip(boxes, volumes, strict=True):
            if volume >= SLIVER * max(volumes):
                tally["unused"] -= volume
                own.append(_repaired(index, run, box, tally))
        blocks += _of_one_instrument(own) if own else []
    if not blocks:
        raise UserError("gaps leave no part of the grid large enough. Try features=spline.")
    return Survey(variables, tuple(blocks), orders, _notes(tally))


def highest_orders(variables: Variables, questions: Sequence[Question]) -> tuple[int, ...]:
    used = variables.derivatives(e for q in questions for e in (q.target, *q.symbols, *q.terms))
    return tuple(
        max((derivative.orders[axis] for derivative in used.values()), default=0)
        for axis in range(len(variables.axes))
    )


def fewest_points(orders: Sequence[int]) -> tuple[int, ...]:
    return tuple(2 * order + 4 for order in orders)


def _of_one_instrument(blocks: Sequence[Block]) -> list[Block]:
    """A small box cannot show all the parts of the noise that a run's largest box does."""
    largest = max(blocks, key=lambda block: block.size)
    richer = {name: noise for name, noise in largest.noise.items() if len(noise.parts) > 1}
    return [replace(block, noise={**block.noise, **richer}) for block in blocks]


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
    coordinates = tuple(x[side] for x, side in zip(run.coordinates.values(), box, strict=True))
    fields, bridged, inner = {}, {}, [slice(None)] * len(box)
    for name, whole in run.fields.items():
        missing = np.isnan(whole[box])
        axis = smoothest_axis(whole[box], coordinates)
        fields[name], left_out = _without_spikes(whole[box], missing, coordinates, axis)
        spikes = int(left_out.sum() - missing.sum())
        tally.update(missing=int(missing.sum()), spikes=spikes)
        if left_out.any():
            bridged[name] = left_out
        if spikes > FEW_SPIKES * len(coordinates[axis]) / ORDER:  # more may hide at the ends
            inner[axis] = slice(ORDER // 2, -ORDER // 2)
    block = Block(index, coordinates, fields, {}, bridged, {}).cropped(tuple(inner))
    return _measured(block)


def _without_spikes(
    values: Array, left_out: Array, coordinates: tuple[Array, ...], axis: int
) -> tuple[Array, Array]:
    """The field with missing values and spikes bridged, and where they were."""
    filled = gaps.bridged(values, coordinates) if left_out.any() else values
    axes = [(axis + turn) % values.ndim for turn in range(values.ndim)]
    smallest = 2 * rounding_step(values)
    idle = len(axes) - 1  # one search that finds nothing is enough at first, but not later
    for along in islice(cycle(axes), SPIKE_ROUNDS):
        spikes = find_spikes(filled, coordinates, along, left_out, smallest)
        idle = 0 if len(spikes[0]) else idle + 1
        if idle >= len(axes):
            break
        if idle:
            continue
        left_out = left_out.copy()
        left_out[spikes] = True
        filled = gaps.bridged(np.where(left_out, np.nan, values), coordinates)
    return filled, left_out


def _measured(block: Block) -> Block:
    noise, rounding = {}, {}
    for name, values in block.fields.items():
        known = np.where(block.bridged[name], np.nan, values) if name in block.bridged else values
        noise[name] = estimate_noise(values, block.coordinates, block.bridged.get(name))
        if noise[name].level < DITHERED * (step := rounding_step(known)):
            rounding[name] = rounding_error(values, step)
            noise[name] = Noise.white(max(noise[name].level, step / math.sqrt(12)), values.ndim)
    return replace(block, noise=noise, rounding=rounding)


def _notes(tally: Counter[str]) -> tuple[str, ...]:
    counted = {
        "missing": "missing values were left out and bridged from their neighbours",
        "spikes": "outliers were left out and bridged from their neighbours",
        "unused": "points in or beside large gaps were left out",
    }
    return tuple(f"{tally[key]} {what}." for key, what in counted.items() if tally[key])
