"""What shows in a log's signals one at a time, before any fit."""

from collections.abc import Collection, Iterator

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.encoding import TINY, denormal_words
from sysid.diagnostics.raw import least_travel, never_moved
from sysid.diagnostics.stopping import fatal, stop_at
from sysid.dynamics.rigid import derive
from sysid.errors import Finding
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.prepare import Signals
from sysid.wording import listed

_SAMPLES = 3000  # that are looked at
_STUCK, _DROPPED = 0.7, 0.1  # of the samples, with one value: see `_stuck`
_HELD = 0.004  # of the motion, at a level: a torque that is zero only at rest is not clipped
_RETURN = 0.02  # of a joint's path: with less than this the other way, it moved one way
DEAD_REMEDY = "A dead torque is not used. Check the sensor, or choose other columns with --effort."


def screen(robot: Robot, log: Log, signals: Signals, ignore: Collection[str] = ()) -> tuple[tuple[Finding, ...], Array]:
    """The findings, and the joints whose torque is not to be used, (joints,) of bool.

    With "dead" in `ignore`, a torque that seems dead is used all the same, if it varies at all.
    """
    every = 1 + sum(len(segment.t) for segment in signals.segments) // _SAMPLES
    q, qd, raw = (_some(signals, field, every) for field in ("q", "qd", "raw"))
    travel, noise = np.ptp(q, axis=0), np.sqrt(signals.bandwidth.floor * signals.rate / 2)
    moved = travel > np.maximum(least_travel(robot), 10 * noise)
    if not moved.any():
        raise fatal([never_moved(log.name, robot, travel)])
    driven = _driven(raw[:, moved])
    symptoms = {j: _stuck(raw[driven, j], qd[driven, j], signals.clipped[j]) for j in range(robot.size) if moved[j]}
    symptoms |= {j: words for j, words in _only_noise(robot, signals, every, moved).items() if not symptoms[j]}
    dead = np.array([bool(symptoms.get(j)) for j in range(robot.size)])
    doubtful = dead & (np.ptp(raw, axis=0) > TINY)
    used_anyway = np.flatnonzero(doubtful).tolist() if "dead" in ignore else []
    dead[used_anyway] = False
    found = [_dead(log.name, robot.joint_names[j], symptoms[j]) for j in symptoms if dead[j]]
    if not (moved & ~dead).any():
        all_dead = [_all_dead(log.name, found, symptoms[int(dead.argmax())])]
        if doubtful.any():
            stop_at(all_dead, ignore)
        raise fatal(all_dead)
    found += [_used_anyway(log.name, robot.joint_names[j], symptoms[j]) for j in used_anyway]
    pace = np.abs(qd[:, moved])
    busy = driven & np.any(pace >= 0.03 * np.quantile(pace, 0.98, axis=0), axis=1)
    for j, joint in enumerate(robot.joints):
        if not moved[j]:
            found.append(_still(log.name, joint.name, f"{travel[j]:.2g} {joint.position_unit}"))
        elif not dead[j]:
            found += _clipped(log.name, joint.name, raw[busy, j], signals.clipped[j], joint.torque_unit)
            found += _one_way(log.name, joint.name, qd[:, j], 6 * noise[j] * signals.rate)
    return tuple(found), dead


def _driven(raw: Array) -> Array:
    """All the samples but those of a free swing, in which every torque is truly zero, as (samples,) of bool."""
    driven = np.count_nonzero(raw, axis=1) > 0
    return driven if driven.mean() > 1 - _STUCK else np.ones(len(raw), bool)


