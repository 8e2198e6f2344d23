"""A momentum observer of the external torque, and the test for a contact, as one routine.

It is that of De Luca and Mattone, "Actuator failure detection and isolation using generalized momenta", ICRA 2003, in
discrete time. With the momentum p = M(q)·q̇, and Δ for the change over a tick of h seconds,

    external torque = low-pass of  (Δp − ΔM·q̇)/h + c(q, q̇) + g(q) + drives − τ

Since Δp − ΔM·q̇ = M·Δq̇ for the last tick's q̇, one Newton–Euler pass gives all the rigid terms. The filter sums the
differences up again, so the speed's noise is not amplified as an acceleration's would be.

The filter is three first-order stages. One alone would pass on the noise of a speed that is a difference of positions.
The drives are evaluated after the first, where the speed has a clear sign and the load is smooth.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from sympy import Expr

from sysid.arrays import Array
from sysid.contacts.thresholds import Thresholds, thresholds_of
from sysid.control.laws import LARGEST_INPUT
from sysid.control.model_routines import ONSET, RecordedDrives, Vector, record_routine, times
from sysid.control.routine import Call, Constant, Guard, Routine, Variable, elementwise
from sysid.dynamics.recorder import Recorder, number
from sysid.identification.fit import Fit
from sysid.robot.robot import Robot
from sysid.signals.excursions import FAR

_BANDWIDTH = 20.0  # Hz, of each stage: a step shows by half after 21 ms, and by 90% after 42 ms
_LEAST_TICKS = 8  # in a period of the bandwidth, so that a slow loop still averages
_NOISE_BANDWIDTH = 3 / 8  # of three stages, next to one
_TIMING_TICKS = 2.0  # by which a torque and a speed may be out of step, beside the lag that the logs have
_TREND = 0.25  # of the bandwidth: what is quicker than this in the estimate counts as its noise
_NOISE_MEMORY = 2.0  # s
_LARGEST_NOISE = 0.6  # of the usual errors' reach: one tick counts for no more, so that a push cannot pass for noise
# An encoder's single count makes the second stage jump, as no push can. The estimate then swings by 0.23 of that jump
# at a high rate, and by one tick's share of it at a low one. `_JOLT` and that share together cover both.
_JOLT = 0.2
_JOLT_FADING = 1 / 3  # of the bandwidth, so that it lasts through the swing back
_TINY = 1e-12  # N·m or N: keeps a quotient finite where a limit is zero
# In periods of the bandwidth: by when the first speed's error has died away, and by when the noise is known.
_SETTLED, _READY = 2.5, 6.0


@dataclass(frozen=True, eq=False)
class ObserverDesign:
    rate: float  # Hz
    bandwidth: float  # Hz
    thresholds: Thresholds
    timing: float  # s by which the torque may be out of step with the motion

    @property
    def start_up(self) -> float:
        """The seconds in which it tells no contact."""
        return _READY / self.bandwidth

    @property
    def constants(self) -> list[Constant]:
        """In the order of `Thresholds`."""
        remarks = {
            "CONTACT_LEVEL": "the observer's least threshold",
            "CONTACT_FRICTION_SHARE": "it grows by this share of a motor's friction",
            "CONTACT_AT_REST": "and by this while the motor may be stuck",
            "CONTACT_REST_SPEED": "which is below about this speed",
        }
        pairs = zip(remarks.items(), self.thresholds, strict=True)
        return [Constant(name, tuple(values.tolist()), remark) for (name, remark), values in pairs]

    def threshold_at_rest(self, coupling: Array) -> Array:
        rest = np.zeros((1, len(coupling)))
        return self.thresholds.at(rest, rest, coupling)[0]


def observer_design(fit: Fit, rate: float) -> ObserverDesign | None:
    """There is none for a fit of positions alone, which cannot say how far off its torque is."""
    if fit.posterior.motion and not fit.posterior.motion.saw_torque:
        return None
    bandwidth = min(_BANDWIDTH, rate / _LEAST_TICKS)
    thresholds = thresholds_of(fit.posterior, _NOISE_BANDWIDTH * bandwidth)
    lag = float(np.median([abs(log.lag) for log in fit.logs]))
    return ObserverDesign(rate, bandwidth, thresholds, lag + _TIMING_TICKS / rate)


class _Memory(NamedTuple):
    """What the observer keeps from tick to tick, with one value for each joint. The back ends publish the first two."""

    external: Vector  # after the third stage
    threshold: Vector
    last_speed: Vector  # as it was given
    # After the first stage:
    q: Vector
    qd: Vector
    qdd: Vector
    load: Vector
    tau: Vector
    # After the second:
    second_external: Vector
    second_tau: Vector
    second_middle: Vector  # of what friction may be off by
    second_reach: Vector  # and how far from that
    # After the third:
    third_tau: Vector
    third_middle: Vector
    third_reach: Vector
    trend: Vector  # the estimate without its noise
    variance: Vector  # of that noise
    jolt: Vector  # what the latest jumps of the speed may still do to the estimate

    @property
    def second(self) -> tuple[Vector, ...]:
        return self.second_tau, self.second_middle, self.second_reach

    @property
    def third(self) -> tuple[Vector, ...]:
        return self.third_tau, self.third_middle, self.third_reach


class _Clock(NamedTuple):
    ticks: Expr  # so far, up to those of `_NOISE_MEMORY`
    learning: Expr  # the share that this tick has in the noise's variance
    starting: Expr  # 1 until the observer is ready, and then 0


def observer_routine(arm: Robot, rigid: Routine, design: ObserverDesign) -> Routine:
    """(memory, q, qd, tau) → the memory one tick later. It starts as zeros, and broken input leaves it as it was."""
    tick = _Tick(arm, design)
    q, qd, tau, change, load = (Variable(name, (arm.size,)) for name in ("q", "qd", "tau", "change", "load"))
    memory, later, result = (Variable(name, (tick.size,)) for name in ("memory", "later", "result"))
    differenced = record_routine(
        "speed_change", "Over the last tick, per second.", (memory, qd), change, tick.speed_change
    )
    inputs = (memory, q, qd, change, load, tau)
    purpose = "The observer's filters and thresholds."
    filtered = record_routine("observer_filters", purpose, inputs, later, tick.filtered, ONSET, *design.constants)
    unchanged = elementwise(result, memory.symbol, memory)
    steps = (
        Guard((q, qd, tau), LARGEST_INPUT, unchanged),
        Call(change, differenced, (memory, qd)),
        Call(load, rigid, (q, qd, change)),
        Call(later, filtered, inputs),
        Guard((later,), math.inf, unchanged),
    )
    last = elementwise(result, later.symbol, later)
    return Routine("observed", "The observer's memory one tick later.", (memory, q, qd, tau), steps, last)


class _Tick:
    """Records the observer's steps. Its memory is a `_Memory`, the number of ticks so far, and the drives' state."""

    def __init__(self, arm: Robot, design: ObserverDesign) -> None:
        self._arm, self._design, self._drives = arm, design, RecordedDrives(arm)
        self.size = len(_Memory._fields) * arm.size + 1 + self._drives.state_size

    def speed_change(self, recorder: Recorder, memory: Vector, qd: Vector) -> Vector:
        old, ticks, _ = self._unpacked(memory)
        per_second = recorder.name(number(self._design.rate) * recorder.call("sign", ticks))
        return [per_second * (speed - last) for speed, last in zip(qd, old.last_speed, strict=True)]

    def filtered(self, recorder: Recorder, memory: Vector, *inputs: Vector) -> Vector:
        q, qd, change, load, tau, onset, level, *of_friction = inputs
        old, ticks, drive_state = self._unpacked(memory)
        clock, share = self._clock(recorder, ticks), self._share(self._design.bandwidth)
        stage = partial(_low_passed, recorder, share)
        # A signal's filter starts at its first value, and the estimate's at zero.
        signal_stage = partial(_low_passed, recorder, recorder.name(1 + (share - 1) * recorder.call("sign", ticks)))

        motion = signal_stage(old.q, q), signal_stage(old.qd, qd), signal_stage(old.qdd, change)
        load, tau = signal_stage(old.load, load), signal_stage(old.tau, tau)
        drive_state = self._drives_later(recorder, drive_state, motion)
        drive_inputs = (*motion, motion[2], load, onset)
        state = self._drives.unpacked(drive_state)
        needed = self._drives.torque(self._arm.drive_parameters, recorder, *drive_inputs, state=state)
        friction = self._drives.at_motors(self._drives.friction, recorder, *drive_inputs, state=state)
        middle, reach = self._friction_error(recorder, motion[1], friction, *of_friction)

        second_external = stage(old.second_external, _difference(needed, tau))
        external = stage(old.external, second_external)
        second = [signal_stage(*pair) for pair in zip(old.second, (tau, middle, reach), strict=True)]
        third = [signal_stage(*pair) for pair in zip(old.third, second, strict=True)]
        tau_steps, (_, middle, reach) = _difference(third[0], old.third[0]), third

        trend = _low_passed(recorder, self._share(_TREND * self._design.bandwidth), old.trend, external)
        noise, jumps = _difference(external, trend), _difference(second_external, old.second_external)
        variance, jolt, threshold = [], [], []
        for j in range(self._arm.size):
            usual = recorder.call("sqrt", level[j] * level[j] + number(FAR**2) * old.variance[j])
            sample = _clipped(recorder, noise[j], _LARGEST_NOISE * usual + LARGEST_INPUT * clock.starting)
            variance.append(old.variance[j] + clock.learning * (sample * sample - old.variance[j]))

            fading = (1 - self._share(_JOLT_FADING * self._design.bandwidth)) * old.jolt[j]
            jolt.append(_larger(recorder, fading, (_JOLT + share) * recorder.call("abs", jumps[j])))
            errors = _larger(recorder, usual, level[j] + jolt[j])

            of_drives = reach[j] + recorder.call("sign", external[j]) * middle[j]
            mistimed = number(self._design.timing * self._design.rate) * recorder.call("abs", tau_steps[j])
            threshold.append(errors + of_drives + mistimed + LARGEST_INPUT * clock.starting)

        stages = [*motion, load, tau, second_external, *second, *third]
        later = _Memory._make([external, threshold, qd, *stages, trend, variance, jolt])
        return [*chain(*later), clock.ticks, *drive_state]

    def _unpacked(self, memory: Vector) -> tuple[_Memory, Expr, Vector]:
        values = iter(memory)
        of_joints = _Memory(*(list(islice(values, self._arm.size)) for _ in _Memory._fields))
        return of_joints, next(values), list(values)

    def _share(self, bandwidth: float) -> Expr:
        """Of the way to its input, that a first-order filter goes in a tick."""
        return number(-math.expm1(-2 * math.pi * bandwidth / self._design.rate))

    def _clock(self, recorder: Recorder, ticks: Expr) -> _Clock:
        """The noise's variance is the mean since the observer settled, and later a running one."""
        period = self._design.rate / self._design.bandwidth
        most = max(_NOISE_MEMORY * self._design.rate, 2 * _READY * period)
        ticks = recorder.name(number(most) * recorder.call("saturate", (ticks + 1) * number(1 / most)))
        settled = ticks - round(_SETTLED * period)
        is_learning = (1 + recorder.call("sign", settled - 0.5)) / 2
        learning = is_learning * recorder.call("reciprocal", recorder.call("abs", settled - 0.5) + 0.5)
        starting = (1 - recorder.call("sign", ticks - round(_READY * period) + 0.5)) / 2
        return _Clock(ticks, recorder.name(learning), recorder.name(starting))

    def _drives_later(self, recorder: Recorder, state: Vector, motion: Sequence[Vector]) -> Vector:
        channels = [[number(assumed)] * self._arm.size for assumed in self._drives.channels.values()]
        later = self._drives.relaxed(1 / self._design.rate, recorder, state, *motion, *channels)
        return [recorder.name(value) for value in later]

    def _friction_error(
        self, recorder: Recorder, qd: Vector, friction: Vector, *constants: Vector
    ) -> tuple[Vector, Vector]:
        """The middle and the half width of the range that friction may put into each joint's estimate.

        Its further end is the `doubt` of `Thresholds`. A stuck motor holds any torque within its limit, so the range
        is centred on the friction that the model has wrongly assumed.
        """
        middles, reaches, coupling = [], [], self._arm.coupling
        for speed, own, share, at_rest, rest_speed in zip(times(coupling, qd), friction, *constants, strict=True):
            pace = recorder.name(speed * recorder.call("reciprocal", rest_speed))
            stuck = recorder.call("exp", -pace * pace)
            middles.append(recorder.name(stuck * _clipped(recorder, own, at_rest)))
            reaches.append(recorder.name(share * recorder.call("abs", own) + stuck * at_rest))
        return times(coupling.T, middles), times(np.abs(coupling.T), reaches)


def _low_passed(recorder: Recorder, share: Expr, filtered: Vector, signal: Vector) -> Vector:
    return [recorder.name(old + share * (new - old)) for old, new in zip(filtered, signal, strict=True)]


def _difference(one: Vector, other: Vector) -> Vector:
    return [a - b for a, b in zip(one, other, strict=True)]


def _larger(recorder: Recorder, one: Expr, other: Expr) -> Expr:
    return recorder.name((one + other + recorder.call("abs", one - other)) / 2)


def _clipped(recorder: Recorder, value: Expr, limit: Expr) -> Expr:
    limit = recorder.name(limit + _TINY)
    return recorder.name(limit * recorder.call("saturate", value * recorder.call("reciprocal", limit)))
