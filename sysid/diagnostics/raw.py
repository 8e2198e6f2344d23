"""What shows in a log as it was recorded: the wrong units, or no motion at all."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.encoding import missing_efforts, wrapped_efforts
from sysid.diagnostics.model_lines import with_model_file
from sysid.diagnostics.stopping import fatal, stop_at
from sysid.errors import Finding
from sysid.logs.locked import LEAST_TRAVEL
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.timeline import FEWEST

_PLACES, _RUN = 2000, 5  # how many runs of samples are looked at, and their length
_SLOWEST_STEP, _SLOWEST_CROSSING, _BRIEFEST = 0.09, 50.0, 1.5  # s
_FASTEST = 40.0  # rad/s
_TIME_UNITS = {"ms": (1e-3, "milliseconds"), "us": (1e-6, "microseconds"), "ns": (1e-9, "nanoseconds")}


class _Glance(NamedTuple):
    """In the log's own units. Arrays are (joints,)."""

    step: float
    travel: Array
    speed: Array  # that is seldom exceeded
    moved: Array  # of bool


def least_travel(robot: Robot) -> Array:
    """For each joint, in rad or m: less than this is what a joint that is held still may do."""
    return np.array([LEAST_TRAVEL[joint.kind] for joint in robot.joints])


def never_moved(name: str, robot: Robot, travel: Array) -> Finding:
    most = int(np.argmax(travel / least_travel(robot)))
    joint = robot.joints[most]
    message = (
        f"{name}: the arm never moved: the most is {travel[most]:.2g} {joint.position_unit}, at {joint.name}. "
        "Record it in motion (`sysid excite` designs one), or choose other columns with --position."
    )
    return Finding("still", robot.joint_names, message)


def screen_raw(robot: Robot, log: Log, ignore: Collection[str] = ()) -> tuple[Finding, ...]:
    """Refuse a log whose units or efforts are plainly wrong, or in which nothing moves. Call it before `prepare`.

    Returns the findings that were passed over because their kinds are in `ignore`.
    """
    glance = _glance(robot, log)
    if glance is None:
        return ()
    if missing := list(missing_efforts(robot, log)):
        raise fatal(missing)
    if not glance.moved.any():
        raise fatal([never_moved(log.name, robot, glance.travel)])
    positions = [*_angle_unit(log.name, robot, glance)] or [*_length_unit(log.name, robot, glance)]
    found = with_model_file(robot, [*_time_unit(log, glance), *positions, *wrapped_efforts(robot, log)])
    stop_at(found, ignore)
    return tuple(found)


def _glance(robot: Robot, log: Log) -> _Glance | None:
    """None for a log that `prepare` has more to say about."""
    if len(log.t) < FEWEST or log.q.shape[1] != robot.size:
        return None
    starts = np.linspace(0, len(log.t) - _RUN, min(_PLACES, len(log.t) // 2)).astype(int)
    runs = starts[:, None] + np.arange(_RUN)
    if np.mean(log.t[starts + 1] < log.t[starts]) > 0.3:  # as `prepare` will sort them
        runs = np.argsort(log.t, kind="stable")[runs]
    t, q = log.t[runs], log.q[runs]
    sound = (np.abs(q) < 1e12).all(axis=(1, 2)) & np.isfinite(t).all(axis=1)
    t, q = t[sound], q[sound]
    if np.sum(t[:, -1] > t[:, 0]) < FEWEST // 4:
        return None
    spans = t[:, -1] - t[:, 0]
    step = float(np.median(spans[spans > 0])) / (_RUN - 1)
    travel = np.ptp(np.sort(q, axis=1)[:, _RUN // 2], axis=0)
    speed = np.quantile(np.abs(np.sort(np.diff(q, axis=1), axis=1)[:, 1:-1].mean(axis=1)), 0.95, axis=0) / step
    noise = np.median(np.abs(np.diff(q, _RUN - 1, axis=1)[:, 0]), axis=0) / 5.6  # its standard deviation, if white
    return _Glance(step, travel, speed, travel > np.maximum(least_travel(robot), 6 * noise))


def _time_unit(log: Log, glance: _Glance) -> Iterator[Finding]:
    """Samples far apart, of a motion that is too slow to be one."""
    brisk = glance.moved & (glance.speed > 0)
    if glance.step < _SLOWEST_STEP or not brisk.any():
        return
    crossing, length = float(np.min(glance.travel[brisk] / glance.speed[brisk])), glance.step * len(log.t)
    option = next((key for key, (factor, _) in _TIME_UNITS.items() if glance.step * factor < _SLOWEST_STEP), "ns")
    factor, word = _TIME_UNITS[option]
    if crossing > _SLOWEST_CROSSING and length * factor > _BRIEFEST:
        message = (
            f"{log.name}: its time seems to be in {word}. As seconds, the samples are {glance.step:.3g} s apart and "
            f"the quickest joint needs {crossing:.0f} s to cross its travel; as {word}, it is {length * factor:.3g} s "
            f"at {1 / (glance.step * factor):.0f} Hz. Pass --time-unit {option}, or --sample-rate if it counts samples."
        )
        yield Finding("milliseconds", (), message)


def _angle_unit(name: str, robot: Robot, glance: _Glance) -> Iterator[Finding]:
    """Many turns where the limits allow less than one, or a wild spin. Subtler cases are left to the fit."""
    turning = glance.moved & [joint.kind == "revolute" for joint in robot.joints]
    allowed = np.array([joint.limits.upper - joint.limits.lower for joint in robot.joints])
    wide = turning & (glance.travel > 4 * np.pi)
    beyond = wide & (glance.travel > 3 * allowed) & ((allowed < 6.2) | (glance.speed > _FASTEST))
    spinning = glance.moved.sum() > 1 and wide.sum() == turning.sum() > 0 and glance.speed[wide].min() > _FASTEST
    if not beyond.any() and not spinning:
        return
    worst = int(np.argmax(np.where(beyond if beyond.any() else wide, glance.travel, 0)))
    evidence = f"where its limits allow {allowed[worst]:.3g}" if beyond.any() else f"at {glance.speed[worst]:.0f} rad/s"
    plausible = np.all(np.radians(glance.travel[wide]) < np.clip(1.2 * allowed[wide], 2.01 * np.pi, 8 * np.pi))
    message = (
        f"{name}: its angles {'seem to be in degrees' if plausible else 'are not joint angles in radians'}. As "
        f"radians, {robot.joint_names[worst]} travels {glance.travel[worst]:.0f} rad, "
        f"{evidence}. For degrees, pass --angle-unit deg. For motor angles or counts, give `gear` and `motor_side` "
        "under [drives] in a model file."
    )
    yield Finding("degrees", tuple(robot.joint_names[j] for j in np.flatnonzero(wide)), message)


def _length_unit(name: str, robot: Robot, glance: _Glance) -> Iterator[Finding]:
    for joint, travel in zip(robot.joints, glance.travel, strict=True):
        allowed = joint.limits.upper - joint.limits.lower
        if joint.kind == "prismatic" and travel > max(20 * allowed, 2.0):
            message = (
                f"{name}: the position of {joint.name} seems to be in millimetres. As metres, it travels "
                f"{travel:.0f} m, where its limits allow {allowed:.3g}. Put the unit in the column's name, as in "
                f"'{joint.name}_position [mm]'."
            )
            yield Finding("millimetres", (joint.name,), message)
