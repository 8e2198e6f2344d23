"""What the model cannot express, as a random function of the state at each joint.

Such an error repeats whenever the motion does, so it does not average away as noise does. It is carried as extra
columns with a zero-mean prior, whose scale the evidence sets, and is integrated out. The columns are random Fourier
features: the same for every log of a robot, so that logs can be reduced apart.
"""

from functools import lru_cache

import numpy as np

from sysid.arrays import Array
from sysid.identification.tune import T
from sysid.regression.evidence import Group
from sysid.robot.robot import Robot

_WAVES = T("WAVES", 20)
COLUMNS = 2 * _WAVES + 1  # for each joint: the waves, and the timing of friction's reversal
_HURDLE = T("HGP", 4.0)


def columns(robot: Robot, joint: int, q: Array, qd: Array, direction: Array, reversal: Array) -> Array:
    """(rows, `COLUMNS`). The waves' squares sum to 1. `reversal` is the rate of change of `direction`."""
    unit = np.array([0.2 if other.kind == "prismatic" else 1.0 for other in robot.joints])
    own = direction[:, joint], np.arcsinh(qd[:, joint] / (0.5 * unit[joint]))
    phase = np.column_stack([q / unit, *own]) @ _frequencies(robot.size, joint)
    phase = (phase - 2 * np.pi * np.round(phase / (2 * np.pi))).astype(np.float32)
    return np.column_stack([np.cos(phase) / _WAVES**0.5, np.sin(phase) / _WAVES**0.5, reversal[:, joint]])


def groups(first: int, torque: Array) -> list[Group]:
    """For each joint the waves, whose scale is a share of its RMS `torque`; then for each, the reversal."""
    waves, reversals = [], []
    for joint, level in enumerate(torque):
        own = first + joint * COLUMNS + np.arange(COLUMNS)
        waves.append(Group(((own[:-1], level * np.eye(COLUMNS - 1)),), (1e-4, 1.0), _HURDLE, joint))
        reversals.append(Group(((own[-1:], level * np.eye(1)),), (0.002, 0.002), T("HREV", 1.0), joint))
    return waves + reversals


@lru_cache(maxsize=64)
def _frequencies(joints: int, joint: int) -> Array:
    """Radians of phase for a unit of each input. A joint's error changes fastest with its own state."""
    spread = np.array([T("FO", 1.0) / joints**0.5] * joints + [T("FD", 0.7), T("FV", 0.7)])
    spread[joint] = T("FQ", 1.2)
    draws = np.random.RandomState(joint).standard_normal((joints + 2, _WAVES))  # a stream that NumPy never changes
    return spread[:, None] * draws * np.geomspace(T("FLO", 0.5), T("FHI", 2.0), _WAVES)
