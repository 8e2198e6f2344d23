"""The whole regression: its columns, their prior, and the posterior from triangular factors.

The columns are the candidates' weights, then for each joint the timing of friction's reversal. A log's table for
one joint has only that joint's columns, then the lag's, then the torque.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.identification.candidates import Candidates
from sysid.identification.prior import drive_groups, rigid_groups
from sysid.identification.records import Activity
from sysid.identification.tune import T
from sysid.regression.evidence import Group, Pick, Selection, select

LAG_SPREAD = 0.03  # s, before the log is seen


def triangle(*tables: Array) -> Array:
    """The R of the stacked tables' QR: all that a regression needs of them."""
    return np.asarray(np.linalg.qr(np.vstack(tables) if len(tables) > 1 else tables[0], mode="r"))


class Problem:
    def __init__(self, candidates: Candidates, activity: Activity) -> None:
        self.candidates, self.activity = candidates, activity
        self.joints = candidates.model.robot.size
        self.weights = len(candidates.model.names)
        self.width = self.weights + 2 * self.joints
        self.own = [candidates.columns(joint) for joint in range(self.joints)]
        self.rigid = rigid_groups(candidates, activity)
        self.drives = drive_groups(candidates, activity)
        # A joint that sticks, or gives before it slides, reverses its friction a little early or late.
        self.nuisances = [
            Group(((self.columns(joint)[-3:-1], torque * np.diag([1, T("RW", 0.03)])),), (3e-4, T("RMAX", 3e-2)), T("HREV", 1.0), joint)
            for joint, torque in enumerate(activity.torque)
        ]
        self.groups = [*self.rigid, *self.drives.values(), *self.nuisances]
        self.parametric = len(self.rigid) + len(self.drives)  # how many of the groups are the model proper

    @cached_property
    def centre(self) -> Array:
        return np.pad(self.candidates.centre, (0, 2 * self.joints))

    def columns(self, joint: int) -> Array:
        """Where the columns of a joint's table, but for the torque, are in a log's whole table."""
        return np.append(self.own[joint], [self.weights + 2 * joint, self.weights + 2 * joint + 1, self.width])

    def stacked(self, factors: Sequence[Array]) -> Array:
        """One log's whole table, (rows, width + 2), from its joints'."""
        whole, start = np.zeros((sum(map(len, factors)), self.width + 2)), 0
        for joint, factor in enumerate(factors):
            whole[start : start + len(factor), [*self.columns(joint), -1]] = factor
            start += len(factor)
        return whole

    def solve(self, table: Array, picks: Sequence[Pick], sweeps: int) -> Selection:
        """The posterior of the columns. A table may have a column for the lag, which then comes last."""
        lags = table.shape[1] - 1 - self.width
        groups = [*self.groups, *[Group(((np.array([self.width]), LAG_SPREAD * np.eye(1)),))] * lags]
        centre, phi = np.pad(self.centre, (0, lags)), table[:, :-1]
        found = select(phi, table[:, -1] - phi @ centre, groups, [*picks, *[Pick(True, 0, 1.0)] * lags], sweeps)
        return Selection(found.picks[: len(picks)], centre + found.mean, found.root)
