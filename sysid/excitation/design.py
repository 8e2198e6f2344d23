"""Design the motion to record."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from sysid import progress
from sysid.arrays import Array
from sysid.dynamics.model import blocks
from sysid.errors import SysidError
from sysid.estimation.posterior import has_servos
from sysid.excitation.clearances import clearances_from
from sysid.excitation.constraints import Constraints, constraints_of
from sysid.excitation.design_notices import on_assumptions, on_capsules, on_travel, shortfalls
from sysid.excitation.designed_motion import Design, Forecast
from sysid.excitation.gaps import gap_meter
from sysid.excitation.goals import Goal, goals_of
from sysid.excitation.held import set_up
from sysid.excitation.limits import PerJoint, check_margin, envelope_of
from sysid.excitation.loads import WholeArm
from sysid.excitation.optimiser import TASK, Search, TriedMotion, refusal
from sysid.excitation.prior_information import PriorInformation, prior_information_of
from sysid.excitation.safety import Inspector, Torque
from sysid.excitation.scene import scene_of
from sysid.excitation.spline import Spline
from sysid.excitation.start_pose import start_pose
from sysid.identification.fit import Fit
from sysid.robot.inertial import Inertial
from sysid.robot.mount import Mount, link_end, mount_of
from sysid.robot.robot import Robot
from sysid.wording import listed

SHORTEST, LONGEST = 1.0, 3600.0  # s
SLOWEST, MOST_VALUES = 10.0, 5_000_000  # Hz; samples times joints
CHECK_RATE = 500.0  # Hz: a motion that is written more coarsely is checked between its samples too


def design_motion(
    robot: Robot,
    *,
    duration: float = 20.0,
    rate: float = 1000.0,
    seed: int = 0,
    joints: Sequence[str] | None = None,
    lower: PerJoint = None,
    upper: PerJoint = None,
    max_speed: PerJoint = None,
    max_acceleration: PerJoint = None,
    max_jerk: PerJoint = None,
    max_torque: PerJoint = None,
    margin: float = 0.05,
    start: PerJoint = None,
    floor: float | None = None,
    boxes: Sequence[Sequence[float]] = (),
    parameters: Sequence[str] = (),
    payload: float | None = None,
    link: str | None = None,
    prior: Fit | None = None,
    noise: PerJoint = None,
    iterations: int = 600,
    slow: float = 1.0,
) -> Design:
    """A safe motion from rest to rest that tells the most about the torque, the `parameters`, or a payload.

    Units are SI. `floor` is a height and each box two opposite corners, in the base frame. `payload` is the most that
    the load may weigh, and `link` carries it, as in `identify_payload`. `noise` is the standard deviation of a torque
    sample; a `prior` brings its own. `slow` gives the same path, taking that many times as long, for a first trial.
    `joints` are those that move: by default the prior's, or else all but a gripper's. `start` may name the others too.
    """
    if not isinstance(robot, Robot):
        raise SysidError("A motion is designed for a robot. Give what load_robot returns, and any fit as prior=fit.")
    if prior is not None and not isinstance(prior, Fit):
        raise SysidError("prior must be a fit. Give what identify or load_fit returns.")
    if prior is not None and has_servos(prior.posterior):
        raise SysidError("The earlier fit is of position servos, which take commands. Give it to design_commands.")
    check_margin(margin)
    robot, start, setup_notices = set_up(robot, joints, start, prior.robot if prior else None, margin)
    check_driven(robot, prior)
    t = design_times(duration, rate, robot.size)
    played = slowed_times(t, slow, rate, robot.size)
    _check_choices(seed, parameters, payload, link, iterations)
    mount = None if payload is None else mount_of(robot, link)
    limits = {"speed": max_speed, "acceleration": max_acceleration, "jerk": max_jerk, "torque": max_torque}
    envelope = envelope_of(robot, lower=lower, upper=upper, margin=margin, **limits)
    # One thread is faster on matrices this small, and sums in the same order on any number of cores.
    with threadpool_limits(1), gap_meter(robot) as gauge:
        known = prior_information_of(envelope, rate, prior, noise)
        goal, forecast = goals_of(known, parameters, mount)
        torque = _loaded(known, mount, payload) if mount and payload else Torque(known.model, known.parameters)
        constraints = constraints_of(envelope, _whole_arm(robot, prior, mount, payload, link), torque.holding)
        scene = scene_of(envelope, gauge, floor, boxes)
        pose = start_pose(envelope, torque, constraints, scene, gauge, start)
        clearances = clearances_from(scene, gauge, pose, envelope.allowed[0])
        inspector = Inspector(envelope, torque, clearances, gauge, constraints)
        search = Search(Spline.suiting(envelope, pose, t[-1]), goal, inspector, t[-1])
        candidates = search.run(seed, iterations)
        best = _verified(search, candidates, t)
        states = search.spline.states(best.offsets, t)[:3]
        gap = inspector.least_gap(states[0, t <= search.spline.period])
        if slow > 1:
            states = _slowed_states(search, best, played, played[-1] / t[-1])
        forecasting = replace(search, goal=forecast)
        at_first, information = (forecasting.information(motion.offsets) for motion in (candidates[0], best))
        hemmed = tuple(on_capsules(scene, inspector))
    progress.report(TASK, 1)
    values = inspector.values(played, states)
    notices = (
        *setup_notices,
        *envelope.notices,
        *on_assumptions(known, mount),
        *on_travel(envelope, states[0]),
        *hemmed,
    )
    return Design(
        t=played,
        q=states[0],
        qd=states[1],
        qdd=states[2],
        envelope=envelope,
        values=values,
        scene=scene,
        gap=gap,
        goal=goal.title,
        gain=math.exp(forecast.cost(at_first) - forecast.cost(information)),
        noise=known.density * math.sqrt(rate),
        forecasts=_forecasts(forecast, information, prior is not None and payload is None),
        notes=(*scene.notes, *inspector.clearances.notes),
        notices=notices,
        further_limits=_further_limits(constraints, states, values[4]),
        shortfalls=tuple(shortfalls(robot, constraints)),
        slow=slow,
        inspector=inspector,
    )


def check_driven(robot: Robot, prior: Fit | None) -> None:
    joints = (*robot.joints, *(prior.robot.joints if prior else ()))
    if passive := dict.fromkeys(joint.name for joint in joints if joint.passive):
        raise SysidError(
            f"No motor drives {listed(passive, 4)}, so no motion can be kept safe. Record a swing instead."
        )


def design_times(duration: float, rate: float, joints: int) -> Array:
    if not SHORTEST <= duration <= LONGEST:
        raise SysidError(f"--duration must be from {SHORTEST:g} to {LONGEST:g} seconds, and not {duration:g}.")
    if not rate >= SLOWEST:
        raise SysidError(f"--rate is the controller's, in Hz. It must be at least {SLOWEST:g}, and not {rate:g}.")
    if duration * rate * joints > MOST_VALUES:
        raise SysidError(
            f"{duration:g} s at {rate:g} Hz is too many samples: the most for {joints} joints is "
            f"{MOST_VALUES // joints:,}. Design a shorter motion, and play it several times."
        )
    return np.arange(round(duration * rate) + 1) / rate


def slowed_times(t: Array, slow: float, rate: float, joints: int) -> Array:
    most = min(LONGEST, MOST_VALUES / rate / joints) / t[-1]
    if slow != 1 and not 1 < slow <= most:
        raise SysidError(
            f"--slow is how many times as long the motion takes. At this --duration and --rate it may be from 1 to "
            f"{max(1, math.floor(10 * most) / 10):g}, and not {slow:g}."
        )
    return np.arange(round((len(t) - 1) * slow) + 1) / rate


def _slowed_states(search: Search, best: TriedMotion, t: Array, factor: float) -> Array:
    """Checked again, since a joint may be too weak to hold a pose that it can swing through."""
    states = search.spline.states(best.offsets, t / factor)[:3] / factor ** np.arange(3)[:, None, None]
    if breach := search.inspector.breach(t, states):
        raise SysidError(
            f"This motion cannot be played {factor:g} times slower: {breach.message}. "
            "Narrow it with --lower and --upper, or try another --seed."
        )
    return states


def _check_choices(
    seed: int, parameters: Sequence[str], payload: float | None, link: str | None, iterations: int
) -> None:
    if seed < 0 or iterations < 0:
        raise SysidError("--seed and --iterations must be whole numbers, zero or more.")
    if isinstance(parameters, str):
        raise SysidError(f"parameters must be a list of names, such as [{parameters!r}].")
    if payload is not None and not 0 <= payload < 1e6:
        raise SysidError(f"--payload is the most that the load may weigh, in kg, and not {payload:g}.")
    if payload is None and link is not None:
        raise SysidError("--link says what carries a --payload. Add --payload KG, or leave the link out.")
    if payload is not None and parameters:
        raise SysidError("A motion is designed for --parameters or for a --payload. Give one of the two.")


def _payload(robot: Robot, mount: Mount, mass: float) -> Inertial:
    """A point mass at a tool frame, or else at the link's end, in the link's frame."""
    place = np.zeros(3) if mount.translation.any() else link_end(robot, mount.body)
    return Inertial.about_centre(mass, place, np.zeros((3, 3)))


def _loaded(known: PriorInformation, mount: Mount, mass: float) -> Torque:
    model = known.model
    load = mount.effect(model.dynamics.combination()) @ _payload(model.robot, mount, mass).vector
    return Torque(model, known.parameters + np.pad(load, (0, len(model.drives))))


def _whole_arm(robot: Robot, prior: Fit | None, mount: Mount | None, mass: float | None, link: str | None) -> WholeArm:
    """With its held joints, an earlier fit's masses, and the payload."""
    if prior is not None and (robot.locked or len(robot.bodies) > robot.size):
        pairs = zip(robot.bodies, prior.arm.bodies, strict=True)
        robot = replace(robot, bodies=tuple(replace(body, inertial=fitted.inertial) for body, fitted in pairs))
    arm = WholeArm.around(robot)
    if mount is None or not mass:
        return arm
    whole_mount = mount_of(arm.robot, mount.link)
    with suppress(SysidError):  # the whole arm has several ends
        whole_mount = mount_of(arm.robot, link)  # by default at its end, so that a held wrist carries the load too
    load = _payload(arm.robot, whole_mount, mass).moved(whole_mount.rotation, whole_mount.translation)
    return arm.carrying(arm.robot.bodies[whole_mount.body].link, load)


