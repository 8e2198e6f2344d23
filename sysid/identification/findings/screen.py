"""What shows in a log's signals one at a time, before any fit."""

from collections.abc import Iterator

import numpy as np

from sysid.arrays import Array
from sysid.errors import Finding
from sysid.identification.findings.raw import least_travel, never_moved, screen_raw
from sysid.identification.findings.wording import fatal, listed
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.prepare import Signals

__all__ = ["screen", "screen_raw"]

_SAMPLES = 5000  # that are looked at
_STUCK = 0.9  # of the samples, with one value
_RETURN = 0.02  # of a joint's path: with less than this the other way, it moved one way


def screen(robot: Robot, log: Log, signals: Signals) -> tuple[tuple[Finding, ...], Array]:
    """The findings, and the joints whose torque is not to be used, (joints,) of bool."""
    every = 1 + sum(len(segment.t) for segment in signals.segments) // _SAMPLES
    q, qd, raw = (np.concatenate([getattr(s, f)[::every] for s in signals.segments]) for f in ("q", "qd", "raw"))
    travel, noise = np.ptp(q, axis=0), np.sqrt(signals.bandwidth.floor * signals.rate / 2)
    moved = travel > np.maximum(least_travel(robot), 10 * noise)
    if not moved.any():
        raise fatal([never_moved(log.name, robot, travel)])
    dead = moved & (signals.stuck > _STUCK)
    found = [_dead(log.name, robot.joint_names[j], raw[:, j], signals.stuck[j]) for j in np.flatnonzero(dead)]
    if not (moved & ~dead).any():
        raise fatal(found)
    for j, joint in enumerate(robot.joints):
        units = ("rad", "N·m") if joint.kind == "revolute" else ("m", "N")
        if not moved[j]:
            found.append(_still(log.name, joint.name, f"{travel[j]:.2g} {units[0]}"))
        elif not dead[j]:
            found += _clipped(log.name, joint.name, raw[:, j], signals.clipped[j], units[1])
            found += _one_way(log.name, joint.name, qd[:, j], 6 * noise[j] * signals.rate)
    return tuple(found), dead


def _dead(name: str, joint: str, raw: Array, share: float) -> Finding:
    message = (
        f"{name}: the torque of {joint} is dead: it reads {np.median(raw) + 0:.3g} in {share:.0%} of the samples in "
        "which the joint moves. It is not used. Check the sensor, or choose other columns with --effort."
    )
    return Finding("dead", (joint,), message)


def _still(name: str, joint: str, travel: str) -> Finding:
    message = (
        f"{name}: {joint} never moved (its travel is {travel}), so its friction is unknown and its link leans on the "
        "description. Add a log in which it moves; `sysid excite` designs one."
    )
    return Finding("still", (joint,), message)


def _clipped(name: str, joint: str, raw: Array, levels: Array, unit: str) -> Iterator[Finding]:
    if held := [f"{level:.4g}" for level in levels if np.isfinite(level)]:
        share = np.mean((raw <= levels[0]) | (raw >= levels[1]))
        message = (
            f"{name}: the torque of {joint} is clipped at {listed(held)} {unit} in {share:.1%} of the samples, which "
            "are left out. Record a gentler motion (`sysid excite --max-acceleration`), or widen the sensor's range."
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
