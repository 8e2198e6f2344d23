"""A joint's origin that is not where a spatial description puts it, as when a link is longer than drawn.

Each origin's offset along its link, and along each axis of its parent, gets a score test (Rao, 1948): its column
∂τ/∂offset is compared with the residual, less what the other unknowns can imitate. An offset moves all that lies beyond
the joint by a vector d, so that this accelerates by d̈ more, and its force F acts on the earlier joints from d further
out. With S for the moved bodies' first moment about a joint of axis z, that joint bears

    δτ = z·(S × d̈ + d × F)

where the last term is only for the earlier joints. The term in d² is a point mass on the parent, which ψ absorbs.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.excerpt_regression import ExcerptRegression, HypothesisFit
from sysid.diagnostics.extended_fit import extended, score_tests
from sysid.diagnostics.misalignment import angle_columns, free_angles
from sysid.dynamics.alignment import as_built
from sysid.errors import Finding, Message
from sysid.estimation.body_prior import arm_length
from sysid.robot.kinematics import poses
from sysid.robot.robot import Robot
from sysid.wording import listed

_TIME_STEP = 1e-3  # s, of the second difference that gives the bodies' accelerations
_CLEAR = 5.0  # standard errors: many, since each of some thirty offsets is tested
# Model discrepancy does not average out over the rows as noise does, and counts as this many independent errors of a
# joint. An offset is then clear only if its torque is as large as all of one joint's discrepancy.
_INDEPENDENT_ERRORS = _CLEAR**2
_MOST_OFFSETS = 4  # that are measured together
_LEAST = 0.05  # of the longest link: a smaller offset moves a load's mass by a few percent at the most
_ANY_ANGLE = 0.5  # rad: the prior of the zeros and the tilt, wide so that none passes for a length
_ANY_GAIN = 0.3  # and that of each torque's scale
_SAME = 0.98  # of the best score: an offset that explains this much cannot be told from the best
_FIRST_ORDER = 0.05  # of an offset: the error of a column that is linear in it, where several are off at once
_REFITS = 3  # the column rests on the fitted masses, which the offset changes in its turn


class OriginOffset(NamedTuple):
    """A way in which a body's origin may be off."""

    body: int
    direction: Array  # (3,), of unit length, in the parent's frame
    lengthwise: bool  # it is the direction of the origin itself


class _Measured(NamedTuple):
    offset: OriginOffset
    distance: float  # m
    std: float  # with the model discrepancy


def wrong_lengths(name: str, regression: ExcerptRegression, fit: HypothesisFit) -> Iterator[Finding]:
    """The origins that are clearly off. A planar model has none, since its lengths are unknowns of the fit."""
    robot = regression.robot
    offsets = list(_offsets(robot))
    if robot.lengths is not None or not offsets:
        return
    columns = _columns(regression, fit, offsets)
    if score_tests(regression, fit, columns).max() < _CLEAR:
        return
    nuisance = _nuisance_columns(regression, fit)

    # Wrong lengths are the likelier, so other offsets are tried only if those leave something to explain.
    lengthwise = np.array([offset.lengthwise for offset in offsets])
    groups, complete = _selected(regression, fit, nuisance, columns, lengthwise)
    if not complete:
        groups, _ = _selected(regression, fit, nuisance, columns, np.ones(len(offsets), bool))
    if not groups:
        return
    alike = [[offsets[k] for k in group if lengthwise[k]] or [offsets[group[0]]] for group in groups]
    measured = _measured(regression, fit, nuisance, [first for first, *_ in alike])
    for own, (_, *others) in zip(measured, alike, strict=True):
        if abs(own.distance) > max(_CLEAR * own.std, _LEAST * arm_length(robot)):
            yield _finding(name, robot, own, others)


def _selected(
    regression: ExcerptRegression, fit: HypothesisFit, nuisance: Array, columns: Array, allowed: Array
) -> tuple[list[list[int]], bool]:
    """Forward selection among the `allowed` columns, and whether it leaves no column at all with a clear score.

    Each choice is a group of columns that the log cannot tell apart.
    """
    groups: list[list[int]] = []
    while True:
        scores = score_tests(regression, fit, columns, nuisance, columns[:, [first for first, *_ in groups]])
        best = np.max(scores * allowed)
        if best < _CLEAR or len(groups) == _MOST_OFFSETS:
            return groups, bool(scores.max() < _CLEAR)
        groups.append(np.flatnonzero(scores * allowed >= _SAME * best).tolist())


def _columns(regression: ExcerptRegression, fit: HypothesisFit, offsets: list[OriginOffset]) -> Array:
    """(joints, offsets, rows), each for its prior standard deviation, which is the longest link's length."""
    robot = regression.robot
    part = fit.hypothesis.corrected(robot, regression.excerpt)
    arm = as_built(robot, regression.dynamics.angles)
    slopes = offset_columns(arm, part.states, regression.first_moments(fit), offsets)
    return arm_length(robot) * part.rows(slopes)


def _measured(
    regression: ExcerptRegression, fit: HypothesisFit, nuisance: Array, offsets: list[OriginOffset]
) -> list[_Measured]:
    for _ in range(_REFITS):
        columns = _columns(regression, fit, offsets)
        found = extended(regression, fit, nuisance, columns)
        fit = fit._replace(parameters=found.parameters)
    part = fit.hypothesis.corrected(regression.robot, regression.excerpt)
    beyond_noise = np.mean((1 - part.noise**2 / found.mean_squares).clip(0)[part.used])
    inflation = np.sqrt(1 + beyond_noise * columns.shape[-1] / _INDEPENDENT_ERRORS)
    prior, own = arm_length(regression.robot), slice(nuisance.shape[1], None)
    distances, stds = prior * found.mean[own], prior * inflation * found.stds[own]
    return [_Measured(*fields) for fields in zip(offsets, distances.tolist(), stds.tolist(), strict=True)]


