"""The torque that a fit expects along a log, moving or at rest, and how far from that an untouched arm may be."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import memories_along, motor_state
from sysid.dynamics.model import History, blocks
from sysid.estimation.friction_range import STICKING_SPEED, friction_range, motor_torque
from sysid.estimation.posterior import Posterior
from sysid.signals.filters import averaged
from sysid.signals.prepare import Segment, Signals
from sysid.signals.rest import friction_speed, speed_noise

_DOUBT_RATE = 12.0  # Hz: the parameters' uncertainty follows the motion, and costs far more than the torque itself
_SLOWEST = 0.2  # of the fitted logs' RMS speed: the laws of friction are known down to about this
_BLOCK = 2048  # states at a time, whose regressor stays in the cache


class ExpectedTorque(NamedTuple):
    """A fit's torque along one unbroken stretch. Each is (samples, joints), in N·m or N unless stated."""

    torque: Array
    std: Array  # from the parameters' uncertainty, the model discrepancy, and the errors near reversals
    low: Array  # the least that friction at rest may add to `torque`
    high: Array
    friction: Array  # of each motor, dry and viscous
    limit: Array  # the most that each motor's friction can hold
    doubt: Array  # as `FrictionRange.doubt`


def expected_torques(posterior: Posterior, signals: Signals) -> list[ExpectedTorque]:
    """One for each segment."""
    speeds, noise = friction_speed(posterior.robot, signals), speed_noise(posterior.robot, signals)
    parts = zip(signals.segments, speeds, strict=True)
    return [_expected(posterior, segment, speed.T, signals.rate, noise) for segment, speed in parts]


def _expected(posterior: Posterior, segment: Segment, speed: Array, rate: float, noise: Array) -> ExpectedTorque:
    model, values, coupling = posterior.model, posterior.mean, posterior.robot.coupling
    states = np.array([segment.q, np.linalg.solve(coupling, speed.T).T, segment.qdd])
    psi = values[: model.rigid]
    rigid = np.concatenate([model.dynamics.regressor(*states[:, block]) @ psi for block in blocks(len(speed))])

    # The sign of the speed is its mean over a step, and fades to zero where the speed is only noise.
    creep = STICKING_SPEED / 4 * np.array([joint.large_move for joint in posterior.robot.joints])
    blur = np.abs(np.gradient(speed, axis=0)) / 2 + creep + 3 * noise
    motors = motor_state(coupling, states[0], states[1], states[2], rigid, segment.channels)
    motors = motors._replace(direction=np.clip(speed / blur, -1, 1))
    memories = memories_along(model.drives, motors, segment.t)

    drives = motor_torque(model, values, motors, [True] * len(model.drives), memories)
    friction = motor_torque(model, values, motors, [own.term.friction for own in model.drives], memories)
    dry = friction_range(model, values, motors, memories, rate, noise)
    variance = _model_variance(posterior, segment, speed, rate)
    if posterior.local_discrepancy:
        at_reversals = (1 - dry.doubt) * posterior.local_discrepancy.reversal_std(motors, dry.limit)
        variance += at_reversals**2 @ coupling**2
    low, high = dry.errors(coupling)
    return ExpectedTorque(rigid + drives @ coupling, np.sqrt(variance), low, high, friction, dry.limit, dry.doubt)


def _model_variance(posterior: Posterior, segment: Segment, speed: Array, rate: float) -> Array:
    """As `Posterior.predict` has it in steady sliding. What friction does below that is the `FrictionRange`'s."""
    model, local = posterior.model, posterior.local_discrepancy
    every = max(1, round(rate / _DOUBT_RATE))
    chosen = np.arange(0, len(speed), every)
    direction = np.where(speed[chosen] < 0, -1.0, 1.0)
    sliding = direction * np.maximum(np.abs(speed[chosen]), _SLOWEST * posterior.activity.speed)
    acceleration = averaged(segment.qdd.T, every).T[chosen]
    states = np.array([segment.q[chosen], np.linalg.solve(model.robot.coupling, sliding.T).T, acceleration])
    terms = (*model.drives, *(local.omitted if local else ()))
    memories = {own: direction[:, own.motor] for own in terms if own.term.has_memory}
    history = History(memories, {name: signal[chosen] for name, signal in segment.channels.items()})

    variance = np.empty(sliding.shape)
    for block in blocks(len(chosen), _BLOCK):
        q, qd, qdd = states[:, block]
        phi = model.regressor(q, qd, qdd, posterior.mean, history[block])
        variance[block] = np.sum(phi @ posterior.covariance * phi, axis=2)
        if local:
            variance[block] += local.doubt_variance(model, posterior.mean, states[:, block], phi, history[block])
    columns = [np.interp(segment.t, segment.t[chosen], column) for column in variance.clip(0).T]
    return np.column_stack(columns) + posterior.discrepancy**2
