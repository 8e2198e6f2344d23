"""What shows in a log as it was recorded: the wrong units, or no motion at all."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.encoding import missing_efforts, wrapped_efforts
from sysid.diagnostics.model_lines import with_model_file
from sysid.diagnostics.stopping import fatal, stop_at
from sysid.errors import Finding, Message, ModelKeys
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.condition import least_travel
from sysid.signals.timeline import FEWEST

_RUNS = 2000  # of samples, from all over the log, that are looked at
_RUN = 5  # samples in each: enough for a median that passes over a spike
_OUT_OF_ORDER = 0.3  # of the steps go back in time: the rows are shuffled, and no clock was merely reset
_WILD = 1e12  # a position beyond this is a logger's placeholder
_FOURTH_DIFFERENCE = 5.6  # the median size of white noise's, in standard deviations: 0.674·√70
_NOISE_RANGE = 6  # standard deviations that an encoder's noise spans
_SLOWEST_STEP = 0.09  # s: an arm is seldom logged at 10 Hz or less
_SLOWEST_CROSSING = 50.0  # s: nor moved so slowly that no joint crosses its travel in this
_BRIEFEST = 1.5  # s: in a unit that makes the log shorter, it would be of no use
_FASTEST = 40.0  # rad/s: no arm's joint turns so fast
_MANY_TURNS = 4 * np.pi  # rad
_UNDER_A_TURN = 6.2  # rad: wider limits are often placeholders
_FAR_PAST_LIMITS = 3  # times a revolute joint's range
_IN_DEGREES = (2.01 * np.pi, 8 * np.pi)  # rad: a travel that is always plausible, and one that never is
_PAST_LIMITS = 1.2  # times a joint's range: between those, a real joint may go this far
_IN_MILLIMETRES = 20  # times a prismatic joint's range, far from both 1 and 1000
_LONGEST_SLIDE = 2.0  # m: with less travel, it is the limits that are wrong
_TIME_UNITS = {"ms": (1e-3, "milliseconds"), "us": (1e-6, "microseconds"), "ns": (1e-9, "nanoseconds")}


class _Overview(NamedTuple):
    """In the log's own units. Arrays are (joints,)."""

    step: float
    travel: Array
    speed: Array  # that is seldom exceeded
    moved: Array  # of bool


def never_moved(name: str, robot: Robot, travel: Array) -> Finding:
    most = int(np.argmax(travel / least_travel(robot)))
    joint = robot.joints[most]
    message = Message(
        name,
        f"the arm never moved: the most is {travel[most]:.2g} {joint.position_unit}, at {joint.name}. "
        "Record it in motion (`sysid excite` designs one), or choose other columns with --position.",
    )
    return Finding("still", robot.joint_names, message)


def screen_raw(robot: Robot, log: Log, ignore: Collection[str] = ()) -> tuple[Finding, ...]:
    """Refuse a log whose units or efforts are plainly wrong, or in which nothing moves. Call it before `prepare`.

    Returns the findings that were passed over because their kinds are in `ignore`.
    """
    overview = _overview(robot, log)
    if overview is None:
        return ()
    if missing := list(missing_efforts(robot, log)):
        raise fatal(missing)
    if not overview.moved.any():
        raise fatal([never_moved(log.name, robot, overview.travel)])
    positions = [*_angle_unit(log.name, robot, overview)] or [*_length_unit(log.name, robot, overview)]
    found = with_model_file(robot, [*_time_unit(log, overview), *positions, *wrapped_efforts(robot, log)])
    stop_at(found, ignore)
    return tuple(found)


