"""Whether the commands ever asked more of the servos than they gave. Only such logs can show a limit.

On gentler logs a limit would stand in for some small error of the model, and would then spoil every brisker motion.
"""

from collections.abc import Sequence

import numpy as np

from sysid.estimation.motion.recording import Recording
from sysid.robot.robot import Robot
from sysid.signals.excursions import runs

_WINDOW = 0.1  # s, over which moves are compared: a few times a servo's lag
_FASTER = 1.2  # times the joint's quickest move: a servo that keeps up is within a few percent
_LEAST_MOVE = 0.05  # of a large move: a joint may stick through a smaller command
_BEHIND = 0.2  # of a large move: more than sag, sticking and lag leave a servo that keeps up
_FEWEST = 3  # occasions: one alone may be a contact, or the jump to a first pose


def servos_were_outrun(robot: Robot, recordings: Sequence[Recording]) -> bool:
    occasions = 0
    for recording in recordings:
        servos, inputs = np.flatnonzero(recording.inputs.held), recording.inputs
        large_moves = np.array([joint.large_move for joint in robot.joints])[servos]
        q = recording.q[:, servos] / large_moves
        command = inputs.values[np.searchsorted(inputs.t, recording.t)][:, servos] / large_moves
        reach = min(max(1, round(_WINDOW / recording.step)), len(q) - 1)
        asked, moved = (np.abs(x[reach:] - x[:-reach]) for x in (command, q))
        too_fast = asked > np.maximum(_FASTER * moved.max(axis=0), _LEAST_MOVE)
        behind = np.abs(command - q)[reach:] > _BEHIND
        occasions += len(runs((too_fast | behind).any(axis=1)))
    return occasions >= _FEWEST
