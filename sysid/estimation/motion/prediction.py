"""Simulate a motion with a posterior's arm, and give the band in which the real one will be."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import parameters_of
from sysid.drives.table import TERMS
from sysid.dynamics.model import Model
from sysid.dynamics.rollout import Rollout
from sysid.dynamics.schedule import Inputs, Schedule, schedule_of
from sysid.errors import SysidError
from sysid.estimation.intervals import half_width
from sysid.estimation.motion.scoring import speed_of
from sysid.estimation.motion.segments import FREE_STEP, SERVO_STEP
from sysid.estimation.posterior import Posterior
from sysid.regression.factors import covariance_root

_DRAWS = 32
_NEAR = 0.2  # of a draw's way from the mean. The band is scaled up again, so that no draw has a negative mass.
_FARTHEST = 1e4  # large moves from the start: no arm gets there, and a simulation that does has diverged


@dataclass(frozen=True, eq=False, repr=False)
class MotionPrediction:
    """Arrays are (samples, joints), in rad or m."""

    mean: Array
    _t: Array
    _posterior: Posterior
    _servos: tuple[bool, ...]
    _schedule: Schedule
    _start: Array

    @cached_property
    def std(self) -> Array:
        """Of the noise-free position: the parameters' uncertainty and the model discrepancy.

        At a joint without a servo the discrepancy is a steady torque, whose effect grows with time.
        """
        posterior, rng = self._posterior, np.random.default_rng(0)
        rollout, values = _simulator(posterior, self._servos)
        moves = np.zeros((len(values), _DRAWS))
        moves[: len(posterior.mean)] = covariance_root(posterior.covariance) @ _draws(rng, len(posterior.mean))
        for motor, draw in enumerate(_draws(rng, len(self._servos))):
            if not self._servos[motor]:
                offset = rollout.model.names.index(parameters_of(TERMS["offset"], motor)[0].name)
                moves[offset] += posterior.discrepancy[motor] * draw
        drawn = rollout(self._schedule, values[:, None] + _NEAR * moves, np.tile(self._start[:, None], _DRAWS))
        with np.errstate(all="ignore"):
            variance = np.mean((drawn - self.mean[:, :, None]) ** 2, axis=2) / _NEAR**2
        if posterior.motion:
            floor, slope = posterior.motion.band.T
            variance += (floor + slope * speed_of(self._t, self.mean)) ** 2
        return np.sqrt(np.where(np.isnan(variance), np.inf, variance))

    def interval(self, level: float = 0.95, *, noise: bool = False) -> tuple[Array, Array]:
        """For the noise-free position, or with `noise` for a measured one, if the fit was to measured positions."""
        motion = self._posterior.motion
        std = np.hypot(self.std, motion.noise) if noise and motion else self.std
        reach = half_width(level, self._posterior.dof) * std
        return self.mean - reach, self.mean + reach

    def __repr__(self) -> str:
        return f"Motion(mean and std of shape {self.mean.shape})"


def simulate_motion(posterior: Posterior, inputs: Inputs, start: Array) -> MotionPrediction:
    """At the inputs' times, from the position and speed `start`, (2·joints,)."""
    servos = tuple(inputs.held)
    schedule = schedule_of(inputs.t, inputs, SERVO_STEP if all(servos) else FREE_STEP)
    return follow_schedule(posterior, inputs.t, servos, schedule, start)


def follow_schedule(
    posterior: Posterior, t: Array, servos: tuple[bool, ...], schedule: Schedule, start: Array
) -> MotionPrediction:
    """`t` has the times of the schedule's samples."""
    robot = posterior.robot
    rollout, values = _simulator(posterior, servos)
    mean = np.ascontiguousarray(rollout(schedule, values[:, None], start[:, None])[:, :, 0])
    lost = ~(np.abs(mean - mean[0]) < [_FARTHEST * joint.large_move for joint in robot.joints])
    if lost.any():
        sample, joint = np.argwhere(lost)[0]
        raise SysidError(
            f"{robot.name}: the simulation diverges at {robot.joint_names[joint]}, "
            f"{t[sample] - t[0]:.3g} s in. Check that the inputs are in SI units. If they are, the fit "
            "has no sound inertia in this pose: add a log that goes there."
        )
    return MotionPrediction(mean, t, posterior, servos, schedule, start)


@lru_cache(maxsize=4)
def _simulator(posterior: Posterior, servos: tuple[bool, ...]) -> tuple[Rollout, Array]:
    """With its values. Each joint without a servo gets an offset, for the discrepancy."""
    model = posterior.model
    offsets = [parameters_of(TERMS["offset"], motor)[0] for motor, servo in enumerate(servos) if not servo]
    drives = (*model.drives, *(offset for offset in offsets if offset not in model.drives))
    values = np.pad(posterior.mean, (0, len(drives) - len(model.drives) + 1))
    return Rollout(Model(model.dynamics, drives), servos), values


def _draws(rng: np.random.Generator, count: int) -> Array:
    """(count, `_DRAWS`), each row with a mean square of exactly 1."""
    draws = rng.standard_normal((count, _DRAWS))
    return draws / np.sqrt(np.mean(draws**2, axis=1, keepdims=True))
