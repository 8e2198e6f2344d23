"""Design the motion to record."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sysid import progress
from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.excitation.clearances import clearances_from
from sysid.excitation.gaps import gauge_of
from sysid.excitation.goals import Goal, arm_goal, payload_goal
from sysid.excitation.knowledge import Knowledge, knowledge_of
from sysid.excitation.limits import Envelope, PerJoint, envelope_of
from sysid.excitation.safety import Inspector, Torque
from sysid.excitation.scene import APART, Scene, scene_of
from sysid.excitation.search import TASK, Candidate, Search, refusal
from sysid.excitation.shapes import LISTED, Shape
from sysid.excitation.spline import Spline
from sysid.excitation.start import start_pose
from sysid.identification.fit import Fit
from sysid.logs.motion import Motion
from sysid.robot.inertial import Inertial
from sysid.robot.mount import Mount, link_end, mount_of
from sysid.robot.robot import Robot
from sysid.wording import listed

SHORTEST, LONGEST = 1.0, 3600.0  # s
SLOWEST, MOST_VALUES = 10.0, 5_000_000  # Hz; samples times joints
CRAMPED = 0.1  # of a joint's travel
HEMMED, POSES = 0.5, 200  # the share of random poses that guessed shapes may rule out unremarked, and how many
CHECK_RATE = 500.0  # Hz: a motion that is written more coarsely is checked between its samples too


class Forecast(NamedTuple):
    """The recording should give a 95% interval of ± `after`. For a torque, that is its RMS over the workspace."""

    name: str
    unit: str
    value: float  # the best guess; NaN for a torque or a payload
    before: float  # as the earlier fit leaves it; infinite without one
    after: float
    determined: bool  # if not, the interval leaves out what the description must supply
    wanted: bool  # whether the motion was designed for it


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    motion: Motion
    envelope: Envelope
    values: Array  # (5, samples, joints): each of `limits.QUANTITIES`
    scene: Scene
    gap: tuple[float, str]  # the narrowest, in m, and between what; infinite if nothing comes near
    goal: str
    gain: float  # how many times less variance than the random motion that the search started from
    noise: Array  # (joints,): of one torque sample, which the forecasts assume
    forecasts: tuple[Forecast, ...]
    notes: tuple[str, ...]  # on collisions: which shapes were used, and what was exempt
    notices: tuple[str, ...]  # on what had to be assumed
    slow: float = 1.0  # how many times its time was stretched. The gain and the forecasts are for full speed.

    def __repr__(self) -> str:
        return f"Design({self.envelope.robot.name!r}, {self.motion.t[-1]:g} s, for {self.goal})"


def design(
    robot: Robot,
    *,
    duration: float = 20.0,
    rate: float = 1000.0,
    seed: int = 0,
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
    """
    t = _sample_times(duration, rate, robot.size)
    played = _slowed_times(t, slow, rate, robot.size)
    _check_choices(seed, parameters, payload, link, iterations)
    mount = None if payload is None else mount_of(robot, link)
    limits = {"speed": max_speed, "acceleration": max_acceleration, "jerk": max_jerk, "torque": max_torque}
    envelope = envelope_of(robot, lower=lower, upper=upper, margin=margin, **limits)
    # One thread is faster on matrices this small, and sums in the same order on any number of cores.
    with threadpool_limits(1), gauge_of(robot) as gauge:
        known = knowledge_of(envelope, rate, prior, noise)
        goal = arm_goal(known, parameters) if mount is None else payload_goal(known, mount)
        torque = _loaded(known, mount, payload) if mount and payload else Torque(known.model, known.weights)
        scene = scene_of(envelope, gauge, floor, boxes)
        pose = start_pose(envelope, torque, scene, gauge, start)
        inspector = Inspector(envelope, torque, clearances_from(scene, gauge, pose, envelope.allowed[0]), gauge)
        search = Search(Spline.suiting(envelope, pose, t[-1]), goal, inspector, t[-1])
        candidates = search.run(seed, iterations)
        best = _verified(search, candidates, t)
        states = search.spline.states(best.offsets, t)[:3]
        gap = inspector.least_gap(states[0, t <= search.spline.period])
        if slow > 1:
            states = _slowed_states(search, best, played, played[-1] / t[-1])
        hemmed = tuple(_hemmed_in(scene, inspector))
    progress.report(TASK, 1)
    return Design(
        motion=Motion(played, *states),
        envelope=envelope,
        values=inspector.values(played, states),
        scene=scene,
        gap=gap,
        goal=goal.title,
        gain=math.exp(candidates[0].cost - best.cost),
        noise=known.density * math.sqrt(rate),
        forecasts=_forecasts(goal, search.information(best.offsets), prior is not None and payload is None),
        notes=(*scene.notes, *inspector.clearances.notes),
        notices=(*envelope.notices, *_notices(known, mount), *_cramped(envelope, states[0]), *hemmed),
        slow=slow,
    )


