"""A fit in motion: under its controller, and as a simulator."""

import numpy as np
from matplotlib.figure import Figure

from sysid.report.canvas import DATA, DESCRIPTION, FIT, TRUTH, grid, heading, joint_grid, label, legend
from sysid.report.sheet import model_name
from sysid.robot.robot import Robot
from sysid.validation.closed_loop import Tracking
from sysid.validation.replay import Replay
from sysid.validation.servo_tracking import ServoTracking

COLOURS = {"PD": DATA, "reference": DATA, "description": DESCRIPTION, "true": TRUTH, "identified": FIT}
_MOST_POINTS = 1500


def plot_tracking(robot: Robot, tracking: Tracking | ServoTracking) -> Figure:
    """Each controller's error, the best two close up, and the effort."""
    if isinstance(tracking, ServoTracking):
        title = f"Servos on a new motion, with commands at {tracking.rate:g} Hz"
    else:
        loop = tracking.loop
        title = f"Closed loop on a new motion, at {loop.rate:g} Hz with a bandwidth of {loop.bandwidth:g} Hz"
    figure, panels = grid(title, robot.size, 3, 1.7 if robot.size <= 3 else 0.85, below=0.42, sharex=True)
    some = slice(None, None, 1 + len(tracking.time) // _MOST_POINTS)
    t = tracking.time[some]
    for k, (wide, close, effort) in enumerate(panels):
        for name, colour in ((name, colour) for name, colour in COLOURS.items() if name in tracking.trials):
            trial, width = tracking.trials[name], 1.6 if name == "true" else 0.9
            for axes in (wide, close) if name in ("true", "identified") else (wide,):
                axes.plot(t, 1e3 * trial.error[some, k], color=colour, linewidth=width, label=model_name(name))
            effort.plot(t, trial.effort[some, k], color=colour, linewidth=0.6)
        for axes, text in ((wide, f"{robot.joint_names[k]}: tracking error"), (close, "close up"), (effort, "effort")):
            unit = robot.joints[k].torque_unit if axes is effort else f"m{robot.joints[k].position_unit}"
            heading(axes, text, 36)
            label(axes, "time, s" * (k == robot.size - 1), unit)
    panels[0, 0].set_xlim(0, t[-1])
    legend(figure, panels[0])
    return figure


def plot_drift(robot: Robot, replay: Replay) -> Figure:
    """The simulation error: how far the arm is from the log, when the logged torque alone drives it."""
    figure, panels = joint_grid(f"Simulation error: RMS over {replay.starts} starts along the log", robot.joint_names)
    curves = {"distance moved": replay.moved, **replay.drift}
    for k, axes in enumerate(panels):
        for name, series in curves.items():
            size = np.where(np.isfinite(series[1:, k]), 1e3 * series[1:, k], np.nan).clip(1e-6)
            axes.semilogy(
                1e3 * replay.time[1:], size, color=COLOURS.get(name, DATA), linewidth=1.2, label=model_name(name)
            )
        axes.set_ylim(bottom=max(axes.get_ylim()[0], 1e-5 * axes.get_ylim()[1]))
        axes.minorticks_off()
        axes.yaxis.set_major_formatter("{x:g}")
        label(axes, "time, ms", f"m{robot.joints[k].position_unit}")
    legend(figure, panels)
    return figure
