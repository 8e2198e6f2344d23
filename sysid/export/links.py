"""Sharing each body's inertial among its links: the one that its joint moves, and those fixed or locked to that."""

from collections.abc import Mapping

import numpy as np

from sysid.notices import Notice
from sysid.robot.frames import link_frames
from sysid.robot.inertial import MASSLESS, Inertial
from sysid.robot.robot import Robot


class LinkSharing:
    """For arms of this robot's shape. `nominal` has the description's links, each with its inertial in its own frame.

    The data cannot tell the links of one body apart. So the attached ones keep the description's values, and the
    joint's own link takes the rest. Where that rest would be impossible, they are all made lighter by one factor.
    """

    def __init__(self, robot: Robot, nominal: Mapping[str, Inertial]) -> None:
        self._frames = {link: frame for link, frame in link_frames(robot).items() if link in nominal}
        self._nominal = {link: _possible(nominal[link]) for link in self._frames}

    def inertials(self, arm: Robot) -> dict[str, Inertial]:
        """For each link that moves, its inertial in its own frame. Those of one body add up to the body's."""
        inertials: dict[str, Inertial] = {}
        for index, body in enumerate(arm.bodies):
            poses = {link: frame[1:] for link, frame in self._frames.items() if frame[0] == index}
            if not poses:  # it lies between the joints of one MJCF body
                continue
            own, *attached = poses
            total = sum((self._nominal[link].moved(*poses[link]) for link in attached), MASSLESS)
            share = _share(total, body.inertial) if total.mass else 1.0
            inertials |= {link: Inertial(share * self._nominal[link].vector) for link in attached}
            inertials[own] = Inertial(body.inertial.vector - share * total.vector)
            rotation, translation = poses[own]
            if translation.any() or not np.array_equal(rotation, np.eye(3)):
                inertials[own] = inertials[own].moved(rotation.T, -rotation.T @ translation)
        return inertials


def lighter_notices(robot: Robot, nominal: Mapping[str, Inertial], identified: Mapping[str, Inertial]) -> list[str]:
    attached = [name for name in identified if name not in {body.link for body in robot.bodies}]
    lighter = ", ".join(name for name in attached if identified[name].mass < 0.999 * nominal[name].mass)
    words = f"Made lighter, since their nominal inertials do not fit within the identified ones: {lighter}."
    return [Notice("lighter-links", words)] if lighter else []


def _share(part: Inertial, whole: Inertial) -> float:
    """A factor s for which whole − s·part is possible: 1 if that is, else a little under the largest."""
    fill = np.linalg.eigvals(np.linalg.pinv(whole.pseudo, hermitian=True) @ part.pseudo).real.max()
    share = 1.0 if fill < 0.999 else 0.9 / fill
    return share if Inertial(whole.vector - share * part.vector).possible else 0.0


def _possible(inertial: Inertial) -> Inertial:
    """The link itself if it is possible; else its mass and centre, with the nearest spread of mass that can be."""
    if inertial.mass <= 0:
        return MASSLESS
    if inertial.possible:
        return inertial
    spreads, axes = np.linalg.eigh(np.trace(inertial.inertia) / 2 * np.eye(3) - inertial.inertia)
    spread = axes * np.maximum(spreads, 1e-3 * np.abs(spreads).max()) @ axes.T
    return Inertial.about_centre(inertial.mass, inertial.centre, np.trace(spread) * np.eye(3) - spread)