def _sample_times(duration: float, rate: float, joints: int) -> Array:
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


def _slowed_times(t: Array, slow: float, rate: float, joints: int) -> Array:
    most = min(LONGEST, MOST_VALUES / rate / joints) / t[-1]
    if slow != 1 and not 1 < slow <= most:
        raise SysidError(
            f"--slow is how many times as long the motion takes. At this --duration and --rate it may be from 1 to "
            f"{max(1, math.floor(10 * most) / 10):g}, and not {slow:g}."
        )
    return np.arange(round((len(t) - 1) * slow) + 1) / rate


def _slowed_states(search: Search, best: Candidate, t: Array, factor: float) -> Array:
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


def _loaded(known: Knowledge, mount: Mount, mass: float) -> Torque:
    """With a point mass at a tool frame, or else at the link's end."""
    model = known.model
    place = np.zeros(3) if mount.translation.any() else link_end(model.robot, mount.body)
    load = mount.effect(model.dynamics.combination()) @ Inertial.about_centre(mass, place, np.zeros((3, 3))).vector
    return Torque(model, known.weights + np.pad(load, (0, len(model.terms))))


def _verified(search: Search, candidates: list[Candidate], t: Array) -> Candidate:
    """The best that passes at every sample that will be written, and between them at `CHECK_RATE`."""
    spline = search.spline
    between = spline.times(min(math.ceil(CHECK_RATE * spline.period / spline.spans), 1000))
    passed: list[Candidate] = []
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


def _notices(known: Knowledge, mount: Mount | None) -> Iterator[str]:
    if known.fit:
        yield from (f"The earlier fit has a finding. {finding.message}" for finding in known.fit.findings)
    elif mount:
        yield "With no --prior, the forecast is for recording this motion twice: once bare, and once loaded."
    if mount:
        yield f"The load is taken to be on {mount.link}. Its shape is not kept clear."


def _hemmed_in(scene: Scene, inspector: Inspector) -> Iterator[str]:
    """A guessed capsule that is too fat costs information, and only the user can tell whether it is."""
    clearances = inspector.clearances
    own = ((k, a, b) for k, (a, b) in enumerate(clearances.pairs) if b not in scene.obstacles and isinstance(b, Shape))
    guessed = [k for k, link, other in own if link.guessed or other.guessed]
    if not guessed:
        return
    pairs, required = [clearances.pairs[k] for k in guessed], clearances.required[1, guessed]
    blocked = inspector.gauge.gaps(pairs, inspector.envelope.states(POSES)[0], APART) < required
    if (share := blocked.any(axis=1).mean()) > HEMMED:
        worst = " with ".join(shape.name for shape in pairs[blocked.sum(axis=0).argmax()])
        yield (
            f"Guessed capsules rule out {share:.0%} of the poses, most of all {worst}, so the motion tells less than "
            "it might. If the real arm has more room, give those links <collision> shapes in a URDF."
        )


def _cramped(envelope: Envelope, q: Array) -> Iterator[str]:
    shares = np.ptp(q, axis=0) / (2 * envelope.reach[0])
    if (shares < CRAMPED).any():
        names = listed((envelope.robot.joint_names[k] for k in np.flatnonzero(shares < CRAMPED)), LISTED)
        yield (
            f"The motion covers less than {CRAMPED:.0%} of the travel of {names}, so a fit will say little about other "
            "poses. A longer --duration, wider limits or a --start with more room would help."
        )
