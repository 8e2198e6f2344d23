"""How thick a pair of guessed capsules can be, given that the arm exists as its description draws it."""

from dataclasses import replace

import numpy as np

from sysid.estimation.body_prior import arm_length
from sysid.excitation.collision_shapes import THINNEST, Shape
from sysid.excitation.gaps import GapMeter, Pair
from sysid.excitation.limits import Envelope

# The share of random poses in which two capsules may touch without casting doubt on them. On an iiwa, a Panda, an
# xArm 6 and an SO-101, no pair that can part touches in more than 11%.
PLAUSIBLE = 0.25
POSES = 200


def thinned_pairs(envelope: Envelope, gauge: GapMeter, pairs: list[Pair], room: float) -> dict[Pair, Pair]:
    """Thinner stand-ins for those of the pairs whose guessed radii the description contradicts twice over.

    They touch in the zero pose, although the limits allow it, and in an implausible share of all poses. Either alone
    is no evidence: limits are often loose, and a few arms are drawn folded into themselves. The pair is thinned until
    it has `room` (m) in the zero pose, but never below the thinnest guess.
    """
    guessed = [(a, b) for a, b in pairs if isinstance(b, Shape) and a.guessed and b.guessed]
    if not guessed or (np.abs(envelope.centre[0]) > envelope.reach[0]).any():
        return {}
    at_zero = gauge.gaps([Pair(a, b) for a, b in guessed], np.zeros((1, envelope.robot.size)), room)[0]
    thinnest = THINNEST * arm_length(envelope.robot)
    thinned = {}
    for (link, other), gap in zip(guessed, at_zero, strict=True):
        spare = link.radius + other.radius - 2 * thinnest
        if gap >= room or spare <= 0:
            continue
        pair = Pair(link, other)
        touching = gauge.gaps([pair], envelope.states(POSES)[0], room) < room
        if touching.mean() > PLAUSIBLE:
            kept = max(1 - (room - gap) / spare, 0.0)
            thinned[pair] = Pair(*(replace(s, radius=thinnest + kept * (s.radius - thinnest)) for s in (link, other)))
    return thinned
