"""An arm that can be driven tick by tick: PyBullet's rigid bodies, with the drives that PyBullet lacks."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.drives.table import TERMS
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError
from sysid.robot.robot import Robot
from sysid.simulation.engine import Engine, ballasted
from sysid.simulation.friction import accelerate
from sysid.simulation.gears import Gears

LEAST_RATE = 500.0  # Hz: slower ticks are split into steps
RUNAWAY = 1e4  # rad/s or m/s


class Plant:
    """Simulates `robot` exactly as it stands, one tick of 1 / `rate` seconds a `step`. It has no limits or contacts.

    Each step finds, from PyBullet's own mass matrix and bias, what the drives and the mimic joints' linkages leave of
    the torque, and has PyBullet integrate that. PyBullet's velocity is the mean over the last step. Terms that depend
    on velocity are taken half a step later, so that the torque of a step matches the central differences of position
    around it to second order. Vectors are (joints,), in SI units.
    """

    def __init__(self, robot: Robot, *, rate: float) -> None:
        if not 0 < rate < math.inf:
            raise SysidError(f"The rate of a simulation must be positive, not {rate}.")
        self._robot = robot
        self._steps = math.ceil(LEAST_RATE / rate)
        self._period = 1 / (rate * self._steps)
        self._gears = Gears(robot)
        self._rotors = np.diag(self._gears.rotor)
        heavy, ballast = ballasted(robot)
        self._engine = Engine(heavy, self._period)
        self._ballast = Engine(ballast, self._period) if ballast else None
        try:
            self._map_coordinates()
            self._check_one_step()
            self.reset(np.zeros(robot.size), np.zeros(robot.size))
        except BaseException:
            self.close()
            raise

    def _map_coordinates(self) -> None:
        """Between the joints' q, the motors' x = coupling·q, in which we work, and the engine's z."""
        bodies, coupling = self._engine.bodies, self._robot.coupling
        z_from_q = np.array([body.multiplier * np.eye(len(coupling))[body.coordinate] for body in bodies])
        self._z_offset = np.array([body.offset for body in bodies])
        self._q_from_x = np.linalg.solve(coupling, np.eye(len(coupling)))
        self._z_from_x = z_from_q @ self._q_from_x
        self._x_from_z = np.linalg.pinv(self._z_from_x)

    def reset(self, q: ArrayLike, qd: ArrayLike) -> None:
        self._x, self._v = self._robot.coupling @ np.asarray(q, float), self._robot.coupling @ np.asarray(qd, float)
        self._z, self._zd = (self._z_from_x @ self._x + self._z_offset).tolist(), (self._z_from_x @ self._v).tolist()
        self._engine.place(self._z, self._zd)
        self._a, self._direction = np.zeros(len(self._x)), np.sign(self._v)
        self._rigid = self._rigid_bodies(self._v)[1]
        self._free_inertia = self._free_inertias()
        self._gears.start(self._direction, stiffest=self._free_inertia / self._period**2)  # ω·period ≤ 1
        self._damp(self._gears.viscous)

    def _damp(self, viscous: Array) -> None:
        """Viscous friction acts half a step on, or later where it is so stiff that the speed would ring."""
        self._viscous, damping = viscous, viscous * self._period
        self._added = np.diag(self._gears.rotor + np.maximum(damping / 2, damping - self._free_inertia))

    def _free_inertias(self) -> Array:
        """What each motor feels while the others are free, 1 / (M⁻¹)ᵢᵢ."""
        moments, modes = np.linalg.eigh(self._rigid + self._rotors)
        if moments[0] <= 1e-13:
            name = self._robot.joint_names[int(np.abs(modes[:, 0]).argmax())]
            raise SysidError(
                f"{self._robot.name}: joint {name!r} has no positive inertia, and cannot be simulated. "
                "Give it a rotor inertia, or the links beyond it a mass."
            )
        return 1 / (modes**2 @ (1 / moments))

    def state(self) -> tuple[Array, Array]:
        """The positions, and the mean velocities over the last step."""
        return self._q_from_x.dot(self._x), self._q_from_x.dot(self._v)

    def inertia(self) -> Array:
        """The mass matrix with the rotors, (joints, joints), as of the last step."""
        return self._robot.coupling.T.dot(self._rigid + self._rotors).dot(self._robot.coupling)

    def holding_torque(self) -> Array:
        """What would keep the arm still where it is, without the help of friction."""
        weight = self._rigid_bodies(np.zeros(len(self._x)))[2]
        return (self._gears.scale * weight + self._gears.bias + self._gears.elastic(self._x)) @ self._robot.coupling

    def step(self, tau: ArrayLike, *, damping: Array | None = None, friction: Array | float = 0.0) -> None:
        """Hold the torque for one tick. Raises SysidError if the arm runs away, as under an unstable controller.

        A servo adds `damping` and dry `friction` at the motors. The damping stays until it is given again.
        """
        if damping is not None:
            self._damp(self._gears.viscous + damping)
        force = np.dot(tau, self._q_from_x) - self._gears.bias
        for _ in range(self._steps):
            self._advance(force, friction)

    def _rigid_bodies(self, speed: Array) -> tuple[Array, Array, Array]:
        """The engine's torque for each motor's acceleration, and the mass matrix and bias that the motors feel."""
        spread = self._z_from_x
        zd = spread.dot(speed).tolist()  # on arrays this small, `dot` takes half the time of `@`
        response, bias = self._engine.mass_matrix(self._z).dot(spread), self._engine.bias(self._z, zd)
        own = response
        if self._ballast:
            own, bias = own - self._ballast.mass_matrix(self._z).dot(spread), bias - self._ballast.bias(self._z, zd)
        return response, spread.T.dot(own), bias.dot(spread)

    def _advance(self, force: Array, friction: Array | float = 0.0) -> None:
        engine, gears = self._engine, self._gears
        midway = self._v + self._period / 2 * self._a
        response, self._rigid, bias = self._rigid_bodies(midway)
        force = force - gears.scale * bias - self._viscous * self._v - gears.elastic(self._x)
        inertia = gears.scale[:, None] * self._rigid + self._added
        level = gears.dry_level(self._x, midway) + friction
        for _ in range(1 + gears.feels_load):  # the load depends on the acceleration, at first the last step's
            total = level + gears.loss(self._rigid.dot(self._a) + bias) if gears.feels_load else level
            abrupt, bristles = gears.split(total) if gears.has_bristles else (total, 0.0)
            self._a, direction = accelerate(inertia, force - bristles, abrupt, self._v, self._direction, self._period)
        self._direction = direction
        if not sum(map(abs, self._a.tolist())) * self._period + sum(map(abs, self._zd)) < RUNAWAY:
            raise SysidError(
                f"{self._robot.name}: the simulated arm ran away. Its controller is unstable at this rate."
            )
        self._z, self._zd = engine.step((response.dot(self._a) + engine.bias(self._z, self._zd)).tolist())
        self._x, self._v = self._x_from_z.dot(self._z - self._z_offset), self._x_from_z.dot(self._zd)
        if gears.has_bristles:
            gears.deflect(self._period * self._v)

    def _check_one_step(self) -> None:
        """PyBullet says nothing when it simulates another robot than it was given, so compare it with our dynamics."""
        q, qd = np.random.default_rng(0).uniform(0.5, 1.0, (2, self._robot.size))
        qdd = 2 * qd  # so that no motor reverses
        midway = qd + self._period / 2 * qdd
        self.reset(q, qd)
        self._a = self._robot.coupling @ qdd
        self._added = np.diag(self._gears.rotor + self._gears.viscous * self._period / 2)
        remembering = [term for term in TERMS.values() if term.has_memory]  # they give nothing in steady sliding
        sliding = self._robot.with_drives(joint.drive.without(remembering) for joint in self._robot.joints)
        tau = inverse_dynamics(sliding, q[None], midway[None], qdd[None])[0]
        self._advance(tau @ self._q_from_x - self._gears.bias)
        error = np.abs(self.inertia() @ ((self.state()[1] - qd) / self._period - qdd))
        if not error.max() <= 1e-6 * np.abs(tau).max() + 1e-7:
            raise SysidError(
                f"{self._robot.name}: PyBullet does not reproduce this robot: joint "
                f"{self._robot.joint_names[int(error.argmax())]!r} is off by {error.max():.2g} N·m or N. "
                "Check the masses and inertias beyond it."
            )

    def close(self) -> None:
        self._engine.close()
        if self._ballast:
            self._ballast.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
