"""The whole regression: its columns, their prior, and what the evidence chooses among them.

The columns are the candidates' weights, then for each joint the ways in which friction's reversal may be blurred. A
log's table for one joint has only that joint's columns, then the lag's, then the torque.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.identification.candidates import Candidates
from sysid.identification.prior import body_groups, drive_groups, hidden_groups, reversal_group
from sysid.identification.records import Activity, Choice
from sysid.regression.evidence import Group, Pick, Selection, prior_root, select

LAG_SPREAD = 0.03  # s, before the log is seen
REVERSALS = 4  # columns for each joint
REVERSAL, LAG, TORQUE = slice(-2 - REVERSALS, -2), -2, -1  # in a joint's table; its weights come before them
_SWEEPS = 12
_DOUBT = 0.25  # the power of the dispersion by which a term's hurdle grows


def triangle(*tables: Array) -> Array:
    """The R of the stacked tables' QR: all that a regression needs of them."""
    return np.asarray(np.linalg.qr(np.vstack(tables) if len(tables) > 1 else tables[0], mode="r"))


class Problem:
    def __init__(self, candidates: Candidates, activity: Activity) -> None:
        self.candidates, self.activity = candidates, activity
        self.joints = candidates.model.robot.size
        self.weights = len(candidates.model.names)
        self.width = self.weights + REVERSALS * self.joints
        self.own = [candidates.columns(joint) for joint in range(self.joints)]
        self._drives = drive_groups(candidates, activity)
        self._rigid = [*body_groups(candidates.model.dynamics), *hidden_groups(candidates, activity)]
        self._proper = [*self._rigid, *self._drives.values()]
        self._reversals = [
            reversal_group(j, self.columns(j)[-1 - REVERSALS : -1], level) for j, level in enumerate(activity.torque)
        ]
        self.groups = [*self._proper, *self._reversals]

    @cached_property
    def centre(self) -> Array:
        """The prior mean of the columns."""
        return np.pad(self.candidates.centre, (0, self.width - self.weights))

    def columns(self, joint: int) -> Array:
        """Where the columns of a joint's table, but for the torque, are in a log's whole table."""
        return np.r_[self.own[joint], self.weights + REVERSALS * joint + np.arange(REVERSALS), self.width]

    def stacked(self, factors: Sequence[Array]) -> Array:
        """One log's whole table, (rows, width + 2), from its joints'."""
        whole, start = np.zeros((sum(map(len, factors)), self.width + 2)), 0
        for joint, factor in enumerate(factors):
            whole[start : start + len(factor), [*self.columns(joint), -1]] = factor
            start += len(factor)
        return whole

    def solve(self, table: Array, picks: Sequence[Pick], sweeps: int) -> Selection:
        """The posterior of the columns and, last, of the lag, from one log's whole table."""
        lag, centre = Group(((np.array([self.width]), LAG_SPREAD * np.eye(1)),)), np.append(self.centre, 0)
        phi = table[:, :-1]
        found = select(phi, table[:, -1] - phi @ centre, [*self.groups, lag], [*picks, Pick(True, 0, 1.0)], sweeps)
        return Selection(found.picks[:-1], centre + found.mean, found.root)

    def choose(self, table: Array, picks: Sequence[Pick], dispersion: float) -> tuple[Pick, ...]:
        """The final choice, from a table of the weights alone. If the model is inadequate, evidence counts less."""
        groups = [group._replace(hurdle=group.hurdle * dispersion**_DOUBT) for group in self._proper]
        for k, name in enumerate(self._drives, len(self._rigid)):
            if dispersion == 1 and name.startswith("stribeck"):  # on a clean log, one long stick can pass for it
                groups[k] = groups[k]._replace(hurdle=3 * groups[k].hurdle)
        phi = table[:, :-1]
        return select(phi, table[:, -1] - phi @ self.candidates.centre, groups, picks[: len(groups)], _SWEEPS).picks

    def marginal(self, table: Array, picks: Sequence[Pick]) -> Array:
        """The table of the weights alone: the reversals' columns are eliminated first, under their prior."""
        root = prior_root(self._reversals, picks[len(self._proper) :], self.width)
        count = root.shape[1]
        rows = np.hstack([table[:, :-1] @ root, table[:, : self.weights], table[:, -1:]])
        return triangle(rows, np.eye(count, rows.shape[1]))[count : count + self.weights, count:]

    def root(self, picks: Sequence[Pick]) -> Array:
        """A root of the weights' prior covariance, with no more columns than it needs."""
        root = prior_root(self._proper, picks, self.weights)
        free = root.any(axis=1)
        narrow = triangle(root[free].T).T
        root = np.zeros((self.weights, narrow.shape[1]))
        root[free] = narrow
        return root

    def comparison(self, picks: Sequence[Pick]) -> tuple[Choice, ...]:
        model, choices = self.candidates.model, []
        by_name = dict(zip(self._drives, picks[len(self._rigid) :], strict=False))
        for name, (kept, reason) in self.candidates.verdicts.items():
            pick = by_name.get(name, Pick(bool(kept), 0, 1.0))
            term = model.terms[self.candidates.options(name)[pick.option] - model.rigid]
            choices.append(Choice(term, float(pick.evidence), bool(pick.kept), reason))
        return tuple(choices)

    def irregularity(self, picks: Sequence[Pick]) -> float:
        """The summed log Bayes factor for blurred reversals and for the terms, but rotors, that were found."""
        found = [c.evidence for c in self.comparison(picks) if c.reason == "evidence" and c.term.law != "rotor"]
        return sum(max(0.0, gain) for gain in (*found, *(pick.evidence for pick in picks[len(self._proper) :])))

    def prior_scales(self, picks: Sequence[Pick]) -> Array:
        """How far each body is from its description, as a share."""
        whole, *own = picks[: 1 + len(self.candidates.model.robot.bodies)]
        return np.hypot(whole.scale, [pick.kept * pick.scale for pick in own])
