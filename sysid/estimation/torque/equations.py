"""The layout of one log's regression, and the parameters that the model of the torque does not list.

A log's whole table has, in this order:

    the model's parameters, and the arm's misalignments    which all logs share, and which are pooled
    each joint's reversals, the filters, and the lag       which are the log's own, and are integrated out
    the torque

A joint's table has only the columns that reach that joint, in the same order.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.alignment import Misalignment
from sysid.dynamics.model import Model
from sysid.estimation.parameter_prior import ParameterPrior
from sysid.regression.evidence import (
    Group,
    GroupSelection,
    Option,
    SelectedModel,
    first_selections,
    prior_root,
    select,
)
from sysid.regression.factors import r_factor
from sysid.signals.lag import LAG_PRIOR

# A joint that sticks, or gives before it slides, reverses its friction early or late, and not at once. The columns
# for that are a delay in s, a spreading in s², and the two of `Rows.hesitation`. These are their sizes next to each
# other, and the range of their common scale, for a joint whose RMS torque is 1.
_REVERSAL_SIZES = (1, 0.03, 60, 60)
_REVERSAL_SCALES = (3e-4, 3e-2)
REVERSALS = len(_REVERSAL_SIZES)

# Beyond its delay, a low-pass filter of time constant T is 1 + a·T²·s² + b·T³·s³ + …, with a and b below 1. The
# columns are the position's two terms, and the torque's first.
_FILTER_TIMES = (0.01, 0.02, 0.04, 0.08)  # s: from 16 Hz down to 2 Hz
_FILTER_THRESHOLD = 3.0
FILTERS = 3

WORKSHOP_ANGLE = math.radians(1)  # what a spirit level, a homing by eye, or 3 mm on a link's centre leaves
_ALIGNMENT_SCALES = (1.0, 15.0)  # of that: the evidence may find a larger one
_ALIGNMENT_THRESHOLD = 3.0
_ALIGNMENT_FAMILY, _FILTER_FAMILY = -2, -3

# In a joint's table.
REVERSAL = slice(-2 - FILTERS - REVERSALS, -2 - FILTERS)
FILTER = slice(-2 - FILTERS, -2)
LAG, TORQUE = -2, -1


@dataclass(frozen=True, eq=False)
class Equations:
    """Selections are for `pooled_groups`, then for `own_groups`."""

    prior: ParameterPrior

    @property
    def model(self) -> Model:
        """With every drive term that is tried."""
        return self.prior.candidates.model

    @property
    def joints(self) -> int:
        return self.model.robot.size

    @cached_property
    def parameters(self) -> int:
        """How many the model has."""
        return len(self.prior.mean)

    @cached_property
    def pooled(self) -> int:
        """How many columns all logs share."""
        return self.parameters + len(self.model.dynamics.misalignments)

    @property
    def width(self) -> int:
        """How many columns the whole table has before the lag's."""
        return self.pooled + REVERSALS * self.joints + FILTERS

    @cached_property
    def own(self) -> list[Array]:
        """For each joint, the model's parameters that reach it."""
        return [self.prior.candidates.columns_of_joint(joint) for joint in range(self.joints)]

    @cached_property
    def alignment_groups(self) -> list[Group]:
        """One for the tilt, whatever its direction, and one for each other misalignment."""
        kinds = np.array([misalignment.kind for misalignment in self.model.dynamics.misalignments])
        members = [np.flatnonzero(kinds == "tilt"), *np.flatnonzero(kinds != "tilt")[:, None]] if len(kinds) else []
        options = (Option(self.parameters + own, WORKSHOP_ANGLE * np.eye(len(own))) for own in members if len(own))
        return [Group((option,), _ALIGNMENT_SCALES, _ALIGNMENT_THRESHOLD, _ALIGNMENT_FAMILY) for option in options]

    @cached_property
    def pooled_groups(self) -> list[Group]:
        return [*self.prior.groups, *self.alignment_groups]

    @cached_property
    def own_groups(self) -> list[Group]:
        """Each joint's reversals, then the filter of the position and that of the torque."""
        groups = []
        for joint, torque in enumerate(self.prior.activity.torque):
            option = Option(self._reversal_columns(joint), torque * np.diag(_REVERSAL_SIZES))
            groups.append(Group((option,), _REVERSAL_SCALES, threshold=0.0, family=joint))
        first = self.width - FILTERS
        of_position = tuple(Option(np.array([first, first + 1]), np.diag([T**2, T**3])) for T in _FILTER_TIMES)
        of_torque = tuple(Option(np.array([first + 2]), np.diag([T**2])) for T in _FILTER_TIMES)
        for options in (of_position, of_torque):
            groups.append(Group(options, threshold=_FILTER_THRESHOLD, family=_FILTER_FAMILY))
        return groups

    def pooled_columns(self, joint: int) -> Array:
        """Where the first columns of a joint's table, which all logs share, are in the whole table."""
        return np.r_[self.own[joint], self.parameters : self.pooled]

    def zero_column(self, joint: int) -> int:
        """Where a joint's zero is in the whole table."""
        return self.parameters + self.model.dynamics.misalignments.index(Misalignment("zero", joint))

    def columns(self, joint: int) -> Array:
        """Where the columns of a joint's table, but for the torque, are in the whole table."""
        return np.r_[self.pooled_columns(joint), self._reversal_columns(joint), self.width - FILTERS : self.width + 1]

    def stacked(self, tables: Sequence[Array]) -> Array:
        """The whole table, (rows, width + 2), from the joints'."""
        whole = np.zeros((sum(map(len, tables)), self.width + 2))
        start = 0
        for joint, table in enumerate(tables):
            whole[start : start + len(table), [*self.columns(joint), TORQUE]] = table
            start += len(table)
        return whole

    def before_the_log(self) -> SelectedModel:
        """The prior mean of the whole table's columns, with the selections to start from."""
        selections = (*self.prior.first_selections(), *first_selections([*self.alignment_groups, *self.own_groups]))
        return SelectedModel(selections, self._prior_mean, np.zeros((0, 0)))

    def solve(self, table: Array, selections: Sequence[GroupSelection], sweeps: int) -> SelectedModel:
        """The posterior of a whole table's columns, the last of which is the lag that is left."""
        lag = Group((Option(np.array([self.width]), LAG_PRIOR * np.eye(1)),))
        groups = [*self.pooled_groups, *self.own_groups, lag]
        phi = table[:, :TORQUE]
        y = table[:, TORQUE] - phi @ self._prior_mean
        found = select(phi, y, groups, [*selections, GroupSelection(True, 0, 1.0)], sweeps)
        return SelectedModel(found.selections[:-1], self._prior_mean + found.mean, found.root)

    def marginal(self, table: Array, selections: Sequence[GroupSelection], lag: float) -> Array:
        """From a whole table to [Φ, y] of the pooled columns alone, with the log's own integrated out.

        The log has been shifted by `lag` already.
        """
        lag_prior = np.zeros((1, table.shape[1]))
        lag_prior[0, [LAG, TORQUE]] = 1 / LAG_PRIOR, -lag / LAG_PRIOR
        both = np.vstack([table, lag_prior])
        own = both[:, :LAG] @ prior_root(self.own_groups, selections[len(self.pooled_groups) :], self.width)
        ordered = np.column_stack([own, both[:, LAG], both[:, : self.pooled], both[:, TORQUE]])
        factor = r_factor(ordered, np.eye(own.shape[1], ordered.shape[1]))
        gone = own.shape[1] + 1
        return factor[gone : gone + self.pooled, gone:]

    @cached_property
    def _prior_mean(self) -> Array:
        return np.pad(self.prior.mean, (0, self.width + 1 - self.parameters))

    def _reversal_columns(self, joint: int) -> Array:
        return self.pooled + REVERSALS * joint + np.arange(REVERSALS)
