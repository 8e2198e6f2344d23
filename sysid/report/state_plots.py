"""A fit's logs by the state of each joint, whatever the time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from sysid.arrays import Array
from sysid.drives.columns import drive_columns, motor_state
from sysid.drives.term import MotorState
from sysid.estimation.intervals import half_width
from sysid.identification.fit import Fit
from sysid.report.canvas import ALARM, DATA, FIT, TRUTH, joint_grid, label, legend
from sysid.validation.checked import Checked

_MOST_SAMPLES, _MOST_DOTS, _BINS = 20_000, 1500, 12
_SHADES = LinearSegmentedColormap.from_list("visits", ["#c9dbf0", "#0d2f57"])


def plot_friction(*checks: Checked) -> Figure:
    """Each motor's friction curve, over what is left of the measured torque without the fit's other terms.

    Friction that grows with the load is drawn at the mean load, and so are the samples.
    """
    fit, robot = checks[0].fit, checks[0].fit.robot
    figure, panels = joint_grid("Friction against speed", robot.joint_names)
    speed, load, residual, usable = map(np.concatenate, zip(*map(_at_motors, checks), strict=True))
    for k, axes in enumerate(panels):
        label(axes, f"speed, {robot.joints[k].position_unit}/s", robot.joints[k].torque_unit)
        if not (kept := usable[:, k]).any():
            axes.text(0.5, 0.5, "no usable torque", ha="center", color=DATA, transform=axes.transAxes)
            continue
        speeds, mean_load = speed[kept, k], float(np.abs(load[kept, k]).mean())
        friction = _curve(fit, k, speeds, mean_load)[0] + residual[kept, k]
        some = slice(None, None, 1 + len(speeds) // _MOST_DOTS)
        axes.plot(speeds[some], friction[some], ".", color="#c2c6cc", markersize=2.5, zorder=1, label="samples")
        low, high = np.quantile(friction, [0.01, 0.99])
        axes.set_ylim(low - 0.15 * (high - low) - 1e-9, high + 0.15 * (high - low) + 1e-9)
        for side in (speeds < 0, speeds > 0):
            if side.sum() >= _BINS:
                _side(axes, fit, k, speeds[side], friction[side], mean_load)
    legend(figure, panels)
    return figure


def _at_motors(checked: Checked) -> tuple[Array, Array, Array, Array]:
    """Speed, load, residual and whether they are usable, each (some samples, motors)."""
    score, model = checked.score, checked.fit.posterior.model
    some = slice(None, None, 1 + len(score.t) // _MOST_SAMPLES)
    states = checked.states(some)
    rigid = model.torque(*states, checked.fit.posterior.mean * (np.arange(len(model.names)) < model.rigid))
    motors, to_motors = motor_state(model.robot.coupling, *states, rigid), np.linalg.inv(model.robot.coupling)
    residual = score.measured[some] - model.torque(*states, checked.fit.posterior.mean, checked.history[some])
    usable = ~(~score.usable[some] @ (np.abs(to_motors) > 1e-9))
    return motors.speed, motors.load, residual @ to_motors, usable


def _curve(fit: Fit, motor: int, speeds: Array, load: float) -> tuple[Array, Array]:
    """The friction at these speeds, and half the width of its 95% band."""
    terms = {
        k: t
        for k, t in enumerate(fit.posterior.model.drives, fit.posterior.model.rigid)
        if t.motor == motor and t.term.drifts
    }
    own, column = np.array(list(terms), int), speeds[:, None]
    state = MotorState(0 * column, column, 0 * column, np.full(column.shape, load), np.sign(column))
    phi = drive_columns([term._replace(motor=0) for term in terms.values()], state)
    variance = np.sum(phi @ fit.posterior.covariance[np.ix_(own, own)] * phi, axis=1)
    return phi @ fit.posterior.mean[own], half_width(0.95, fit.posterior.dof) * np.sqrt(variance.clip(0))


def _side(axes: Axes, fit: Fit, motor: int, speeds: Array, friction: Array, load: float) -> None:
    """One direction of motion."""
    along = np.sign(speeds[0]) * np.linspace(1e-9, np.abs(speeds).max(), 100)
    curve, reach = _curve(fit, motor, along, load)
    bins = np.array_split(np.argsort(speeds), _BINS)
    medians = np.array([[np.median(speeds[part]), np.median(friction[part])] for part in bins])
    axes.plot(*medians.T, "o", color=TRUTH, markersize=2.5, zorder=4, label="their medians")
    axes.plot(along, curve, color=FIT, linewidth=1.3, zorder=3, label="fit")
    axes.fill_between(along, curve - reach, curve + reach, color=FIT, alpha=0.3, linewidth=0, zorder=2, label="95%")


def plot_states(*checks: Checked) -> Figure:
    """Where each joint has been, by position and speed, within its limits. Darker is more often."""
    robot = checks[0].fit.robot
    figure, panels = joint_grid("States that were visited (darker is more often)", robot.joint_names)
    q = np.concatenate([checked.score.signals.joined("q") for checked in checks])
    qd = np.concatenate([checked.score.speed for checked in checks])
    for k, (axes, joint) in enumerate(zip(panels, robot.joints, strict=True)):
        ends = [end for end in (joint.limits.lower, joint.limits.upper) if abs(end) < 20]
        fastest = max(float(np.abs(qd[:, k]).max()), 1e-3)
        speeds = [-joint.limits.speed, joint.limits.speed] if joint.limits.speed < 4 * fastest else []
        spans = _span([q[:, k].min(), q[:, k].max(), *ends]), _span([-fastest, fastest, *speeds])
        counts = np.histogram2d(q[:, k], qd[:, k], bins=(60, 44), range=spans)[0].T
        shading = {"cmap": _SHADES, "norm": LogNorm(1, max(counts.max(), 2)), "interpolation": "nearest"}
        axes.imshow(counts, origin="lower", extent=(*spans[0], *spans[1]), aspect="auto", **shading)  # type: ignore[arg-type]
        for draw, limits in ((axes.axvline, ends), (axes.axhline, speeds)):
            for limit in limits:
                draw(limit, color=ALARM, linewidth=0.8, linestyle="--", label="limits of the description")
        label(axes, f"position, {joint.position_unit}", f"speed, {joint.position_unit}/s")
    legend(figure, panels)
    return figure


def _span(values: Sequence[float]) -> tuple[float, float]:
    margin = 0.05 * (max(values) - min(values)) + 1e-3
    return min(values) - margin, max(values) + margin
