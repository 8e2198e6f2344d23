"""Whether a weighed load shows in its logs, and which torque constants it leaves open."""

from collections.abc import Iterator

import numpy as np

from sysid.diagnostics.stopping import fatal
from sysid.errors import Finding, Message
from sysid.estimation.posterior import Posterior
from sysid.wording import listed

_CLEAR = 4.0  # standard errors, beyond which a mass is not zero
_LEAST_SHARE = 0.5  # of the load's mass: few descriptions are so much lighter than their arm that it could weigh less
_ROUGH = 0.2  # a constant that may be further off than this is known no better than from a data sheet
_OTHER_UNIT = 100.0  # times the described torque: no description is this far off, but g for kg is


def check_load_shows(name: str, given: float, found: float, std: float) -> None:
    """Raise unless the loaded log `name` may carry the `given` mass.

    `found` and `std` are what the load weighs, in kg, if the arm weighs what its description says.
    """
    weighs = f"by the nominal masses' scale the difference is {found:z.2g} ± {2 * std:.2g} kg, and not {given:g}"
    if found < -_CLEAR * std:
        message = Message(
            name,
            f"the arm is lighter in this log than in the bare one: {weighs}. If the logs are swapped, give "
            "the one with the load to --loaded.",
        )
        raise fatal([Finding("lighter", (), message)])
    if found < _CLEAR * std and found + _CLEAR * std < _LEAST_SHARE * given:
        message = Message(
            name,
            f"the arm carries no more in this log than in the bare one: {weighs}. Check that it is the log "
            "with the load, and that its effort does not have the load taken out.",
        )
        raise fatal([Finding("no-load", (), message)])
    if given > _OTHER_UNIT * found > _OTHER_UNIT * _CLEAR * std:
        message = Message(name, f"the load is far lighter than was given: {weighs}. Give --load-mass in kg.")
        raise fatal([Finding("no-load", (), message)])


def open_constants(posterior: Posterior) -> Iterator[Finding]:
    """The constants that the load does not determine, or only roughly."""
    constants, robot = posterior.torque_constants, posterior.robot
    if constants is None:
        return
    estimates = posterior.constant_estimates.values()
    reaches = np.array([np.abs(own.interval()).max() / abs(own.value) - 1 for own in estimates])
    joints = [k for k, own in enumerate(estimates) if own.source == "prior" or reaches[k] > _ROUGH]
    if not joints:
        return
    names = tuple(robot.joint_names[k] for k in joints)
    if robot.size == 1:
        cause = "One joint cannot tell a load's mass from its distance. So the masses are in doubt too."
        remedy = "Give `torque_constant` under [drives] in a model file instead."
    elif len(joints) == robot.size:
        cause = "The logs cannot tell its mass from where it sits, or it is too light. So the masses are in doubt too."
        remedy = "Use a heavier load and a quicker motion of every joint."
        if robot.lengths is not None:
            remedy += " It helps most to give the links' lengths, as --known l1=0.4."
    else:
        cause = "A joint hardly feels a load on its axis, nor the weight of any if its axis is vertical."
        remedy = "Mount the load further from the axis, and move the joint faster."
    message = (
        f"The load of {constants.load_mass:g} kg does not determine the torque constant of {listed(names, 8)} to "
        f"within {_ROUGH:.0%}, which the intervals count. {cause} {remedy}"
    )
    yield Finding("constants", names, message)
