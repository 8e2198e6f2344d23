"""Sharing each body's inertial among its links: the one that its joint moves, and those fixed or locked to that."""

import numpy as np

from sysid.robot.formats.urdf.reader import Tree
from sysid.robot.frames import link_frames
from sysid.robot.inertial import MASSLESS, Inertial
from sysid.robot.robot import Robot


def link_inertials(robot: Robot, tree: Tree) -> dict[str, Inertial]:
    """For each link that moves, its inertial in its own frame. Those of one body add up to the body's.

    The data cannot tell such links apart. So the attached ones keep the description's values, and the joint's own link
    takes the rest. Where that rest would be impossible, the attached ones are made lighter, all by one factor.
    """
    frames, described = link_frames(robot), {body.link: body.inertial for body in tree.bodies}
    inertials: dict[str, Inertial] = {}
    for index, body in enumerate(robot.bodies):
        links = [link for link, frame in frames.items() if frame[0] == index and link != body.link]
        attached = {link: _possible(described[link]) for link in links}
        total = sum((inertial.moved(*frames[link][1:]) for link, inertial in attached.items()), MASSLESS)
        share = _share(total, body.inertial) if total.mass else 1.0
        inertials |= {link: Inertial(share * inertial.vector) for link, inertial in attached.items()}
        inertials[body.link] = Inertial(body.inertial.vector - share * total.vector)
    return inertials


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
