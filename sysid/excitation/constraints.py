"""The limits that no band around one quantity can express: a safety controller's, and a held or mimic joint's effort.

Each is one inequality that is linear in the positions q, the speeds q̇, the motors' torques τ, and the efforts e on the
joints that are held or mimic another. Its excess, a share of the limit, must not be positive:

    excess = a·q + b·q̇ + c·τ + d·e + constant
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.excitation.limits import Envelope
from sysid.excitation.loads import WholeArm
from sysid.robot.robot import Limits
from sysid.tables import percent

TRIALS = 200  # random states, which show what a limit means for this arm
WORKABLE = 0.5  # the least share of poses in which a safety controller must let the arm hold its own weight
REMOTE = 0.5  # an effort that stays below this share of its limit in all the trials is left to the final check
STEP = 1e-6  # of the finite differences


class Constraint(NamedTuple):
    joint: str
    limit: str  # its name in a description: "effort", "k_position" or "k_velocity"
    slopes: Array  # a, b, c and d, end to end
    constant: float


@dataclass(frozen=True, eq=False)
class Constraints:
    arm: WholeArm
    loaded: tuple[int, ...]  # the bodies of `arm` whose joints' efforts are e
    rows: tuple[Constraint, ...]
    margin: float
    pressing: bool = True  # whether the optimiser must mind e, which is slow to compute
    waived: tuple[str, ...] = ()  # the joints whose k_velocity cannot be kept

    def excess(self, states: Array, torque: Array) -> Array:
        """(samples, rows), from q, q̇ and q̈, (3, samples, joints), and τ, (samples, joints)."""
        return self._excess(states, torque, self._efforts(states))

    def shares(self, states: Array, torque: Array) -> Array:
        """How much of each limit is taken up, (samples, rows)."""
        return self.excess(states, torque) + 1 - self.margin

    def linearised(self, states: Array, torque: Array) -> tuple[Array, Callable[[Array], tuple[Array, Array]]]:
        """The excess, and the function that takes a gradient by it to those by the states and by τ."""
        efforts = self._efforts(states) if self.pressing else np.zeros((len(torque), len(self.loaded)))

        def pull_back(by_excess: Array) -> tuple[Array, Array]:
            size = torque.shape[1]
            by_q, by_qd, by_torque, by_efforts = np.split(by_excess @ self._slopes(size), size * np.arange(1, 4), 1)
            by_states = np.array([by_q, by_qd, 0 * by_q])
            if self.pressing and (active := np.flatnonzero(by_efforts.any(axis=1))).size:
                steps = STEP * np.eye(3 * size).reshape(3 * size, 3, size).transpose(1, 0, 2)
                moved = states[:, active, None] + steps[:, None]
                nudged = self._efforts(moved.reshape(3, -1, size)).reshape(len(active), 3, size, -1)
                slopes = (nudged - efforts[active, None, None]) / STEP
                by_states[:, active] += np.einsum("sdje,se->dsj", slopes, by_efforts[active])
            return by_states, by_torque

        return self._excess(states, torque, efforts), pull_back

    def words(self, row: int, excess: float) -> str:
        """For a limit that is broken."""
        joint, limit = self.rows[row][:2]
        if limit == "effort":
            share = excess + 1 - self.margin
            return (
                f"the effort on {joint} is {percent(share)} of its limit, and the margin allows {1 - self.margin:.0%}"
            )
        quantity = "speed" if limit == "k_position" else "torque"
        return f"the {quantity} of {joint} is past the limit that its safety controller's {limit} sets"

    def _efforts(self, states: Array) -> Array:
        return self.arm.efforts(states, self.loaded) if self.loaded else np.zeros((states.shape[1], 0))

    def _slopes(self, size: int) -> Array:
        return np.array([row.slopes for row in self.rows]).reshape(len(self.rows), 3 * size + len(self.loaded))

    def _excess(self, states: Array, torque: Array, efforts: Array) -> Array:
        values = np.hstack([states[0], states[1], torque, efforts])
        return values @ self._slopes(torque.shape[1]).T + np.array([row.constant for row in self.rows])


class _Signals(NamedTuple):
    """One joint's position, speed and effort, as slopes like a `Constraint`'s."""

    position: Array
    offset: float  # which adds to the position
    speed: Array
    effort: Array


def constraints_of(envelope: Envelope, arm: WholeArm, holding: Callable[[Array], Array]) -> Constraints:
    """`holding` gives the torque that holds each of some poses.

    Descriptions often carry a k_velocity that was never tuned, because only an effort controller enforces it. One
    under which the arm could not hold its weight in most poses cannot be in force, and is waived.
    """
    whole, moving, size = arm.robot, envelope.robot.joint_names, envelope.robot.size
    driven = {joint.name: joint.limits for joint in whole.joints}
    limits = [driven.get(body.joint, body.limits) for body in whole.bodies]
    loaded = tuple(
        index
        for index, body in enumerate(whole.bodies)
        if body.joint not in moving and min(limits[index].effort, limits[index].k_velocity) < math.inf
    )
    q, qd, torque, efforts = np.split(np.eye(3 * size + len(loaded)), size * np.arange(1, 4))
    rows: list[Constraint] = []
    for index, body in enumerate(whole.bodies):
        follows = body.multiplier * arm.spread[body.coordinate]
        effort = 0 * q[0]
        if body.joint in moving:
            effort = torque[moving.index(body.joint)]
        elif index in loaded:
            effort = efforts[loaded.index(index)]
            rows += _effort_rows(body.joint, limits[index], effort, envelope.margin)
        signals = _Signals(follows @ q, body.multiplier * arm.held[body.coordinate] + body.offset, follows @ qd, effort)
        top_speed = float(np.abs(follows) @ envelope.reach[1])
        rows += _safety_rows(body.joint, limits[index], signals, top_speed, envelope.margin)
    if not rows:
        return Constraints(arm, (), (), envelope.margin)

    trials = envelope.states(TRIALS)
    at_rest = trials * np.array([1, 0, 0])[:, None, None]
    every = Constraints(arm, loaded, tuple(rows), envelope.margin)
    broken = every.excess(at_rest, holding(trials[0])) > 0
    waived = []
    for joint in dict.fromkeys(row.joint for row in rows if row.limit == "k_velocity"):
        own = [row.joint == joint and row.limit == "k_velocity" for row in rows]
        if broken[:, own].any(axis=1).mean() > 1 - WORKABLE:
            waived.append(joint)
    kept = tuple(row for row in rows if row.limit != "k_velocity" or row.joint not in waived)
    on_efforts = tuple(row for row in kept if row.slopes[3 * size :].any())
    shares = Constraints(arm, loaded, on_efforts, envelope.margin).shares(trials, 0 * trials[0])
    return Constraints(arm, loaded, kept, envelope.margin, bool((shares > REMOTE).any()), tuple(waived))


def _effort_rows(joint: str, limits: Limits, effort: Array, margin: float) -> Iterator[Constraint]:
    for side in (1, -1) if limits.effort < math.inf else ():
        yield Constraint(joint, "effort", side * effort / limits.effort, margin - 1)


def _safety_rows(
    joint: str, limits: Limits, signals: _Signals, top_speed: float, margin: float
) -> Iterator[Constraint]:
    """The bounds in `Limits`' docstring, as v ≤ v₊ and v + τ/k_velocity ≤ v₊, with the margin taken off v₊.

    Their excess is a share of the speed limit. `top_speed` stands in for that if there is none.
    """
    scale = limits.speed if limits.speed < math.inf else top_speed or 1.0
    for side, soft_limit in ((1, limits.soft_upper), (-1, limits.soft_lower)):
        speed = side * signals.speed / scale
        pushing = speed + side * signals.effort / (limits.k_velocity * scale)
        if limits.k_velocity < math.inf and limits.speed < math.inf:
            yield Constraint(joint, "k_velocity", pushing, margin - 1)
        if limits.k_position < math.inf and math.isfinite(soft_limit):
            gain = side * (1 - margin) * limits.k_position / scale
            nearing, constant = gain * signals.position, gain * (signals.offset - soft_limit)
            if signals.speed.any():
                yield Constraint(joint, "k_position", speed + nearing, constant)
            if limits.k_velocity < math.inf:
                yield Constraint(joint, "k_velocity", pushing + nearing, constant)
