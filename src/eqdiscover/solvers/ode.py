"""Systems without space, by LSODA, which copes with stiff ones too."""

import bisect
import warnings
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from scipy.integrate import LSODA

from eqdiscover.algebra.evaluation import compiled
from eqdiscover.arrays import Array
from eqdiscover.solvers.inputs import Lag
from eqdiscover.solvers.interpolation import Drive, Signal
from eqdiscover.solvers.marching import SMALLEST_STEP, Control
from eqdiscover.solvers.system import System

TIGHTENING = 0.01  # a multistep method takes many more steps, and its errors add up
SHORTEST_LAG = 1e-4  # of the span: a shorter lag is read from the last step's polynomial


class History:
    """The past of the states, which is constant before the start. `lags` names its readings."""

    def __init__(self, start: Array, time: float, lags: Mapping[str, Lag]) -> None:
        self.lags, self.ends = lags, [time]
        self.steps: list[Callable[[float], Array]] = [lambda _: start]

    def add(self, solver: LSODA) -> None:
        if self.lags:
            self.ends.append(solver.t)
            self.steps.append(solver.dense_output())

    def __call__(self, time: float) -> Array:
        return self.steps[min(bisect.bisect_left(self.ends, time), len(self.ends) - 1)](time)


def march_ode(
    system: System, start: Array, times: Array, drive: Drive, control: Control, history: History
) -> Iterator[Array]:
    """The state at each of `times[1:]`, until `control` calls a halt."""
    functions = [compiled(rate) for rate in system.rates]
    given = {
        name: Signal(drive.times, drive.fields[name])
        for name in system.given
        if name not in history.lags
    }

    def rates(time: float, state: Array) -> list[float]:
        values = dict(zip(system.states, state, strict=True), t=np.float64(time))
        values.update((name, signal(time)) for name, signal in given.items())
        for name, (source, delay) in history.lags.items():
            values[name] = history(time - delay)[system.states.index(source)]
        return [function(values) for function in functions]

    span, tolerance = times[-1] - times[0], max(TIGHTENING * control.tolerance, 1e-13)
    sizes = np.where(start != 0, np.abs(start), np.abs(start).max() or 1e-6)
    # A step that leaps over several samples of a given field could miss a pulse in it.
    longest = 2 * np.diff(drive.times).mean() if given else np.inf
    for lag in history.lags.values():
        longest = min(longest, max(lag.delay, SHORTEST_LAG * span))
    solver = LSODA(
        rates, times[0], start, times[-1], rtol=tolerance, atol=tolerance * sizes, max_step=longest
    )
    done, earlier_steps = 1, control.steps
    while done < len(times):
        with warnings.catch_warnings(action="ignore"):  # a failure is in the status
            solver.step()
        stalled = solver.status == "running" and solver.step_size < SMALLEST_STEP * span
        if solver.status == "failed" or (stalled and control.steps > earlier_steps + 100):
            control.status = "blew_up"
        if not control.proceed(np.abs(solver.y)):
            return
        control.reached = solver.t
        history.add(solver)
        if solver.t >= times[done]:
            passed = int(times.searchsorted(solver.t, side="right"))
            yield from solver.dense_output()(times[done:passed]).T
            done = passed
