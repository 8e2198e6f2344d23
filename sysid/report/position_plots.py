"""A fit's simulated motion beside the measured one."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sysid.arrays import Array
from sysid.report.canvas import (
    DATA,
    DESCRIPTION,
    FIT,
    LEFT_OUT,
    TRUTH,
    grid,
    heading,
    label,
    legend,
    short,
    stretch_words,
)
from sysid.report.position_sheets import thousandths
from sysid.validation.position_check import PositionCheck

_CLOSE_UP = 10.0  # s
_MOST_POINTS = 3000
_LEAST_ROOM = 0.1  # of a large move, beyond the measurements: a simulation that runs away must not flatten them


def plot_positions(check: PositionCheck) -> Figure:
    """Measured and simulated position over the liveliest stretch, and their difference over the whole log."""
    robot, near = check.fit.robot, _liveliest(check)
    whole = slice(None, None, 1 + len(check.t) // _MOST_POINTS)
    title = f"Measured and simulated motion: {short(Path(check.name).name, 60)}"
    figure, panels = grid(title, robot.size, 2, 1.7 if robot.size <= 3 else 1.05, below=0.42, sharex="col")
    lines = _broken(check, near)
    band = {"color": FIT, "alpha": 0.22, "linewidth": 0, "label": "95% band"}
    for k, (left, right) in enumerate(panels):
        joint, simulated, reach = robot.joints[k], check.simulated[near, k], check.reach[near, k]
        if not np.isnan(check.command[:, k]).all():
            left.step(lines, check.command[near, k], where="post", color=DATA, linewidth=0.6, label="command")
        left.plot(check.t[near], check.measured[near, k], ".", color=TRUTH, markersize=1.8, label="measured")
        low, high = left.get_ylim()
        if not np.isnan(check.described[:, k]).all():
            left.plot(lines, check.described[near, k], color=DESCRIPTION, linewidth=0.7, label="nominal")
        left.plot(lines, simulated, color=FIT, linewidth=1, label="fit")
        left.fill_between(lines, simulated - reach, simulated + reach, **band)
        room = max(high - low, _LEAST_ROOM * joint.large_move)
        left.set_ylim(np.clip(left.get_ylim(), low - room, high + room))
        heading(left, joint.name, 50)
        label(left, y=joint.position_unit)

        t, usable = check.t[whole], check.usable[whole, k]
        difference, reach = 1e3 * (check.measured - check.simulated)[whole, k], 1e3 * check.reach[whole, k]
        right.fill_between(_broken(check, whole), -reach, reach, **band)
        right.plot(t[usable], difference[usable], ".", color=TRUTH, markersize=1.2)
        if not usable.all():
            right.plot(t[~usable], difference[~usable], ".", color=LEFT_OUT, markersize=1.5, label="left out: contact")
        top = 1.3 * max(np.quantile(np.abs(difference), 0.99), np.median(reach[np.isfinite(reach)].tolist() or 0))
        right.set_ylim(-top - 1e-9, top + 1e-9)
        unit = f"m{joint.position_unit}"
        heading(right, f"measured − fit: {thousandths(check.score.errors[k])} {unit} on average", 60)
        label(right, y=unit)
    for axes, span in zip(panels[-1], (near, whole), strict=True):
        label(axes, f"time, s: {stretch_words(check.t[span], check.t)}", axes.get_ylabel())
        axes.set_xlim(check.t[span][0], check.t[span][-1])
    legend(figure, panels.ravel())
    return figure


def _liveliest(check: PositionCheck) -> slice:
    """The stretch in which the most joints move the most."""
    count = min(len(check.t), round(_CLOSE_UP / np.median(np.diff(check.t))))
    steps = np.abs(np.diff(check.measured, axis=0, prepend=check.measured[:1]))
    path = np.cumsum(np.append(0, np.sqrt(steps / (steps.max(axis=0) + 1e-12)).sum(axis=1)))
    spans = check.t[count - 1 :] - check.t[: len(check.t) - count + 1]
    start = int(np.argmax((path[count:] - path[:-count]) / spans))
    return slice(start, start + count, 1 + count // _MOST_POINTS)


def _broken(check: PositionCheck, span: slice) -> Array:
    """The times, with NaN where a simulation begins, so that no line joins two."""
    simulation = np.searchsorted(check.starts, np.arange(len(check.t))[span], side="right")
    return np.where(np.diff(simulation, prepend=simulation[0]) > 0, np.nan, check.t[span])
