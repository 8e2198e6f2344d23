"""Choose the few stretches of commands that a fit keeps."""

from collections.abc import Sequence

import numpy as np

from sysid.estimation.motion.recording import Recording
from sysid.estimation.motion.segments import ShootingSegment
from sysid.estimation.motion_record import CommandExcerpts

_MOST = 24  # spread over the logs. With the next two, they add about 25 kB a joint to a fit's file.
_SECONDS = 3.0
_SHORTEST_STEP = 0.02  # s: a servo smooths what is faster
_DECIMALS = 5  # of a rad or m


def excerpts_of(segments: Sequence[ShootingSegment], recordings: Sequence[Recording]) -> CommandExcerpts | None:
    """The beginnings of segments at even intervals. None if the logs have no commands."""
    if not any(recordings[0].inputs.held):
        return None
    step = max(_SHORTEST_STEP, min(recording.step for recording in recordings))
    seconds = min(_SECONDS, float(np.median([np.ptp(segment.t) for segment in segments])))
    middles = step * (np.arange(max(2, round(seconds / step))) + 0.5)
    starts, commands = [], []
    for segment in segments[:: -(-len(segments) // _MOST)]:
        starts.append(segment.start)
        commands.append(recordings[segment.recording].inputs.means(segment.t[0] + middles, step).T)
    return CommandExcerpts(step, np.round(starts, _DECIMALS), np.round(commands, _DECIMALS))
