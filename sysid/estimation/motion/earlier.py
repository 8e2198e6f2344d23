"""What other logs have said, as rows of the least-squares problem of a fit to motion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import Model
from sysid.estimation.motion.carried import Carried
from sysid.estimation.motion.parameterisation import scales_with_torque
from sysid.estimation.motion.recording import Recording
from sysid.estimation.motion.uncertainty import blurred
from sysid.estimation.posterior import Posterior


class Earlier(NamedTuple):
    """The cost is ‖factor·values − target‖² / 2.

    Logs without torque tell only ratios. Their rows would be met best by an arm without mass, so the values are first
    brought to the scale that they had in the earlier fit, where `gauge`·values was 1.
    """

    factor: Array  # (rows, values)
    target: Array
    scaled: Array  # (values,) of bool
    gauge: Array | None
    load: Array  # (values,): what a weighed load added to them in those logs

    def residual(self, values: Array) -> Array:
        values = values + self.load
        scale = 1.0 if self.gauge is None else self.gauge @ values
        return self.factor @ np.where(self.scaled, values / scale, values) - self.target

    def slopes(self, values: Array) -> Array:
        """Of the residual, (rows, values)."""
        if self.gauge is None:
            return self.factor
        values = values + self.load
        scale = self.gauge @ values
        factor = self.factor / np.where(self.scaled, scale, 1.0)
        return factor - np.outer(factor @ (values * self.scaled), self.gauge / scale)


def saw_torque(recordings: Sequence[Recording], earlier: Posterior | None) -> bool:
    """Whether any log, new or earlier, has a torque that is not zero."""
    if earlier and (earlier.motion is None or earlier.motion.saw_torque):
        return True
    return any(own.inputs.values[:, np.logical_not(own.inputs.held)].any() for own in recordings)


def earlier_rows(model: Model, posterior: Posterior | None, load: Carried | None = None) -> Earlier:
    """`load` was carried in the posterior's logs, and is not now."""
    scaled = scales_with_torque(model)
    added = np.zeros(len(scaled))
    if posterior is None:
        return Earlier(np.zeros((0, len(scaled))), np.zeros(0), scaled, None, added)
    likelihood = posterior.likelihood.restricted(model.drives).widened()
    gauge = None
    if posterior.motion and not posterior.motion.saw_torque:
        known = dict(zip(posterior.model.names, posterior.mean, strict=True))
        values = np.array([*(known.get(name, 0.0) for name in model.names), 0.0]) * scaled
        gauge = values * np.append(np.sum(likelihood.factor**2, axis=0), 0.0)
        gauge /= gauge @ values
    factor, target = np.pad(likelihood.factor, [(0, 0), (0, 1)]), likelihood.target
    if load:
        added[: model.rigid] = load.mean
        factor, target = blurred(factor, target, np.eye(len(scaled), model.rigid) @ load.root)
    return Earlier(factor, target, scaled, gauge, added)
