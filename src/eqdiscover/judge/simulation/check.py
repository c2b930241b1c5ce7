"""Simulating the discovered equations from the data, in one piece or in windows."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from eqdiscover import policy
from eqdiscover.algebra.equation import Equation
from eqdiscover.arrays import Array
from eqdiscover.data.observations import Grid, Observations
from eqdiscover.errors import UserError
from eqdiscover.judge.simulation import NOISY_START
from eqdiscover.judge.simulation.record import Outcome, Simulation, compared
from eqdiscover.judge.simulation.scene import prepare
from eqdiscover.solvers.integrate import Trajectory, simulate
from eqdiscover.solvers.interpolation import Drive, Signal
from eqdiscover.solvers.system import System, first_order_system

TOLERANCE = 2e-5
MOST_FRAMES = (5000, 101, 25, 12)  # by the number of space axes
MOST_ODE_STEPS = 20_000
WORK = 4e6  # steps times grid values, where a step's overhead counts as STEP_OVERHEAD values
STEP_OVERHEAD = 1000
CEILING = 100.0  # times the largest reading
MISSED_CHANGE = 1 / 3  # of how far the data moves from a start
DOUBT = 0.04
LEAST_NUDGE = 1e-3
SENSITIVE = 5.0  # the growth of a nudge from which a start matters more than the equation
MOST_WINDOWS = 120


def check_by_simulation(
    observations: Observations, equations: Sequence[Equation], noise: Mapping[str, float]
) -> Simulation:
    """Integrate the equations from the smoothed data. `noise` holds standard deviations."""
    try:
        if "t" not in observations.variables.axes:
            raise UserError("the data has no time coordinate.")
        system = first_order_system(equations, observations.variables)
        if not observations.gridded:
            raise UserError("scattered readings give no complete field to start from.")
        with np.errstate(all="ignore"):
            record = _Trial(observations, equations, system, noise, wrap=True).record()
            if record.periodic and len(observations.variables.space) == 1 and record.excess > DOUBT:
                # Noise can hide a kink at the seam, as between two walls.
                other = _Trial(observations, equations, system, noise, wrap=False).record()
                if other.excess < record.excess / 2 and len(other.starts) <= len(record.starts):
                    return other
            return record
    except (ValueError, ArithmeticError) as error:  # the check must never cost the user a result
        return Simulation("not_simulated", f"Not simulated: {error}")


class _Trial:
    def __init__(
        self,
        observations: Observations,
        equations: Sequence[Equation],
        system: System,
        noise: Mapping[str, float],
        wrap: bool,
    ) -> None:
        names = [name for name in system.states if name in observations.variables.fields]
        every_frame = len(names) < len(system.states) or bool(system.given)
        scene = prepare(observations, [*names, *system.given], every_frame, wrap=wrap)
        self.scene, self.equations, self.system, self.names = scene, equations, system, names
        count, *space = scene.smooth.shape
        most = min(MOST_FRAMES[len(space)], count - scene.lead_in)
        self.frames = np.linspace(scene.lead_in, count - 1, most).round().astype(int)
        self.times = scene.smooth.coordinates["t"][self.frames]
        self.data = {name: scene.data.fields[name][self.frames] for name in names}
        self.spreads = {name: float(np.nanstd(self.data[name])) or 1.0 for name in names}
        self.noise = {
            name: noise.get(name, scene.noise[name]) / self.spreads[name] for name in names
        }
        size = math.prod(space) * len(system.states)
        self.max_steps = max(int(WORK / (size + STEP_OVERHEAD)), 30) if space else MOST_ODE_STEPS

    def record(self) -> Simulation:
        whole = self._run(0, len(self.times) - 1, self.max_steps)
        record = self._compared([0], [whole])
        if record.status == "departs" and (length := self._predictable_frames(whole)):
            return self._in_windows(length)
        return record

    def _start(self, frame: int) -> dict[str, Array]:
        fields, times = self.scene.smooth.fields, self.scene.smooth.coordinates["t"]
        at = self.frames[frame]
        near = slice(max(at - 5, 0), at + 6)
        return {
            name: fields[name][at]
            if name in fields
            else Signal(times[near], fields[name[:-2]][near])(times[at], order=1)
            for name in self.system.states
        }

    def _run(self, first: int, last: int, max_steps: int, nudge: float = 0.0) -> Trajectory:
        """From one frame to another. A nudge moves the start towards a later frame."""
        smooth, start = self.scene.smooth, self._start(first)
        if nudge:
            later = self._start(len(self.times) // 2)
            start = {
                name: values + nudge * (later[name] - values) for name, values in start.items()
            }
        known = self.system.given if self.scene.periodic else smooth.fields
        return simulate(
            self.equations,
            start,
            {**smooth.coordinates, "t": self.times[first : last + 1]},
            periodic=self.scene.periodic,
            drive=Drive(smooth.coordinates["t"], {name: smooth.fields[name] for name in known}),
            tolerance=TOLERANCE,
            max_steps=max_steps,
            ceilings={n: CEILING * np.abs(smooth.fields[n]).max() or np.inf for n in self.names},
        )

    def _predictable_frames(self, whole: Trajectory) -> int:
        """How long a start as uncertain as ours predicts, or 0 if it is not to blame.

        Restarts would flatter a wrong equation, so they need this evidence of chaos.
        """
        nudge = max(0.3 * max(self.noise.values()), LEAST_NUDGE)
        twin = self._run(0, len(self.times) - 1, self.max_steps, nudge)
        gaps = [_by_frame(twin.fields[n] - whole.fields[n]) / self.spreads[n] for n in self.names]
        gap = np.max(gaps, axis=0)
        if not (gap > max(SENSITIVE * gap[0], policy.FOLLOWS)).any():
            return 0
        parted = int(np.argmax(gap > max(2 * gap[0], policy.FOLLOWS)))
        return max(min(parted // 2, len(gap) // 4), math.ceil(len(gap) / MOST_WINDOWS), 2)

    def _in_windows(self, length: int) -> Simulation:
        firsts = list(range(0, len(self.times) - 1, length))
        runs: list[Trajectory] = []
        for first, last in pairwise([*firsts, len(self.times) - 1]):
            runs.append(self._run(first, last, 2 * self.max_steps - sum(r.steps for r in runs)))
            if runs[-1].status != "finished":
                break
        return self._compared(firsts[: len(runs)], runs)

    def _compared(self, firsts: list[int], runs: list[Trajectory]) -> Simulation:
        simulated = {name: np.full_like(values, np.nan) for name, values in self.data.items()}
        # A window's last frame is a prediction, so it replaces the next window's start.
        for first, run in reversed(list(zip(firsts, runs, strict=True))):
            for name, values in simulated.items():
                part = self.scene.on_data_grid(run.fields[name])
                values[first : first + len(part)] = part
        errors = {
            name: float(np.sqrt(np.nanmean((values - self.data[name]) ** 2))) / self.spreads[name]
            for name, values in simulated.items()
        }
        worst = max(errors, key=lambda name: errors[name] ** 2 - self.noise[name] ** 2)
        error, noise = errors[worst], self.noise[worst]
        allowed = max(min(policy.FOLLOWS, MISSED_CHANGE * self._change(firsts, worst)), noise / 2)
        status, message = self._wording(runs, error, noise, allowed)
        data = Grid({**self.scene.data.coordinates, "t": self.times}, self.data)
        periodic = self.scene.periodic if len(data.shape) > 1 else None
        starts = tuple(self.times[firsts].tolist())
        reached = runs[-1].reached
        return Simulation(status, message, data, simulated, error, noise, periodic, starts, reached)

    def _change(self, firsts: list[int], name: str) -> float:
        """The error of predicting no change from each start, which a short window makes small."""
        values = self.scene.smooth.fields[name][self.frames]
        starts = np.repeat(firsts, np.diff([*firsts, len(values)]))
        return float(np.sqrt(np.mean((values - values[starts]) ** 2))) / self.spreads[name]

    def _wording(
        self, runs: list[Trajectory], error: float, noise: float, allowed: float
    ) -> tuple[Outcome, str]:
        first, reached = self.times[0], runs[-1].reached
        if runs[-1].status == "blew_up":
            noisy = max(self.noise.values()) > NOISY_START
            advice = (
                "The noise in that start may be to blame." if noisy else "Do not predict with it."
            )
            return "blew_up", (
                f"Simulated from the data at t = {first:.4g}, the equation blows up at "
                f"t = {reached:.4g}. {advice}"
            )
        if reached < self.times[min(2, len(self.times) - 1)]:
            raise UserError("the equation needs more time steps than this check allows.")
        how = f"Simulated from t = {first:.4g} to {reached:.4g}"
        if runs[-1].status == "out_of_steps":
            how += " (the limit of this check's work)"
        if len(runs) > 1:
            how += f" in {len(runs)} windows, as it is sensitive to its start"
        return compared(how, error, noise, max(allowed, LEAST_NUDGE))


def _by_frame(differences: Array) -> Array:
    return np.sqrt(np.mean(differences.reshape(len(differences), -1) ** 2, axis=1))