def _further_limits(constraints: Constraints, states: Array, torque: Array) -> dict[str, dict[str, float]]:
    peaks = [constraints.shares(states[:, block], torque[block]).max(axis=0) for block in blocks(len(torque))]
    used: dict[str, dict[str, float]] = {}
    for row, share in zip(constraints.rows, np.max(peaks, axis=0), strict=True):
        own = used.setdefault(row.joint, {})
        own[row.limit] = max(own.get(row.limit, 0.0), float(share))
    return used


def _verified(search: Search, candidates: list[TriedMotion], t: Array) -> TriedMotion:
    """The best that passes at every sample that will be written, and between them at `CHECK_RATE`."""
    spline = search.spline
    between = spline.times(min(math.ceil(CHECK_RATE * spline.period / spline.spans), 1000))
    passed: list[TriedMotion] = []
    for candidate in sorted(candidates, key=lambda candidate: candidate.cost):
        if passed and min(other.cost for other in passed) <= candidate.cost:
            break
        scale, breach = search.shrinkage(candidate.offsets, between, t)
        if scale:
            passed.append(search.scored(scale * candidate.offsets))
    if not passed:
        raise refusal(breach)
    return min(passed, key=lambda candidate: candidate.cost)


def _forecasts(goal: Goal, information: Array, compare: bool) -> tuple[Forecast, ...]:
    before, after = goal.covariance(0 * information), goal.covariance(information)

    def reach(form: Array, covariance: Array) -> float:
        return 1.96 * math.sqrt(max(np.sum(form * covariance), 0))

    return tuple(
        Forecast(name, unit, float(value), reach(form, before) if compare else math.inf, reach(form, after), *flags)
        for name, unit, form, value, *flags in goal.shown
    )
