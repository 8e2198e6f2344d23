"""The arms that an export of a fit writes: the identified one, samples of the posterior, and samples for training."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from sysid import progress
from sysid.consistency.torque_scale import at_own_scale
from sysid.dynamics.states import typical_states
from sysid.estimation.posterior import has_servos
from sysid.export.losses import reduced
from sysid.export.randomisation import scatter_of, scattered
from sysid.export.servo_refit import ServoRefit, refit_servos, without_unheld
from sysid.identification.fit import Fit
from sysid.robot.robot import Robot

STATES = 400
_MOST_DRAWS = 40  # from the posterior, for training. Each is an optimisation, and is then disturbed in many ways.


class ExportedArms:
    """For a format that `holds` these, as `ModelFormat.holds` says."""

    def __init__(self, fit: Fit, holds: Collection[str]) -> None:
        self.fit, self._holds = fit, holds
        self.states = typical_states(fit.robot, STATES)

    @cached_property
    def refit(self) -> ServoRefit | None:
        """Of the servos, if both the fit and the format have any."""
        if "servos" not in self._holds or not has_servos(self.fit.posterior):
            return None
        return refit_servos(self.fit.arm, self.fit.posterior, self.states)

    @property
    def identified(self) -> Robot:
        return self.refit.arm if self.refit else self.fit.arm

    def held(self, arm: Robot) -> Robot:
        """With its friction as the format has it."""
        rotors = ("rotor",)  # a URDF's are folded into the links later
        return reduced(arm, (*self._holds, *rotors), self.states, self.fit.posterior.activity)[0]

    def of_posterior(self, count: int, seed: int) -> list[Robot]:
        return [self._refitted(arm) for arm in self.fit.sample(count, seed)]

    def for_training(self, count: int, seed: int) -> list[Robot]:
        progress.report("drawing the samples", 0)
        posterior, scale_std = at_own_scale(self.fit.posterior)
        source = replace(self.fit, posterior=posterior) if scale_std else self.fit
        drawn = [self.held(self._refitted(arm)) for arm in source.sample(min(count, _MOST_DRAWS), seed)]
        exported = self.held(self.identified)
        scatter = scatter_of(self.fit, exported, scale_std, self.refit.losses if self.refit else ())
        rng = np.random.default_rng([seed, 1])
        progress.report("drawing the samples", 1)
        return [scattered(drawn[k % len(drawn)], exported, scatter, rng) for k in range(count)]

    def _refitted(self, sample: Robot) -> Robot:
        return self.refit.applied(without_unheld(sample, self.fit.posterior, self.states)) if self.refit else sample
