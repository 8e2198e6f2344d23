"""What the user should know about a design."""

from collections.abc import Iterator

import numpy as np

from sysid.arrays import Array
from sysid.excitation.collision_shapes import LISTED, Shape
from sysid.excitation.constraints import Constraints
from sysid.excitation.held import unread, without_margin
from sysid.excitation.limits import Envelope
from sysid.excitation.prior_information import PriorInformation
from sysid.excitation.safety import Inspector
from sysid.excitation.scene import APART, Scene
from sysid.notices import Notice
from sysid.robot.mount import Mount
from sysid.robot.robot import Robot
from sysid.wording import listed

CRAMPED = 0.1  # of a joint's travel
HEMMED, POSES = 0.5, 200  # the share of random poses that guessed shapes may rule out unremarked, and how many


def shortfalls(robot: Robot, constraints: Constraints) -> Iterator[str]:
    """The limits of which it cannot be said that the motion keeps the margin."""
    if near := without_margin(robot, constraints.margin):
        yield Notice("held-near-limit", f"Held at or near a position limit, with less margin: {listed(near, LISTED)}.")
    if faulty := unread(robot):
        yield Notice(
            "unread-limits",
            f"Held still with limits that could not be read, and so are not checked: {listed(faulty, LISTED)}.",
        )
    if constraints.waived:
        yield Notice(
            "waived-limit",
            f"The torque limit that k_velocity sets is not kept for {listed(constraints.waived, LISTED)}: under it the "
            "arm could not hold its weight in most poses. Do not play the motion through a controller that "
            "enforces it.",
        )


def on_assumptions(known: PriorInformation, mount: Mount | None) -> Iterator[str]:
    if known.fit:
        yield from (
            Notice("prior-finding", f"The earlier fit has a finding. {finding.message}")
            for finding in known.fit.findings
        )
    elif mount:
        yield Notice(
            "recorded-twice",
            "With no --prior, the forecast is for recording this motion twice: once bare, and once loaded.",
        )
    if mount:
        yield Notice("payload-link", f"The load is taken to be on {mount.link}. Its shape is not kept clear.")


def on_capsules(scene: Scene, inspector: Inspector) -> Iterator[str]:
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
        yield Notice(
            "hemmed-in",
            f"Guessed capsules rule out {share:.0%} of the poses, most of all {worst}, so the motion tells less than "
            "it might. If the real arm has more room, give those links <collision> shapes in a URDF.",
        )


def on_travel(envelope: Envelope, q: Array) -> Iterator[str]:
    shares = np.ptp(q, axis=0) / (2 * envelope.reach[0])
    if (shares < CRAMPED).any():
        names = listed((envelope.robot.joint_names[k] for k in np.flatnonzero(shares < CRAMPED)), LISTED)
        yield Notice(
            "cramped",
            f"The motion covers less than {CRAMPED:.0%} of the travel of {names}, so a fit will say little about other "
            "poses. A longer --duration, wider limits or a --start with more room would help.",
        )
