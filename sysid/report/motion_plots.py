"""A designed motion against its limits."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sysid.excitation.designed_motion import Design
from sysid.excitation.limits import QUANTITIES
from sysid.tables import printable

MOST_POINTS = 4000
LINE, LIMIT = "#1f5fa8", "#b3261e"


def plot_motion(design: Design) -> Figure:
    """A row for each joint and a column for each quantity. The limit is a solid line, and the margin is shaded."""
    envelope, robot = design.envelope, design.envelope.robot
    figure = Figure(figsize=(15, 1.0 + 1.5 * robot.size), layout="constrained")
    grid = figure.subplots(robot.size, len(QUANTITIES), sharex=True, squeeze=False)
    shown = slice(None, None, len(design.motion.t) // MOST_POINTS + 1)
    for (joint, quantity), axes in np.ndenumerate(grid):
        axes.plot(design.motion.t[shown], design.values[quantity, shown, joint], color=LINE, linewidth=0.9)
        _limits(axes, *(float(x[quantity, joint]) for x in (envelope.centre, envelope.reach, envelope.allowed)))
        name = "" if quantity else printable(robot.joint_names[joint])[-24:] + "\n"
        axes.set_ylabel(name + envelope.unit(quantity, joint), fontsize=9, parse_math=False)
        axes.set_xlim(0, design.motion.t[-1])
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    for quantity, top, bottom in zip(QUANTITIES, grid[0], grid[-1], strict=True):
        top.set_title(quantity.capitalize(), fontsize=11)
        bottom.set_xlabel("time, s", fontsize=9)
    title = f"{printable(robot.name)}: the motion, with its limits in red and their {envelope.margin:.0%} margin shaded"
    figure.suptitle(title, parse_math=False)
    return figure


def _limits(axes: Axes, centre: float, reach: float, allowed: float) -> None:
    for side in (-1, 1) if np.isfinite(reach) else ():
        axes.axhline(centre + side * reach, color=LIMIT, linewidth=0.9)
        axes.axhspan(centre + side * allowed, centre + side * reach, color=LIMIT, alpha=0.18, linewidth=0)
