"""What was done to a log, in words."""

from collections.abc import Iterator

import numpy as np

from sysid.arrays import Array
from sysid.logs.stamps import some_steps
from sysid.notices import Notice
from sysid.signals.channel import Events
from sysid.signals.survey import Survey
from sysid.wording import counted


def repairs(names: tuple[str, ...], survey: Survey) -> Iterator[str]:
    position, t = survey.position, survey.position.timeline.t
    yield from position.timeline.notices
    if len(position.wraps.at):
        yield Notice(
            "unwrapped",
            f"Unwrapped the angle of {', '.join(names[joint] for joint in np.unique(position.wraps.joint))}.",
        )
    yield from spike_notices(names, "position", position.spikes)
    yield from spike_notices(names, "torque", survey.torque.spikes)
    if len(jumps := position.jumps.at):
        most = np.argmax(np.abs(position.jumps.value))
        yield (
            Notice(
                "jumps",
                f"Split the log at {counted(len(np.unique(jumps)), 'jump')} in position that no arm could make, "
                f"as of {names[position.jumps.joint[most]]} "
                f"by {position.jumps.value[most]:.2g} at {t[jumps[most]]:.2f} s.",
            )
        )


def spike_notices(names: tuple[str, ...], signal: str, spikes: Events) -> Iterator[str]:
    if len(spikes.at):
        yield Notice("spikes", f"Replaced {counted(len(spikes.at), signal + ' spike')}, {_whose(names, spikes)}.")


def losses(survey: Survey, gap: float, kept: Array, resampled: Array) -> Iterator[str]:
    """`kept` and `resampled` are pieces, as `Channel.pieces` gives them, between steps longer than `gap` seconds."""
    timeline, step = survey.position.timeline, survey.position.step
    if len(resampled):
        jitter = np.median(np.abs(some_steps(timeline.t) - step))
        holes = timeline.gaps(max(1.9 * step, step + 4.5 * jitter))
        if bridged := np.sum(np.searchsorted(holes, resampled[:, 1]) - np.searchsorted(holes, resampled[:, 0] + 1)):
            yield Notice("bridged", f"Bridged {counted(bridged, 'short gap')}.")
    if long := len(timeline.gaps(gap)):
        yield Notice("gaps", f"Split the log at {counted(long, 'gap')} of more than {gap:.2g} s.")
    if lost := len(timeline.t) - np.diff(kept).sum():
        seconds = f"{lost * step:.3g} s"
        yield Notice(
            "short-pieces",
            f"Dropped {counted(lost, 'row')} ({seconds}) in pieces that were too short or held no reading.",
        )


def _whose(names: tuple[str, ...], events: Events) -> str:
    counts = np.bincount(events.joint)
    share = "" if counts.max() == counts.sum() else f"{counts.max()} of them "
    return f"{share}at {names[counts.argmax()]}"
