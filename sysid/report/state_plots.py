"""A fit's logs by the state of each joint, whatever the time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure

from sysid.report.canvas import ALARM, joint_grid, label, legend
from sysid.validation.checked import Checked

_SHADES = LinearSegmentedColormap.from_list("visits", ["#c9dbf0", "#0d2f57"])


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
                draw(limit, color=ALARM, linewidth=0.8, linestyle="--", label="joint limits")
        label(axes, f"position, {joint.position_unit}", f"speed, {joint.position_unit}/s")
    legend(figure, panels)
    return figure


def _span(values: Sequence[float]) -> tuple[float, float]:
    margin = 0.05 * (max(values) - min(values)) + 1e-3
    return min(values) - margin, max(values) + margin
