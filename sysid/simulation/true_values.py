"""The tables of a scenario file that say what the arm truly is."""

from dataclasses import replace

import numpy as np

from sysid.drives.drive import value_kinds
from sysid.drives.term import ShapeParameter
from sysid.errors import SysidError
from sysid.robot.frames import link_frames
from sysid.robot.inertial import Inertial
from sysid.robot.mount import mount_of
from sysid.robot.planar import planar_values, with_planar_values
from sysid.robot.robot import Robot
from sysid.robot.rotations import turn
from sysid.simulation.true_arm import perturbed
from sysid.toml import Table

INERTIAL_KEYS = ("mass", "centre", "inertia")


def with_true_values(robot: Robot, scenario: Table) -> Robot:
    """Perturbed first, then with the values that [truth] and [drives] give outright, then with the [payload]."""
    truth = scenario.table("truth")
    truth.only(("spread", "seed", "tilt", "zeros", *(("links",) if robot.lengths is None else planar_values(robot))))
    if "spread" in truth:
        rng = np.random.default_rng(truth.integer("seed", 0, low=0))
        robot = perturbed(robot, truth.number("spread", low=0, high=1), rng)
    elif "seed" in truth:
        raise truth.wrong("spread", "given with 'seed', as the share by which values differ from the description")
    robot = _with_links(robot, truth.table("links")) if robot.lengths is None else _with_planar(robot, truth)
    robot = _with_zeros(_tilted(robot, truth), truth)
    robot = _with_drives(robot, scenario.table("drives").only(value_kinds()))
    return _with_payload(robot, scenario.table("payload")) if "payload" in scenario else robot


def _tilted(robot: Robot, table: Table) -> Robot:
    """`tilt` is the rotation vector of the base, in rad. Seen from the base, gravity turns the other way."""
    tilt = table.array("tilt", (3,), np.zeros(3))
    angle = float(np.linalg.norm(tilt))
    if angle > np.pi:
        raise table.wrong("tilt", "a rotation vector in rad, of at most half a turn")
    if not angle:
        return robot
    rotation = turn(tilt / angle, np.array([angle]))[0]
    return replace(robot, gravity=rotation.T @ robot.gravity)


def _with_zeros(robot: Robot, table: Table) -> Robot:
    """`zeros` says where each joint really is when its encoder reads zero."""
    if "zeros" not in table:
        return robot
    given = table.per_joint("zeros", robot.joint_names)
    zeros = [given.number(name, 0.0, low=-2 * np.pi, high=2 * np.pi) for name in robot.joint_names]
    bodies = (replace(body, offset=body.offset + body.multiplier * zeros[body.coordinate]) for body in robot.bodies)
    return replace(robot, bodies=tuple(bodies))


def _with_planar(robot: Robot, table: Table) -> Robot:
    def value(name: str) -> float:
        return table.number(name, positive=not name.startswith(("lg", "J")), low=0 if name[0] == "J" else -np.inf)

    values = {name: value(name) for name in planar_values(robot) if name in table}
    return with_planar_values(robot, values) if values else robot


def _with_links(robot: Robot, links: Table) -> Robot:
    links.only([body.link for body in robot.bodies], "moving link")
    bodies = (
        replace(body, inertial=_inertial(links.table(body.link).only(INERTIAL_KEYS), body.inertial))
        if body.link in links
        else body
        for body in robot.bodies
    )
    return replace(robot, bodies=tuple(bodies))


def _inertial(table: Table, old: Inertial) -> Inertial:
    """What the table leaves out keeps its shape: the centre stays, and the inertia grows with the mass."""
    mass = table.number("mass", old.mass, positive=True)
    inertia = old.inertia * (mass / old.mass if old.mass else 1)
    if "inertia" in table:
        written = table.values["inertia"]
        whole = isinstance(written, list) and any(isinstance(row, list) for row in written)
        inertia = table.array("inertia", (3, 3)) if whole else np.diag(table.array("inertia", (3,)))
    result = Inertial.about_centre(mass, table.array("centre", (3,), old.centre), inertia)
    if not (result.possible and np.allclose(inertia, inertia.T, atol=1e-9 * np.abs(inertia).max())):
        raise SysidError(
            f"{table.where}: no real body has these values. Give a positive mass, and a symmetric inertia "
            "of which no principal moment exceeds the sum of the other two."
        )
    return result


def _with_drives(robot: Robot, table: Table) -> Robot:
    given = {key: table.per_joint(key, robot.joint_names) for key in table}

    def value(key: str, joint: str) -> float:
        kind = value_kinds()[key]
        if isinstance(kind, ShapeParameter):
            return given[key].number(joint, positive=True)
        return given[key].number(joint, low=-np.inf if kind.signed else 0)

    return robot.with_drives(
        joint.drive.changed(**{key: value(key, joint.name) for key in given if joint.name in given[key]})
        for joint in robot.joints
    )


def _with_payload(robot: Robot, table: Table) -> Robot:
    """A point mass unless an inertia is given; by default at the last link's origin, or a planar link's far end."""
    table.only(("link", *INERTIAL_KEYS))
    moving = [link for link, frame in link_frames(robot).items() if frame[0] >= 0]
    link = table.text("link", choices=moving) if "link" in table else None
    _, index, rotation, translation = mount_of(robot, link, f"link in {table.where}")
    centre = np.array([0.0 if robot.lengths is None else robot.lengths[index], 0.0, 0.0])
    point = Inertial.about_centre(table.number("mass", positive=True), centre, np.zeros((3, 3)))
    bodies = list(robot.bodies)
    load = _inertial(table, point).moved(rotation, translation)
    bodies[index] = replace(bodies[index], inertial=bodies[index].inertial + load)
    return replace(robot, bodies=tuple(bodies))
