"""The external torque over time."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sysid.arrays import Array
from sysid.contacts.external_torque import WINDOWS
from sysid.contacts.find_contacts import Contacts
from sysid.report.canvas import ALARM, DATA, FIT, grid, heading, label, legend, short, stretch_words
from sysid.report.contact_summary import torque_units

_MOST_POINTS = 2500


def plot_contacts(found: Contacts) -> Figure:
    """Each joint's external torque over the whole log, inside the band of an untouched arm, and the contacts."""
    robot, units, t = found.fit.robot, torque_units(found), found.signals.joined("t")
    live = np.flatnonzero(np.isfinite(found.sensitivity.at_rest)).tolist()
    title = f"External torque: {short(Path(found.name).name or found.name, 40)}, {stretch_words(t, t)}"
    figure, panels = grid(title, len(live), 1, 1.7 if len(live) <= 3 else 1.0, below=0.4, sharex=True)
    brief, lasting = found.external.averages
    low, high = lasting.band
    breaks = np.cumsum([len(segment.t) for segment in found.signals.segments[:-1]], dtype=int)
    for joint, axes in zip(live, panels[:, 0], strict=True):
        band = _envelope(t, breaks, low[:, joint], high[:, joint])
        axes.fill_between(*band, color=FIT, alpha=0.15, linewidth=0, label=f"no contact, over {WINDOWS[1]:g} s")
        _trace(axes, t, breaks, brief.torque[:, joint], DATA, 0.5, f"mean over {WINDOWS[0]:g} s")
        _trace(axes, t, breaks, lasting.torque[:, joint], FIT, 1.0, f"mean over {WINDOWS[1]:g} s")
        spans = [event.elapsed for event in found.events if robot.joint_names[joint] in event.joints]
        if spans:
            bars = [(start, end - start) for start, end in spans]
            whole_height = axes.get_xaxis_transform()
            axes.broken_barh(bars, (0, 1), transform=whole_height, color=ALARM, alpha=0.2, label="contact")
        heading(axes, robot.joint_names[joint], 50)
        label(axes, y=units[joint])
    label(panels[-1, 0], "time from the first stamp, s", panels[-1, 0].get_ylabel())
    panels[-1, 0].set_xlim(t[0], t[-1])
    legend(figure, panels.ravel())
    return figure


def _trace(axes: Axes, t: Array, breaks: Array, series: Array, colour: str, width: float, name: str) -> None:
    times, lowest, highest = _envelope(t, breaks, series, series)
    axes.plot(
        np.repeat(times, 2), np.column_stack([lowest, highest]).ravel(), color=colour, linewidth=width, label=name
    )


def _envelope(t: Array, breaks: Array, low: Array, high: Array) -> list[Array]:
    """Times, and the least and the most near each, so that a long log loses no peak. NaN parts the segments."""
    starts = np.union1d(np.arange(0, len(t), 1 + len(t) // _MOST_POINTS), breaks)
    series = t[starts], np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
    return [np.insert(own, np.searchsorted(starts, breaks), np.nan) for own in series]
