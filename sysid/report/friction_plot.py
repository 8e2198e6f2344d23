"""Each motor's friction against its speed."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sysid.arrays import Array
from sysid.drives.columns import drive_columns, motor_state
from sysid.drives.drive import DriveParameter
from sysid.estimation.effective_friction import covariance_with_omitted
from sysid.estimation.intervals import half_width
from sysid.estimation.posterior import Posterior
from sysid.identification.steady_friction import friction_columns
from sysid.report.canvas import DATA, FIT, TRUTH, joint_grid, label, legend
from sysid.validation.checked import Checked

_MOST_SAMPLES = 20_000  # of a log
_MOST_DOTS = 1500  # in a panel
_BINS = 12  # of speed, in each direction
_POSITIONS = 24  # quantiles of the logged positions, over which a curve is averaged
_CURVE = np.linspace(1e-5, 1, 100) ** 2  # shares of the top speed, closer where friction bends most


class _Samples(NamedTuple):
    """Each is (samples, motors), or (samples,) for one motor."""

    position: Array
    speed: Array
    acceleration: Array
    load: Array
    residual: Array  # the measured torque less the fit's
    transient: Array  # the fit's friction less what it would be in steady sliding
    usable: Array


def plot_friction(*checks: Checked) -> Figure:
    """Each motor's friction curve, over what is left of the measured torque without the fit's other terms.

    The curve and the medians are for steady sliding, at the mean load and over the logged positions. The samples are
    brought to that load, but keep their presliding and their dependence on angle, which have curves of their own.
    """
    posterior, robot = checks[0].fit.posterior, checks[0].fit.robot
    figure, panels = joint_grid("Friction against speed", robot.joint_names)
    samples = _Samples(*map(np.concatenate, zip(*map(_samples_of, checks), strict=True)))
    for motor, (axes, joint) in enumerate(zip(panels, robot.joints, strict=True)):
        label(axes, f"speed, {joint.position_unit}/s", joint.torque_unit)
        kept = samples.usable[:, motor]
        if kept.any():
            _Panel(posterior, motor, _Samples(*(series[kept, motor] for series in samples))).draw(axes)
        else:
            axes.text(0.5, 0.5, "no usable torque", ha="center", color=DATA, transform=axes.transAxes)
    legend(figure, panels)
    return figure


def _is_drawn(parameter: DriveParameter) -> bool:
    """An offset is drawn too, as it may be friction that differs with the direction."""
    return parameter.term.friction or parameter.term.drifts


def _samples_of(checked: Checked) -> _Samples:
    score, model, values = checked.score, checked.fit.posterior.model, checked.fit.posterior.mean
    some = slice(None, None, 1 + len(score.t) // _MOST_SAMPLES)
    states, history = checked.states(some), checked.history[some]
    rigid = model.torque(*states, values * (np.arange(len(values)) < model.rigid))
    motors = motor_state(model.robot.coupling, *states, rigid, history.channels)
    to_motors = np.linalg.inv(model.robot.coupling)
    residual = (score.measured[some] - model.torque(*states, values, history)) @ to_motors

    followed = drive_columns(model.drives, motors, history.memories)
    steady = drive_columns(model.drives, motors._replace(acceleration=np.zeros(rigid.shape)))
    drawn_values = values[model.rigid :] * [_is_drawn(parameter) for parameter in model.drives]
    owners = np.eye(model.robot.size)[[parameter.motor for parameter in model.drives]]
    transient = (followed - steady) * drawn_values @ owners

    spoilt = ~score.usable[some] @ (np.abs(to_motors) > 1e-9)
    return _Samples(motors.position, motors.speed, motors.acceleration, motors.load, residual, transient, ~spoilt)


class _Panel:
    """One motor's friction, and its usable samples."""

    def __init__(self, posterior: Posterior, motor: int, samples: _Samples) -> None:
        drives = enumerate(posterior.with_omitted.drives, posterior.model.rigid)
        own = {place: parameter for place, parameter in drives if parameter.motor == motor and _is_drawn(parameter)}
        places = np.array(list(own), int)
        self._parameters = list(own.values())
        covariance = covariance_with_omitted(posterior)
        self._values = np.pad(posterior.mean, (0, len(covariance) - len(posterior.mean)))[places]
        self._covariance = covariance[np.ix_(places, places)]
        self._reach = half_width(0.95, posterior.dof)
        self._samples = samples
        self._load = float(np.abs(samples.load).mean())
        self._positions = np.quantile(samples.position, (np.arange(_POSITIONS) + 0.5) / _POSITIONS)

    def draw(self, axes: Axes) -> None:
        samples = self._samples
        by_position = self._columns(samples.speed) @ self._values  # (samples, positions)
        nearest = np.abs(samples.position[:, None] - self._positions).argmin(axis=1)
        as_logged = by_position[np.arange(len(nearest)), nearest] + samples.transient + samples.residual
        some = slice(None, None, 1 + len(as_logged) // _MOST_DOTS)
        axes.plot(samples.speed[some], as_logged[some], ".", color="#c2c6cc", markersize=2.5, zorder=1, label="samples")
        low, high = np.quantile(as_logged, [0.05, 0.95])
        margin = 0.3 * (high - low) + 1e-9
        axes.set_ylim(low - margin, high + margin)

        steady = by_position.mean(axis=1) + samples.residual
        for side in (samples.speed < 0, samples.speed > 0):
            if side.sum() >= _BINS:
                speeds = samples.speed[side]
                _draw_medians(axes, speeds, steady[side])
                self._draw_curves(axes, speeds[np.abs(speeds).argmax()] * _CURVE)

    def _columns(self, speeds: Array, acceleration: float = 0.0) -> Array:
        return friction_columns(self._parameters, speeds, self._load, self._positions, acceleration)

    def _draw_curves(self, axes: Axes, speeds: Array) -> None:
        """In one direction of motion."""
        columns = self._columns(speeds)
        rows = columns.mean(axis=1)
        curve = rows @ self._values
        reach = self._reach * np.sqrt(np.sum(rows @ self._covariance * rows, axis=1).clip(0))
        axes.plot(speeds, curve, color=FIT, linewidth=1.3, zorder=3, label="fit")
        axes.fill_between(speeds, curve - reach, curve + reach, color=FIT, alpha=0.3, lw=0, zorder=2, label="95%")

        by_position = columns @ self._values
        if np.ptp(by_position, axis=1).any():
            for extreme in (by_position.min(axis=1), by_position.max(axis=1)):
                axes.plot(speeds, extreme, ":", color=FIT, linewidth=0.9, zorder=3, label="range with the angle")

        if self._values[[parameter.term.has_memory for parameter in self._parameters]].any():
            acceleration = np.sign(speeds[0]) * np.sqrt(np.mean(self._samples.acceleration**2))
            turning = self._columns(speeds, acceleration).mean(axis=1) @ self._values
            axes.plot(speeds, turning, "--", color=FIT, linewidth=0.9, zorder=3, label="after a reversal")


def _draw_medians(axes: Axes, speeds: Array, friction: Array) -> None:
    bins = np.array_split(np.argsort(speeds), _BINS)
    medians = np.array([[np.median(speeds[part]), np.median(friction[part])] for part in bins])
    axes.plot(*medians.T, "o", color=TRUTH, markersize=2.5, zorder=4, label="their medians")
