"""The layout of one log's regression, and the parameters that belong to that log alone.

A log's whole table has the fit's parameters, then for each joint the ways in which friction's reversal may be blurred,
then the lag, then the torque. A joint's table has only the columns that reach that joint, in the same order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sysid.arrays import Array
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

REVERSAL, LAG, TORQUE = slice(-2 - REVERSALS, -2), -2, -1  # in a joint's table


@dataclass(frozen=True, eq=False)
class Equations:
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
        """How many the fit has."""
        return len(self.prior.mean)

    @property
    def width(self) -> int:
        """How many columns the whole table has before the lag's."""
        return self.parameters + REVERSALS * self.joints

    @cached_property
    def own(self) -> list[Array]:
        """For each joint, the fit's parameters that reach it."""
        return [self.prior.candidates.columns_of_joint(joint) for joint in range(self.joints)]

    @cached_property
    def reversal_groups(self) -> list[Group]:
        groups = []
        for joint, torque in enumerate(self.prior.activity.torque):
            option = Option(self._reversal_columns(joint), torque * np.diag(_REVERSAL_SIZES))
            groups.append(Group((option,), _REVERSAL_SCALES, threshold=0.0, family=joint))
        return groups

    def columns(self, joint: int) -> Array:
        """Where the columns of a joint's table, but for the torque, are in the whole table."""
        return np.r_[self.own[joint], self._reversal_columns(joint), self.width]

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
        selections = (*self.prior.first_selections(), *first_selections(self.reversal_groups))
        return SelectedModel(selections, self._prior_mean, np.zeros((0, 0)))

    def solve(self, table: Array, selections: Sequence[GroupSelection], sweeps: int) -> SelectedModel:
        """The posterior of a whole table's columns, the last of which is the lag that is left."""
        lag = Group((Option(np.array([self.width]), LAG_PRIOR * np.eye(1)),))
        groups = [*self.prior.groups, *self.reversal_groups, lag]
        phi = table[:, :TORQUE]
        y = table[:, TORQUE] - phi @ self._prior_mean
        found = select(phi, y, groups, [*selections, GroupSelection(True, 0, 1.0)], sweeps)
        return SelectedModel(found.selections[:-1], self._prior_mean + found.mean, found.root)

    def marginal(self, table: Array, selections: Sequence[GroupSelection], lag: float) -> Array:
        """From a whole table to [Φ, y] of the fit's parameters alone, with the lag and the reversals integrated out.

        The log has been shifted by `lag` already.
        """
        lag_prior = np.zeros((1, table.shape[1]))
        lag_prior[0, [LAG, TORQUE]] = 1 / LAG_PRIOR, -lag / LAG_PRIOR
        reversal_root = prior_root(self.reversal_groups, selections[len(self.prior.groups) :], self.width)
        both = np.vstack([table, lag_prior])
        reversals = both[:, :LAG] @ reversal_root
        ordered = np.column_stack([reversals, both[:, LAG], both[:, : self.parameters], both[:, TORQUE]])
        factor = r_factor(ordered, np.eye(reversals.shape[1], ordered.shape[1]))
        gone = reversals.shape[1] + 1
        return factor[gone : gone + self.parameters, gone:]

    @cached_property
    def _prior_mean(self) -> Array:
        return np.pad(self.prior.mean, (0, self.width + 1 - self.parameters))

    def _reversal_columns(self, joint: int) -> Array:
        return self.parameters + REVERSALS * joint + np.arange(REVERSALS)