def _stuck(raw: Array, speed: Array, clipped: Array) -> str:
    """The symptom, if the torque keeps one value for most of the motion, or drops out to one for a part of it."""
    if 0 < (size := np.abs(raw).max()) < TINY:
        return denormal_words(size)
    moving = raw[np.abs(speed) >= 0.2 * np.quantile(np.abs(speed), 0.95)]
    values, counts = np.unique(moving, return_counts=True)
    value, share = values[counts.argmax()], counts.max() / len(moving)
    alone = len(values) > 20 and counts.max() > 20 * np.sort(counts)[-2]
    if alone and value in clipped:  # a clipped signal comes up to its level, and one that drops out jumps there
        alone = np.quantile(np.abs(moving[moving != value] - value), 0.01) > 0.3 * np.std(moving)
    if share > (_STUCK if value not in clipped else 0.9) or (alone and share > _DROPPED):
        return f"it reads exactly {value + 0:.4g} in {share:.0%} of the samples in which the joint moves"
    return ""


def _only_noise(robot: Robot, signals: Signals, every: int, moved: Array) -> dict[int, str]:
    """The symptoms of torques that are white noise, far below what the description and the other joints suggest."""
    swing = np.std(_some(signals, "tau", every), axis=0)
    steps = np.concatenate([s.tau[1::every] - s.tau[:-1:every] for s in signals.segments])
    white = moved & (np.std(steps, axis=0) > swing)
    if not white.any():
        return {}
    dynamics = derive(robot)
    states = (_some(signals, field, 5 * every) for field in ("q", "qd", "qdd"))
    expected = np.std(dynamics.regressor(*states) @ dynamics.nominal, axis=0)
    if expected[~white].any():
        expected *= np.linalg.norm(swing[~white]) / np.linalg.norm(expected[~white])
    return {
        int(j): f"it is only noise, of {swing[j]:.2g}, where the motion should make it vary by about {expected[j]:.2g}"
        for j in np.flatnonzero(white & (expected > 4 * swing))
    }


def _some(signals: Signals, field: str, every: int) -> Array:
    return np.concatenate([getattr(segment, field)[::every] for segment in signals.segments])


def _dead(name: str, joint: str, symptom: str) -> Finding:
    return Finding("dead", (joint,), f"{name}: the torque of {joint} is dead: {symptom}. {DEAD_REMEDY}")


def _used_anyway(name: str, joint: str, symptom: str) -> Finding:
    """It lists no joint, since those of a `dead` finding are the ones that were left out."""
    return Finding("dead", (), f"{name}: the torque of {joint} was used as asked, though it seems dead: {symptom}.")


def _all_dead(name: str, each: list[Finding], symptom: str) -> Finding:
    joints = tuple(finding.joints[0] for finding in each)
    message = (
        f"{name}: the torque of every joint that moves is dead. At {joints[0]}, {symptom}. Check that the driver "
        "reports effort, or choose other columns with --effort."
    )
    return Finding("dead", joints, message)


def _still(name: str, joint: str, travel: str) -> Finding:
    message = (
        f"{name}: {joint} never moved (its travel is {travel}), so its friction is unknown and its link leans on the "
        "description. Add a log in which it moves; `sysid excite` designs one."
    )
    return Finding("still", (joint,), message)


def _clipped(name: str, joint: str, raw: Array, levels: Array, unit: str) -> Iterator[Finding]:
    shares = [np.mean(raw <= levels[0]), np.mean(raw >= levels[1])]
    if held := [f"{level:.4g}" for level, share in zip(levels, shares, strict=True) if share > _HELD]:
        message = (
            f"{name}: the torque of {joint} is clipped at {listed(held)} {unit} in {sum(shares):.1%} of the motion, "
            "which is left out. Record a gentler one (`sysid excite --max-acceleration`), or widen the sensor's range."
        )
        yield Finding("clipped", (joint,), message)


def _one_way(name: str, joint: str, speed: Array, noise: float) -> Iterator[Finding]:
    clear = speed[np.abs(speed) > noise]
    forward, back = clear[clear > 0].sum(), -clear[clear < 0].sum()
    if len(clear) > len(speed) / 5 and min(forward, back) < _RETURN * (forward + back):
        message = (
            f"{name}: {joint} moved one way only ({max(forward, back) / (forward + back):.0%} of its path), so its "
            "friction cannot be told from an offset or from gravity. Add a log in which it moves back."
        )
        yield Finding("one-way", (joint,), message)