def _overview(robot: Robot, log: Log) -> _Overview | None:
    """None for a log that `prepare` has more to say about."""
    if len(log.t) < FEWEST or log.q.shape[1] != robot.size:
        return None
    starts = np.linspace(0, len(log.t) - _RUN, min(_RUNS, len(log.t) // 2)).astype(int)
    runs = starts[:, None] + np.arange(_RUN)
    if np.mean(log.t[starts + 1] < log.t[starts]) > _OUT_OF_ORDER:  # as `prepare` will sort them
        runs = np.argsort(log.t, kind="stable")[runs]
    t, q = log.t[runs], log.q[runs]
    sound = (np.abs(q) < _WILD).all(axis=(1, 2)) & np.isfinite(t).all(axis=1)
    t, q = t[sound], q[sound]
    spans = t[:, -1] - t[:, 0]
    if np.sum(spans > 0) < FEWEST // 4:
        return None

    step = float(np.median(spans[spans > 0])) / (_RUN - 1)
    travel = np.ptp(np.median(q, axis=1), axis=0)
    moves = np.sort(np.diff(q, axis=1), axis=1)[:, 1:-1].mean(axis=1)  # less each run's two extremes
    speed = np.quantile(np.abs(moves), 0.95, axis=0) / step
    noise = np.median(np.abs(np.diff(q, 4, axis=1)[:, 0]), axis=0) / _FOURTH_DIFFERENCE
    return _Overview(step, travel, speed, travel > np.maximum(least_travel(robot), _NOISE_RANGE * noise))


def _time_unit(log: Log, overview: _Overview) -> Iterator[Finding]:
    """Samples far apart, of a motion that is too slow to be one."""
    brisk = overview.moved & (overview.speed > 0)
    if overview.step < _SLOWEST_STEP or not brisk.any():
        return
    crossing = float(np.min(overview.travel[brisk] / overview.speed[brisk]))
    length = overview.step * len(log.t)
    option = next((key for key, (factor, _) in _TIME_UNITS.items() if overview.step * factor < _SLOWEST_STEP), "ns")
    factor, word = _TIME_UNITS[option]
    rate = 1 / (overview.step * factor)
    if crossing > _SLOWEST_CROSSING and length * factor > _BRIEFEST:
        message = Message(
            log.name,
            f"its time seems to be in {word}. As seconds, the samples are {overview.step:.3g} s apart and "
            f"the quickest joint needs {crossing:.0f} s to cross its travel; as {word}, it is {length * factor:.3g} s "
            f"at {rate:.0f} Hz. Pass --time-unit {option}, or --sample-rate if it counts samples.",
        )
        yield Finding("milliseconds", (), message)


def _angle_unit(name: str, robot: Robot, overview: _Overview) -> Iterator[Finding]:
    """Many turns where the limits allow less than one, or a wild spin. Subtler cases are left to the fit."""
    turning = overview.moved & [joint.kind == "revolute" for joint in robot.joints]
    allowed = np.array([joint.limits.upper - joint.limits.lower for joint in robot.joints])
    wide = turning & (overview.travel > _MANY_TURNS)
    fast = overview.speed > _FASTEST
    beyond = wide & (overview.travel > _FAR_PAST_LIMITS * allowed) & ((allowed < _UNDER_A_TURN) | fast)
    all_spin = overview.moved.sum() > 1 and turning.any() and (wide & fast)[turning].all()
    if beyond.any():
        worst = int(np.argmax(overview.travel * beyond))
        evidence = f"where its limits allow {allowed[worst]:.3g}"
    elif all_spin:
        worst = int(np.argmax(overview.travel * wide))
        evidence = f"at {overview.speed[worst]:.0f} rad/s"
    else:
        return
    plausible = np.all(np.radians(overview.travel[wide]) < np.clip(_PAST_LIMITS * allowed[wide], *_IN_DEGREES))
    message = Message(
        name,
        f"its angles {'seem to be in degrees' if plausible else 'are not joint angles in radians'}. As "
        f"radians, {robot.joint_names[worst]} travels {overview.travel[worst]:.0f} rad, "
        f"{evidence}. For degrees, pass --angle-unit deg. For motor angles or counts, give `gear` and `motor_side` "
        "under [drives] in a model file.",
        ModelKeys.DRIVES,
    )
    yield Finding("degrees", tuple(robot.joint_names[j] for j in np.flatnonzero(wide)), message)


def _length_unit(name: str, robot: Robot, overview: _Overview) -> Iterator[Finding]:
    for joint, travel in zip(robot.joints, overview.travel, strict=True):
        allowed = joint.limits.upper - joint.limits.lower
        if joint.kind == "prismatic" and travel > max(_IN_MILLIMETRES * allowed, _LONGEST_SLIDE):
            message = Message(
                name,
                f"the position of {joint.name} seems to be in millimetres. As metres, it travels "
                f"{travel:.0f} m, where its limits allow {allowed:.3g}. Put the unit in the column's name, as in "
                f"'{joint.name}_position [mm]'.",
            )
            yield Finding("millimetres", (joint.name,), message)