def _finding(name: str, robot: Robot, measured: _Measured, alternatives: list[OriginOffset]) -> Finding:
    offset, distance, std = measured
    body = robot.bodies[offset.body]
    parent = robot.bodies[body.parent]
    reach = f"± {2 * np.hypot(std, _FIRST_ORDER * distance):.3f} m"
    if offset.lengthwise:
        nominal = np.linalg.norm(body.translation)
        evidence = (
            f"{parent.link} is not as long as described: from {parent.joint} to {body.joint}, the torque shows "
            f"{nominal + distance:.3f} {reach}, and the description has {nominal:.3f} m."
        )
    else:
        axis = int(np.argmax(offset.direction))
        nominal = body.translation[axis]
        evidence = (
            f"{body.joint} is not where it is described on {parent.link}: along that link's {'xyz'[axis]} axis, the "
            f"torque shows {nominal + distance:.3f} {reach}, and the description has {nominal:z.3f} m."
        )
    others = [robot.bodies[other.body] for other in alternatives]
    if others:
        links = listed(robot.bodies[other.parent].link for other in others)
        evidence += f" The {1000 * abs(distance):.0f} mm may as well be in {links}, which the log cannot tell from it."
    message = Message(
        name,
        f"{evidence} Measure the arm, and correct the joint's origin in the description. Until then, masses "
        "are off, and so is a load that `sysid payload` weighs.",
    )
    return Finding("length", tuple(robot.joint_names[own.coordinate] for own in (body, *others)), message)


def offset_columns(robot: Robot, states: Array, moments: Array, offsets: list[OriginOffset]) -> Array:
    """∂τ/∂offset, (joints, offsets, samples), for bodies with these masses and first moments, (bodies, 4)."""
    q, qd, qdd = states
    dt = _TIME_STEP
    before, now, after = (poses(robot, q + k * dt * qd + (k * dt) ** 2 / 2 * qdd) for k in (-1, 0, 1))
    rotations, positions = now
    rotation_accelerations, accelerations = ((before[k] - 2 * now[k] + after[k]) / dt**2 for k in (0, 1))

    # Each body with all that it carries: the mass, the first moment about the base's origin, and the force.
    chains = _chains(robot)
    carries = np.array([[body in chain for chain in chains] for body in range(len(chains))], float)
    own_masses, own_moments = moments[:, :1], moments[:, 1:, None]
    masses = carries @ own_masses
    first_moments = carries @ (own_masses * positions + (rotations @ own_moments)[..., 0])
    forces = carries @ (own_masses * (accelerations - robot.gravity) + (rotation_accelerations @ own_moments)[..., 0])

    axes = (rotations @ np.array([body.multiplier * body.axis for body in robot.bodies])[..., None])[..., 0]
    columns = np.zeros((robot.size, len(offsets), len(q)))
    for moved in sorted({offset.body for offset in offsets}):
        parent = robot.bodies[moved].parent
        by_acceleration, by_position = np.zeros((2, len(q), robot.size, 3))  # δτ = these · d̈ and d
        for index, body in enumerate(robot.bodies):
            is_earlier = index in chains[parent]
            if not is_earlier and moved not in chains[index]:
                continue
            load = moved if is_earlier else index
            if body.kind == "prismatic":
                by_acceleration[:, body.coordinate] += masses[load] * axes[:, index]
                continue
            about_joint = first_moments[:, load] - masses[load] * positions[:, index]
            by_acceleration[:, body.coordinate] += np.cross(axes[:, index], about_joint)
            if is_earlier:
                by_position[:, body.coordinate] += np.cross(forces[:, moved], axes[:, index])
        slopes = by_acceleration @ rotation_accelerations[:, parent] + by_position @ rotations[:, parent]
        for k, offset in enumerate(offsets):
            if offset.body == moved:
                columns[:, k] = (slopes @ offset.direction).T
    return columns


def _offsets(robot: Robot) -> Iterator[OriginOffset]:
    """Of every origin but those on the base, which no torque depends on."""
    for index, body in enumerate(robot.bodies):
        if body.parent < 0:
            continue
        if length := np.linalg.norm(body.translation):
            yield OriginOffset(index, body.translation / length, True)
        yield from (OriginOffset(index, axis, False) for axis in np.eye(3))


def _chains(robot: Robot) -> list[list[int]]:
    """For each body, those from the base to it."""
    chains: list[list[int]] = []
    for index, body in enumerate(robot.bodies):
        chains.append([*(chains[body.parent] if body.parent >= 0 else ()), index])
    return chains


def _nuisance_columns(regression: ExcerptRegression, fit: HypothesisFit) -> Array:
    """Of the zeros, the tilt and each torque's scale, which any arm has a little of, and of what a tilt uncovers."""
    robot = regression.robot
    part = fit.hypothesis.corrected(robot, regression.excerpt)
    angles = angle_columns(regression, fit, free_angles(robot, zeros=True, tilt=True))
    torque = part.rows((regression.dynamics.regressor(*part.states) @ fit.parameters).T[:, None])
    gains = torque * np.eye(robot.size)[:, :, None]
    added_gravity = as_built(robot, regression.dynamics.angles).gravity - robot.gravity
    _, hidden = regression.tilt_columns(part, added_gravity)
    return np.concatenate([_ANY_ANGLE * angles, _ANY_GAIN * gains, hidden], axis=1)
