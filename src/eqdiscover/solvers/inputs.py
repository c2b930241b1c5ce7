"""Inputs between their samples: smooth where the samples are, and held up to each jump."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import sympy

from eqdiscover.algebra.equation import DIGITS, text
from eqdiscover.algebra.symbols import calls, symbol
from eqdiscover.arrays import Array
from eqdiscover.errors import UserError
from eqdiscover.solvers.interpolation import TIME_NODES, Drive, Signal

JUMP = 10  # times the changes on both sides of it, which no resolved smooth signal reaches
SAME_TIME = 1e-9  # of the whole span


class Lag(NamedTuple):
    source: str
    delay: float


def lags(expressions: Iterable[sympy.Expr]) -> dict[sympy.Expr, Lag]:
    """Each call such as `Q(t - 15)` in the expressions, with its field and delay."""
    found = {}
    for call in calls(expressions):
        delay = symbol("t") - call.args[0]
        if not delay.is_number:
            raise UserError(f"{text(call, DIGITS)} is neither a fitted function nor a fixed lag.")
        found[call] = Lag(call.name, float(delay))
    return found


def is_held(values: Array) -> bool:
    """Whether samples are steps: most of their changes stand next to no change at all."""
    changes, before, after = _changes(values)
    return bool(2 * np.sum(np.minimum(before, after)[changes > 0] == 0) > np.count_nonzero(changes))


def _changes(values: Array) -> tuple[Array, Array, Array]:
    """The size of each change along the first axis, and of the ones before and after it."""
    changes = np.abs(np.diff(values, axis=0)).max(axis=tuple(range(1, values.ndim)), initial=0)
    padded = np.pad(changes, 1, constant_values=np.inf)
    return changes, padded[:-2], padded[2:]


class InputSignal:
    """Samples along the first axis, in pieces between jumps. Outside them the ends are held.

    A jump happens at the first sample that shows the new value. If the samples are held steps,
    every change is a jump.
    """

    def __init__(self, times: Array, values: Array) -> None:
        self.times, self.values = times, values
        changes, before, after = _changes(values)
        jumps = changes > (0 if is_held(values) else JUMP * np.maximum(before, after))
        self.firsts = np.r_[0, np.flatnonzero(jumps) + 1]
        self._piece = lru_cache(maxsize=1)(self._piece_at)

    @property
    def starts(self) -> Array:
        """The time at which each piece begins."""
        return self.times[self.firsts]

    def __call__(self, times: Array) -> Array:
        slack = SAME_TIME * (self.times[-1] - self.times[0])
        return np.concatenate([self.sample([time], time + slack) for time in times])

    def sample(self, times: Iterable[float], within: float) -> Array:
        """Values of the piece that holds the time `within`, which is continuous up to its end."""
        index = max(int(self.starts.searchsorted(within, side="right")) - 1, 0)
        signal = self._piece(index)
        return np.array([signal(t) for t in np.clip(list(times), *signal.times[[0, -1]])])

    def _piece_at(self, index: int) -> Signal:
        first = self.firsts[index]
        if index + 1 == len(self.firsts):
            return Signal(self.times[first:], self.values[first:])
        end = self.firsts[index + 1]
        times, values = self.times[first : end + 1], self.values[first:end]
        slope = (values[-1] - values[-2]) / (times[-2] - times[-3]) if len(values) > 1 else 0.0
        at_jump = values[-1] + slope * (times[-1] - times[-2])
        return Signal(times, np.concatenate([values, [at_jump]]))


def smooth_spans(
    drive: Drive, used: Mapping[str, Lag], start: float, end: float
) -> Iterator[tuple[float, Drive]]:
    """The end of each span in which no input jumps, and the drive in it with the lags applied."""
    inputs = {name: InputSignal(drive.times, values) for name, values in drive.fields.items()}
    slack = SAME_TIME * (end - start)
    jumps = np.sort(np.concatenate([[], *(inputs[n].starts + delay for n, delay in used.values())]))
    jumps = jumps[(jumps > start + slack) & (jumps < end - slack)]
    if not jumps.size and all(name == lag.source for name, lag in used.items()):
        yield end, drive
        return
    wanted = {name: Lag(name, 0.0) for name in drive.fields} | dict(used)
    distinct = jumps[np.diff(jumps, prepend=start) > slack]
    for low, high in pairwise([start, *distinct, end]):
        nodes = _nodes(drive.times, low, high)
        fields = {
            name: inputs[source].sample(nodes - delay, (low + high) / 2 - delay)
            for name, (source, delay) in wanted.items()
        }
        yield high, Drive(nodes, fields)


def _nodes(times: Array, low: float, high: float) -> Array:
    """The ends of a span and the samples in it, less the outer two, which may nearly coincide."""
    inside = times[slice(*times.searchsorted([low, high]))]
    if len(inside) < TIME_NODES + 2:
        return np.linspace(low, high, 2 * TIME_NODES)
    return np.r_[low, inside[1:-1], high]
