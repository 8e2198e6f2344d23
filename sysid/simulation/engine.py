"""A robot's rigid bodies in PyBullet, with every default that would change them turned off."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import ModuleType

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, require
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Body, Robot
from sysid.robot.rotations import to_quaternion

MOST_BODIES = 100  # PyBullet's messages hold 128 coordinates


def load_pybullet(purpose: str = "Simulation") -> ModuleType:
    """PyBullet, without its banner. Where it is not installed, the error says how to get it for that `purpose`."""
    with silenced():
        return require("pybullet", "sim", f"{purpose} uses PyBullet, and so")


class Engine:
    """One PyBullet world. Its coordinates z are one a body, mimic joints too, in the order of `bodies`.

    Every body must be strictly possible: see `ballasted`. Vectors go in and out as lists, since arrays crash PyBullet.
    """

    def __init__(self, robot: Robot, period: float) -> None:
        if len(robot.bodies) > MOST_BODIES:
            raise SysidError(f"{robot.name}: at most {MOST_BODIES} moving links can be simulated. Choose fewer joints.")
        order = list(_depth_first(robot, -1))  # PyBullet's own order
        self.bodies = [robot.bodies[i] for i in order]
        self._joints, self._zeros = list(range(len(order))), [0.0] * len(order)
        parents = [order.index(body.parent) + 1 if body.parent >= 0 else 0 for body in self.bodies]
        self._bullet = load_pybullet()
        with silenced():
            self._world = self._bullet.connect(self._bullet.DIRECT)
            self._bullet.setGravity(*robot.gravity.tolist(), self._world)
            self._bullet.setPhysicsEngineParameter(period, numSolverIterations=1, physicsClientId=self._world)
            self._arm = self._build(parents)
            self.bias(self._zeros, self._zeros)  # the first call builds a second model, and may warn of rounding

    def _build(self, parents: list[int]) -> int:
        bullet, world, count = self._bullet, {"physicsClientId": self._world}, len(parents)
        masses = [body.inertial.mass for body in self.bodies]
        moments, axes = zip(*map(_principal, self.bodies), strict=True)
        kinds = {"revolute": bullet.JOINT_REVOLUTE, "prismatic": bullet.JOINT_PRISMATIC}
        arm: int = bullet.createMultiBody(
            baseMass=0,
            linkMasses=masses,
            linkCollisionShapeIndices=[-1] * count,
            linkVisualShapeIndices=[-1] * count,
            linkPositions=[body.translation.tolist() for body in self.bodies],
            linkOrientations=[_quaternion_xyzw(body.rotation) for body in self.bodies],
            linkInertialFramePositions=[body.inertial.centre.tolist() for body in self.bodies],
            linkInertialFrameOrientations=list(axes),
            linkParentIndices=parents,
            linkJointTypes=[kinds[body.kind] for body in self.bodies],
            linkJointAxis=[body.axis.tolist() for body in self.bodies],
            **world,
        )
        bullet.changeDynamics(arm, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e9, **world)
        for link in self._joints:
            bullet.changeDynamics(arm, link, mass=masses[link], localInertiaDiagonal=moments[link], **world)
        bullet.setJointMotorControlArray(arm, self._joints, bullet.VELOCITY_CONTROL, forces=self._zeros, **world)
        return arm

    def place(self, z: list[float], zd: list[float]) -> None:
        for joint in self._joints:
            self._bullet.resetJointState(self._arm, joint, z[joint], zd[joint], self._world)

    def mass_matrix(self, z: list[float]) -> Array:
        return np.array(self._bullet.calculateMassMatrix(self._arm, z, 0, self._world))

    def bias(self, z: list[float], zd: list[float]) -> Array:
        """The torque of gravity and velocity."""
        return np.array(self._bullet.calculateInverseDynamics(self._arm, z, zd, self._zeros, 0, self._world))

    def step(self, torque: list[float]) -> tuple[list[float], list[float]]:
        """Apply a torque for one period, and return the new z and its rate."""
        bullet, world = self._bullet, self._world
        bullet.setJointMotorControlArray(
            self._arm, self._joints, bullet.TORQUE_CONTROL, forces=torque, physicsClientId=world
        )
        bullet.stepSimulation(world)
        states = bullet.getJointStates(self._arm, self._joints, world)
        return [state[0] for state in states], [state[1] for state in states]

    def close(self) -> None:
        if self._world >= 0:
            self._bullet.disconnect(self._world)
            self._world = -1


def ballasted(robot: Robot) -> tuple[Robot, Robot | None]:
    """Two robots that PyBullet accepts, whose difference is this one. The second is None if none is needed.

    PyBullet refuses or alters a link that is massless, a point, a rod or impossible. Torque is linear in the
    inertials, so the same solid can be added to every link, and its torque taken off again.
    """
    if not all(np.isfinite(body.inertial.vector).all() for body in robot.bodies):
        raise SysidError(f"{robot.name}: a link's mass or inertia is not finite, so it cannot be simulated.")
    moments = np.linalg.eigvalsh([body.inertial.pseudo for body in robot.bodies])
    if (moments[:, 0] > 1e-9 * moments[:, -1]).all():
        return robot, None
    solid = Inertial.from_pseudo((0.1 + 2 * abs(moments.min())) * np.eye(4))
    heavy = tuple(replace(body, inertial=body.inertial + solid) for body in robot.bodies)
    return replace(robot, bodies=heavy), replace(robot, bodies=tuple(replace(b, inertial=solid) for b in robot.bodies))


def _depth_first(robot: Robot, parent: int) -> Iterator[int]:
    for index, body in enumerate(robot.bodies):
        if body.parent == parent:
            yield index
            yield from _depth_first(robot, index)


def _principal(body: Body) -> tuple[list[float], list[float]]:
    """The principal moments of inertia, and the orientation of their axes."""
    moments, axes = np.linalg.eigh(body.inertial.inertia)
    return moments.tolist(), _quaternion_xyzw(axes * np.linalg.det(axes))


def _quaternion_xyzw(rotation: Array) -> list[float]:
    return np.roll(to_quaternion(rotation), -1).tolist()


@contextmanager
def silenced() -> Iterator[None]:
    """Discard what C code prints, which bypasses `sys.stdout` and `sys.stderr`."""
    _flush()
    saved = {}
    with open(os.devnull, "w") as sink:
        for descriptor in (1, 2):
            with suppress(OSError):  # it is closed
                saved[descriptor] = os.dup(descriptor)
                os.dup2(sink.fileno(), descriptor)
    try:
        yield
    finally:
        _flush()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
