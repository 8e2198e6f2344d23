"""The common scale of masses, gains and friction, in a servo fit that no torque and no known value has settled.

A motion shows only their ratios. The nearest consistent arm would shrink, since a lighter one strains the logs less.
And drawn from one normal distribution, an arm of a small scale would get the errors of a large one. So both are found
at the fit's own scale, and a drawn arm is then scaled as a whole.
"""

from dataclasses import replace

import numpy as np

from sysid.drives.drive import Drive, value_kinds
from sysid.drives.term import grows_with_torque
from sysid.estimation.posterior import Posterior
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot

_LEFT = 0.02  # of the scale's standard deviation, which keeps the covariance regular


def at_own_scale(posterior: Posterior) -> tuple[Posterior, float]:
    """Conditioned on the servos' mean gain, and that gain's standard deviation as a share of it."""
    model = posterior.model
    gains = np.array([False] * model.rigid + [own.law == "kp" for own in model.drives], float)
    with_gains = posterior.covariance @ gains
    variance = gains @ with_gains
    if not posterior.motion or posterior.motion.scale_known or variance <= 0:
        return posterior, 0.0
    covariance = posterior.covariance - (1 - _LEFT**2) * np.outer(with_gains, with_gains) / variance
    return replace(posterior, covariance=covariance), float(np.sqrt(variance) / (gains @ posterior.mean))


def scaled(arm: Robot, factor: float) -> Robot:
    """With every mass and every torque times the factor. It moves just the same."""
    kinds = value_kinds()

    def drive_of(drive: Drive) -> Drive:
        of_torque = (name for name in drive.stated if grows_with_torque(kinds[name].units))
        return drive.changed(**{name: factor * getattr(drive, name) for name in of_torque})

    bodies = tuple(replace(body, inertial=Inertial(factor * body.inertial.vector)) for body in arm.bodies)
    return replace(arm, bodies=bodies).with_drives(drive_of(joint.drive) for joint in arm.joints)
