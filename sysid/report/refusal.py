"""The report of a fit that was refused: why, and the logs as they were read."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.files import PathLike, write_text
from sysid.logs.log import Log
from sysid.report.canvas import DATA, DESCRIPTION, grid, heading, label, legend, short
from sysid.report.markup import bullets, document, picture, tag
from sysid.robot.robot import Robot

_MOST_POINTS = 3000
_LARGEST = 1e15  # a reading beyond this is left out of the plot, whose axes would overflow
_CAPTION = "In a slow motion, the effort should follow the nominal gravity torque, in sign and in size."


def write_refusal(
    path: PathLike, robot: Robot, error: SysidError, logs: Iterable[Log], *, command: str, inputs: Iterable[PathLike]
) -> None:
    """`command` is recorded as the way to repeat the run. None of `inputs` is written over."""
    verdict = tag("dl", tag("dt", "What is wrong"), tag("dd", bullets(str(error).split("\n"))))
    sections = [tag("section", tag("p", "No fit was made."), verdict, id="verdict", class_="bad")]
    for log in logs:
        plot = picture(plot_log(robot, log), _CAPTION, dpi=110)
        sections.append(tag("section", tag("h2", Path(log.name).name), bullets(log.notices), plot))
    sections.append(tag("section", tag("h2", "Command"), tag("code", command)))
    write_text(path, document(f"{robot.name}: refused fit", sections), inputs=inputs)


def plot_log(robot: Robot, log: Log) -> Figure:
    """Each joint's position and effort, unfiltered."""
    some = slice(None, None, 1 + len(log.t) // _MOST_POINTS)
    t, q, tau = (np.where(np.abs(x[some]) < _LARGEST, x[some], np.nan) for x in (log.t, log.q, log.torque))
    known = np.isfinite(q).all(axis=1)
    gravity = np.full(q.shape, np.nan)
    if known.any():
        gravity[known] = inverse_dynamics(robot, q[known], 0 * q[known], 0 * q[known])
    title = f"The log as it was read: {short(Path(log.name).name, 60)}"
    figure, panels = grid(title, robot.size, 2, 1.3, below=0.42, sharex=True)
    for k, (joint, (left, right)) in enumerate(zip(robot.joints, panels, strict=True)):
        left.plot(t, q[:, k], ".", color=DATA, markersize=2, label="logged")
        right.plot(t, tau[:, k], ".", color=DATA, markersize=2)
        right.plot(t, gravity[:, k], color=DESCRIPTION, linewidth=0.8, label="the nominal gravity torque")
        heading(left, f"{joint.name}: position", 50)
        heading(right, "effort")
        label(left, y=joint.position_unit)
        label(right, y=joint.torque_unit)
    for axes in panels[-1]:
        label(axes, "time, s", axes.get_ylabel())
    legend(figure, panels.ravel())
    return figure
