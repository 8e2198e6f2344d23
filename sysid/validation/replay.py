"""A fit against a real log, as a simulator: the logged torque drives it for a moment, from many logged states.

Without feedback any model drifts away in the end, so the horizon is short.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid import progress
from sysid.arrays import Array, rms
from sysid.errors import SysidError
from sysid.identification.fit import Fit
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.prepare import Segment, prepare
from sysid.signals.resample import cubic
from sysid.simulation.plant import LEAST_RATE, Plant

HORIZON = 0.2  # s
MOST_STARTS = 60
_STILL = 0.05  # of the log's top speed: a start slower than this all through would flatter a model with friction


@dataclass(frozen=True, eq=False)
class Replay:
    """Each series is (steps, joints), in rad or m: the RMS over the starts, at each time since the start."""

    time: Array  # (steps,), s
    starts: int
    moved: Array  # how far the real arm went, for scale
    drift: Mapping[str, Array]  # from the log, of "identified" and "description"; infinite where one ran away

    @property
    def horizon(self) -> float:
        return float(self.time[-1])

    def share(self, name: str = "identified") -> float:
        """The drift at the horizon over the distance moved, for all the joints together."""
        return float(np.linalg.norm(self.drift[name][-1]) / np.linalg.norm(self.moved[-1]))


class _Window(NamedTuple):
    q: Array  # (steps, joints)
    tau: Array  # (steps, joints)
    speed: Array  # (joints,): the mean over the step before the first, as the plant has it


def replay(fit: Fit, log: Log) -> Replay:
    """Simulate the fit's physically possible arm and the description, for `HORIZON` seconds from each start.

    The torque is taken to be as late as it was in the fit's own logs. The description is left out if it is no arm
    that can be simulated.
    """
    time = np.arange(round(HORIZON * LEAST_RATE) + 1) / LEAST_RATE
    lag = float(np.average([record.lag for record in fit.logs], weights=[record.seconds for record in fit.logs]))
    starts = _starts(prepare(fit.robot, log).segments, time[-1], abs(lag) + 1 / LEAST_RATE)
    if not starts:
        raise SysidError(f"{log.name}: it has no {HORIZON:g} s of motion without a gap or clipped torque to replay.")
    windows = [_window(segment, start + time, lag) for segment, start in starts]
    drift = {"identified": _drift(fit.arm, windows)}
    with suppress(SysidError):
        drift["description"] = _drift(fit.robot, windows)
    return Replay(time, len(windows), rms([window.q - window.q[0] for window in windows]), drift)


def _starts(segments: tuple[Segment, ...], horizon: float, margin: float) -> list[tuple[Segment, float]]:
    """Times, spread evenly over the log, from which the arm moves and the torque is not clipped."""
    slowest = _STILL * max(np.abs(segment.qd).max() for segment in segments)
    found = []
    for segment in segments:
        for start in np.arange(segment.t[0] + margin, segment.t[-1] - margin - horizon, horizon / 2):
            first, last = np.searchsorted(segment.t, [start, start + horizon])
            span = slice(first - 1, last + 1)
            if np.abs(segment.qd[span]).max() > slowest and not segment.clipped[span].any():
                found.append((segment, float(start)))
    return [found[k] for k in np.linspace(0, len(found) - 1, min(len(found), MOST_STARTS)).round().astype(int)]


def _window(segment: Segment, times: Array, lag: float) -> _Window:
    def at(series: Array, when: Array) -> Array:
        return cubic(segment.t, series.T, when).T

    return _Window(at(segment.q, times), at(segment.tau, times + lag), at(segment.qd, times[:1] - 0.5 / LEAST_RATE)[0])


def _drift(arm: Robot, windows: list[_Window]) -> Array:
    gaps = np.full((len(windows), *windows[0].q.shape), np.inf)
    with Plant(arm, rate=LEAST_RATE) as plant:
        for count, (gap, window) in enumerate(zip(gaps, windows, strict=True)):
            progress.report("Replaying", count / len(windows))
            plant.reset(window.q[0], window.speed)
            with suppress(SysidError):  # the arm ran away
                for k, (q, tau) in enumerate(zip(window.q, window.tau, strict=True)):
                    gap[k] = plant.state()[0] - q
                    plant.step(tau)
    progress.report("Replaying", 1)
    return rms(gaps)
