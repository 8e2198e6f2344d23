"""Any torque model against a log, in the band that a fit would use."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import NO_HISTORY
from sysid.dynamics.torque import ModelTorque
from sysid.errors import SysidError
from sysid.logs.log import Log
from sysid.notices import Notice
from sysid.robot.robot import Robot
from sysid.signals.condition import condition_of
from sysid.signals.filters import advanced, correlate, low_pass, slope, widened
from sysid.signals.lag import estimate_lag, lag_column
from sysid.signals.prepare import Signals, prepare
from sysid.signals.rest import friction_speed, resting
from sysid.validation.log_history import log_history

# q, q̇ and q̈ to torque, all (samples, joints). A `ModelTorque` is also given the log's time and channels.
TorqueModel = Callable[[Array, Array, Array], Array] | ModelTorque

_REACH = 3  # of the filter, in half periods of the cutoff
_PARTS = (np.arange(6) - 2.5) / 6  # of a step
_FEWEST_ROWS = 4  # independent values of some joint's torque: fewer give no score


@dataclass(frozen=True, eq=False)
class Score:
    """The series are (samples, joints), at `signals.rate` with the log's unbroken stretches end to end.

    Torques are in N·m or N, and the measured ones are moved earlier by the `lag`.
    """

    robot: Robot
    signals: Signals
    lag: float  # s: how late the torque was logged
    speed: Array  # the joints', without encoder noise
    usable: Array  # of bool: not at rest, clipped or dead
    measured: Array
    predicted: Array
    notices: tuple[str, ...] = ()  # of the torques that are dead

    @property
    def t(self) -> Array:
        """(samples,), in s from the log's start."""
        return self.signals.joined("t")

    @property
    def raw(self) -> Array:
        """The measured torque with all its noise."""
        return self.signals.joined("raw") - self.signals.joined("tau") + self.measured

    @cached_property
    def residual(self) -> Array:
        """Measured less predicted, in the band. NaN where it is not usable."""
        return _in_band(self.signals, self.measured - self.predicted, self.usable)

    @cached_property
    def squares(self) -> Array:
        """(2, joints): the integrals over time of the squared residual and of the squared torque."""
        torque = _in_band(self.signals, self.measured, self.usable)
        return np.nansum(np.square([self.residual, torque]), axis=1) / self.signals.rate

    @property
    def errors(self) -> Array:
        """‖τ − τ̂‖/‖τ‖ for each joint, then over all the joints. NaN for a joint with nothing usable."""
        return pooled_errors([self.squares])

    def rival(self, torque: TorqueModel) -> "Score":
        """Another model on the same samples, with the same lag."""
        predicted = _evaluated(self.robot, torque, self.signals, self.speed)
        return replace(self, predicted=predicted)


def score(
    robot: Robot, log: Log, torque: TorqueModel, *, cutoff: float | None = None, lag: float | None = None
) -> Score:
    """Compare `torque(q, qd, qdd)` with the log, both through one filter, and leave out rest and dead torques.

    `cutoff` is in Hz, and is chosen from the motion by default. `lag` is in s; by default it is the one that suits
    the model best.
    """
    if cutoff is not None and not 0 < cutoff < np.inf:
        raise SysidError(f"The cutoff must be a positive number of Hz, and not {cutoff!r}.")
    signals = prepare(robot, log, cutoff=cutoff)
    speeds = friction_speed(robot, signals)
    parts = zip(signals.segments, resting(robot, signals, speeds), strict=True)
    usable = np.concatenate([_usable(segment.clipped.T | rest).T for segment, rest in parts])
    condition = condition_of(robot, signals)
    usable[:, list(condition.dead)] = False
    if not np.any(usable.sum(axis=0)[condition.moved] >= _FEWEST_ROWS * signals.stride):
        raise SysidError(f"{log.name}: no joint both moves and has a live torque. Record the arm in motion.")
    notices = tuple(
        Notice("dead", f"Left out {robot.joint_names[joint]}, whose torque is dead.") for joint in condition.dead
    )
    speed = np.linalg.solve(robot.coupling, np.concatenate(speeds, axis=1)).T
    predicted = _evaluated(robot, torque, signals, speed)
    lag = _best_lag(signals, predicted, usable) if lag is None else lag
    return Score(robot, signals, lag, speed, usable, _torque(signals, lag), predicted, notices)


def pooled_errors(squares: Iterable[Array]) -> Array:
    """As `Score.errors`, over several logs."""
    total = np.sum(list(squares), axis=0)
    error, torque = np.column_stack([total, total.sum(axis=1)])
    return np.sqrt(np.divide(error, torque, out=np.full(len(torque), np.nan), where=torque > 0))


def _usable(spoilt: Array) -> Array:
    spoilt[:, [0, -1]] = True
    return ~widened(spoilt, 2)


def _evaluated(robot: Robot, torque: TorqueModel, signals: Signals, speed: Array) -> Array:
    """Where a motor reverses, friction jumps between two samples, so the torque is its mean over the step."""
    q, qdd, change = signals.joined("q"), signals.joined("qdd"), np.gradient(speed, axis=0)
    history = NO_HISTORY
    if isinstance(torque, ModelTorque):
        history = log_history(torque.model, signals, q, speed, qdd, averaged=True)

    def at(samples: slice | Array, speeds: Array) -> Array:
        state = q[samples], speeds[samples], qdd[samples]
        found = torque(*state, history[samples]) if isinstance(torque, ModelTorque) else torque(*state)
        return np.array(found, float)

    predicted = at(slice(None), speed)
    if predicted.shape != speed.shape or not np.isfinite(predicted).all():
        raise SysidError(f"The torque model must give finite numbers of shape {speed.shape}; got {predicted.shape}.")
    turns = (np.abs(speed @ robot.coupling.T) < np.abs(change @ robot.coupling.T) / 2).any(axis=1)
    if turns.any():
        predicted[turns] = np.mean([at(turns, speed + part * change) for part in _PARTS], axis=0)
    return predicted


def _torque(signals: Signals, lag: float) -> Array:
    return np.concatenate([advanced(segment.tau.T, lag * signals.rate).T for segment in signals.segments])


def _in_band(signals: Signals, series: Array, usable: Array) -> Array:
    """Low-passed, with zeros in place of what is not usable, so that it cannot leak into the rest."""
    reach = _REACH * signals.stride
    filtered = correlate(np.pad((series * usable).T, [(0, 0), (reach, reach)]), low_pass(signals.stride, _REACH))
    return np.where(usable, filtered.T, np.nan)


def _best_lag(signals: Signals, predicted: Array, usable: Array) -> float:
    def in_band(series: Array) -> Array:
        return np.nan_to_num(_in_band(signals, series, usable))

    column = in_band(lag_column(predicted, lambda x: slope(x.T, signals.rate).T))
    rows = usable.sum(axis=0) / signals.stride
    return estimate_lag(lambda lag: in_band(_torque(signals, lag) - predicted), column, rows, signals.cutoff)
