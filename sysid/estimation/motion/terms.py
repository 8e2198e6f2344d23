"""The drive terms that a fit to motion tries."""

import math
from collections.abc import Iterator, Sequence

from sysid.drives.drive import DriveParameter, parameters_of
from sysid.drives.servo import SERVO_TERMS
from sysid.drives.table import EVERY_TERM
from sysid.drives.term import DriveTerm
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.candidates import Candidate, candidates_of
from sysid.estimation.motion.outrunning import servos_were_outrun
from sysid.estimation.motion.parameterisation import is_limit
from sysid.estimation.motion.recording import Recording
from sysid.estimation.records import Settings


def candidates_for(
    dynamics: Dynamics, settings: Settings, recordings: Sequence[Recording], earlier: Sequence[DriveParameter] = ()
) -> tuple[list[Candidate], dict[str, float]]:
    """Each with one shape, and the values that are not to be estimated. The terms of an `earlier` fit stay."""
    servos, limits_show = recordings[0].inputs.held, servos_were_outrun(dynamics.robot, recordings)
    of_torque = candidates_of(dynamics, settings)
    fixed = dict(of_torque.fixed)
    had = {(own.law, own.motor): own.shape for own in earlier}
    found = []
    for candidate in [*of_torque.terms, *_servo_candidates(settings, servos)]:
        term, motor = candidate.term, candidate.motor
        shape = had.get((term.name, motor), dynamics.robot.joints[motor].drive.shape(term))
        parameters = parameters_of(term, motor, shape)
        known = {own.name: value for own in parameters if isinstance(value := settings.known.get(own.name), float)}
        kept, reason = candidate.kept, candidate.reason
        if known:
            kept, reason, fixed = True, "given", fixed | known
        elif servos[motor] and term.inertial and _choice(settings, term, motor) is not False:
            # A servo's rotor dwarfs its link, so the link's prior tells the two apart well enough.
            kept, reason = True, "always"
            fixed.pop(parameters[0].name, None)
        elif kept is None and (term.name, motor) in had:
            kept, reason = True, "always"
        if kept is None and is_limit(parameters[0]) and not limits_show:
            continue
        if kept or _worth_trying(term, servos[motor]):
            found.append(Candidate((parameters,), kept, reason))
    order = list(EVERY_TERM)
    return sorted(found, key=lambda candidate: (candidate.motor, order.index(candidate.term.name))), fixed


def _servo_candidates(settings: Settings, servos: Sequence[bool]) -> Iterator[Candidate]:
    for motor in (motor for motor, servo in enumerate(servos) if servo):
        for term in SERVO_TERMS.values():
            options, chosen = (parameters_of(term, motor),), _choice(settings, term, motor)
            if chosen is not None:
                yield Candidate(options, chosen, "given")
            elif term.threshold == -math.inf:
                yield Candidate(options, True, "always")
            else:
                yield Candidate(options, None, "evidence")


def _choice(settings: Settings, term: DriveTerm, motor: int) -> bool | None:
    return settings.terms.get(f"{term.name}{motor + 1}", settings.terms.get(term.name))


def _worth_trying(term: DriveTerm, servo: bool) -> bool:
    """The others show in a torque, but hardly in a position. They are there if they are asked for.

    At a servo, the command's offset stands for the torque's.
    """
    if term.has_memory or term.channels or term.relative or len(term.coefficients) > 1:
        return False
    return not (servo and term.name == "offset")
