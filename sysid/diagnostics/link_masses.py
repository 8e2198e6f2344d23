"""Links that come out far from their nominal mass, and a given rotor that no consistent link can make up for."""

from collections.abc import Sequence

import numpy as np

from sysid.arrays import Array
from sysid.consistency.coordinates import ArmCoordinates
from sysid.consistency.given import Given
from sysid.consistency.interior_point import linearised
from sysid.consistency.link_values import TOTAL
from sysid.consistency.misfit import likelihood_of
from sysid.consistency.nominal_prior import nominal_prior
from sysid.consistency.rotor_release import given_hidden_rotors
from sysid.diagnostics.model_lines import is_built_in
from sysid.errors import Finding, SysidError
from sysid.estimation.body_prior import reference_bodies
from sysid.estimation.posterior import Posterior
from sysid.logs.effort import Caveat
from sysid.regression.factors import r_factor
from sysid.robot.robot import Robot
from sysid.wording import listed

_FAR = 2.0  # a factor on a mass: CAD without its cables and covers is off by less
# The first-order mass that is worth the whole solution. On simulated and real arms, no link ended `_FAR` from its
# nominal mass unless one passed this or became inconsistent.
_SUSPECT = 1.5
_COMMON = 1.25  # a factor: if no link moves the other way, and most move by this much, the whole arm is off
_NAMED = 3  # links in a message
# The kinds of finding that leave the links' masses meaningful. Any other is to be mended first.
_HARMLESS = ("clipped", "dead", "excitation", "lag", "one-way", "still")


def mass_findings(posterior: Posterior, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """At most one, beyond `findings`. The consistent arm is solved for only if a first-order screen calls for it."""
    robot, given = posterior.robot, Given.of(posterior.robot, posterior.settings)
    is_of_current = any(Caveat.CURRENT in log.caveats for log in posterior.logs)
    lacks_scale = is_of_current or (posterior.motion and not posterior.motion.saw_torque)
    if lacks_scale or any(finding.kind not in _HARMLESS for finding in findings):
        return ()
    judged = _described_links(robot) & [f"m{number}" not in given.ranges for number in range(1, len(robot.bodies) + 1)]
    shows_misfit = robot.lengths is not None or bool(given)  # as the verdict of such a fit does
    has_given_rotor = not shows_misfit and bool(given_hidden_rotors(posterior))
    if not (judged.any() or has_given_rotor) or not (given or _is_suspect(posterior, judged)):
        return ()

    from sysid.consistency.advice import contradicted_rotors
    from sysid.consistency.physical import consistent_arm

    try:
        physical = consistent_arm(posterior)
    except SysidError:  # the known values contradict each other, which is said wherever the links are shown
        return ()
    if physical.cost.large and shows_misfit:
        return ()
    if physical.cost.large and (cause := contradicted_rotors(posterior, given)):
        return (cause,)
    ratios = np.ones(len(robot.bodies))
    ratios[judged] = _masses(physical.arm)[judged] / _masses(robot)[judged]
    far = [int(k) for k in np.argsort(-np.abs(np.log(ratios))) if _is_beyond(ratios[k], _FAR)]
    if not far:
        return ()
    joints = tuple(dict.fromkeys(robot.joint_names[robot.bodies[k].coordinate] for k in sorted(far)))
    return (Finding("mass", joints, _message(posterior, physical.arm, ratios, far)),)


def _described_links(robot: Robot) -> Array:
    """Which links have a mass that someone meant, (bodies,) of bool.

    A built-in model gives only an arm's shape. So does a planar link that was left a uniform rod.
    """
    if is_built_in(robot):
        return np.zeros(len(robot.bodies), bool)
    masses = _masses(robot)
    has_mass = masses == [reference.mass for reference in reference_bodies(robot)]
    if robot.lengths is None:
        return has_mass
    lengths = np.array(robot.lengths)
    centres = [body.inertial.centre[0] for body in robot.bodies]
    inertias = [body.inertial.inertia[2, 2] for body in robot.bodies]
    is_rod = np.isclose(centres, lengths / 2) & np.isclose(inertias, masses * lengths**2 / 12)
    return has_mass & ~is_rod


def _is_suspect(posterior: Posterior, judged: Array) -> bool:
    """Whether one Gauss–Newton step from the nominal arm moves a `judged` mass far, or makes a link inconsistent."""
    coordinates = ArmCoordinates(posterior)
    links, likelihood = coordinates.links, likelihood_of(posterior)
    prior = nominal_prior(posterior, coordinates, {}, {})
    start = coordinates.start(prior.nominal)
    prior_root = prior.covariance_root(start)
    parameters, jacobian = linearised(coordinates.parameters, start)

    residual = likelihood.target - likelihood.factor @ parameters
    logs = np.column_stack([likelihood.factor @ jacobian @ prior_root, residual])
    table = r_factor(logs, np.eye(len(start), len(start) + 1))[: len(start)]
    step = prior_root @ np.linalg.solve(table[:, :-1], table[:, -1])

    masses = (start + step)[: links.size : links.per_link]
    if _is_beyond(masses[judged] / _masses(posterior.robot)[judged], _SUSPECT).any():
        return True
    return any(divergence.shrinkage(prior.thick_nominal, step) > 1 for divergence in prior.for_uncertainty)


def _message(posterior: Posterior, arm: Robot, ratios: Array, far: list[int]) -> str:
    """`far` are the links to speak of, the furthest first."""
    robot = posterior.robot
    found, nominal = _masses(arm), _masses(robot)
    each = [f"{robot.bodies[k].link} comes out at {found[k]:.3g} kg for {nominal[k]:.3g}" for k in far]
    held = ",".join(f"m{k + 1}={nominal[k]:.4g}" for k in sorted(far))
    return (
        f"Far from the nominal masses: {listed(each, _NAMED)}. {_likely_cause(posterior, ratios, far[0])} "
        f"If the description is right, hold it with --known {held}; if you can weigh the arm, give --known {TOTAL}=…"
    )


def _likely_cause(posterior: Posterior, ratios: Array, furthest: int) -> str:
    is_heavier = ratios[furthest] > 1
    if is_heavier and (given := given_hidden_rotors(posterior)):
        names = listed(rotor.name for rotor in given)
        return f"More rotor inertia than was given would do that: leave {names} to the fit."
    left_in_links = [rotor for rotor in posterior.hidden_rotors if rotor not in posterior.model.drives]
    if is_heavier and left_in_links:
        return f"A geared motor would do that: give its `gear` in a model file, or --known {left_in_links[0].name}=…"
    toward = ratios if is_heavier else 1 / ratios
    if len(ratios) > 1 and toward.min() > 1 / _COMMON and np.median(toward) > _COMMON**2:
        return "Most links are off alike, so check the torque's scale (`torque_constant`, `gear`)."
    if is_heavier:
        return "A tool or load that the description lacks would do that, even at a later link: add it there."
    return "A part that the description has and the arm lacks would do that, as would a counterbalance."


def _masses(robot: Robot) -> Array:
    return np.array([body.inertial.mass for body in robot.bodies])


def _is_beyond(ratios: Array, factor: float) -> Array:
    return (ratios > factor) | (ratios < 1 / factor)
