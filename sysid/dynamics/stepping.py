"""One step of an arm's forward simulation, on traced values.

It is Moreau's midpoint rule (Acary and Brogliato, "Numerical Methods for Nonsmooth Dynamical Systems", 2008), which is
of second order between reversals:

    (M + rotors)·a = input + servo − bias − smooth drive terms − dry friction,    all at the middle of the step

Damping and the servo's stiffness are implicit, so that no gain makes a step unstable. Dry friction really sticks: it
is whatever, within its bounds, brings the motor to rest by the end of the step.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.drives.servo import SERVO_TERMS, servo_torque
from sysid.drives.term import MotorState
from sysid.dynamics.joint_space import mass_and_bias
from sysid.dynamics.model import Model
from sysid.dynamics.trace import Trace

NO_LIMIT = 1e30
_SWEEPS = 2  # of Gauss–Seidel for the dry friction, which starts from the last step's
_CREEPING = 1e-3  # rad/s or m/s: dry friction is taken at no lower speed, where a law may be infinitely steep
_RESTING = 1e-6  # rad/s or m/s: a memory takes a slower motor to be at rest


class Around(NamedTuple):
    """An input shortly before a step, its mean over the step, and shortly after."""

    before: Any
    mean: Any
    after: Any


# That of a joint, as it was so many seconds earlier.
Input = Callable[[int, Any], Around]


class State(NamedTuple):
    """Each is (joints,), but for the memories."""

    position: Array
    speed: Array
    acceleration: Array  # of the last step, from which the speed at the middle of this one is foreseen
    friction: Array  # dry, at the motors, in the last step
    goal: Array  # of the servos
    running: Array  # 0 before the first step, in which the goal is the command itself, and then 1
    memories: Array  # one for each of `remembering`


def remembering(model: Model) -> list[DriveParameter]:
    """The first parameter of each term that has a memory."""
    return [parameter for parameter in model.drives if parameter.term.has_memory and not parameter.place]


def step(
    model: Model, servos: Sequence[bool], values: Array, lag: Any, state: State, seconds: Any, given: Input, f: Trace
) -> State:
    """The input is a command where `servos` says so, and elsewhere a torque that was logged `lag` seconds late."""
    coupling = model.robot.coupling.astype(object)
    drives = [_Drive(model, values, motor, servo, f) for motor, servo in enumerate(servos)]
    position = state.position + state.speed * (seconds / 2)
    speed = state.speed + state.acceleration * (seconds / 2)
    mass, bias = mass_and_bias(model.dynamics, values[: model.rigid], position, speed, f)
    loads = np.linalg.inv(model.robot.coupling.T).astype(object) @ (bias + mass @ state.acceleration)

    torque = -bias
    goals = np.zeros((len(drives), len(_Goal._fields)), object)
    for joint, drive in enumerate(drives):
        if servos[joint]:
            reach = drive.servo["speed_limit"] * seconds + NO_LIMIT * (1 - state.running[joint])
            goals[joint] = _goal(given(joint, drive.servo["delay"]), state.goal[joint], reach, f)
        elif not model.robot.joints[joint].passive:
            torque[joint] += given(joint, -lag).mean
    goal = _Goal(*goals.T)

    positions, speeds, accelerations = (coupling @ x for x in (position, state.speed, state.acceleration))
    memories = dict(zip(remembering(model), state.memories, strict=True))
    own_torque, inertia, bounds, ahead = np.zeros((4, len(drives)), object)
    motors = []
    for k, drive in enumerate(drives):
        # The trapezoid rule, unless damping is so stiff that it would ring.
        settling = (mass[k, k] + drive.rotor) / f.maximum(drive.damping, 1 / NO_LIMIT)
        ahead[k] = f.maximum(seconds - settling, seconds / 2)
        foreseen = speeds[k] + ahead[k] * accelerations[k]
        motors.append(MotorState(positions[k], foreseen, accelerations[k], loads[k], 0))
        forward, backward = (drive.resistance(motors[k]._replace(direction=sign), memories) for sign in (1, -1))
        pull = strain = 0.0
        if servos[k]:
            early, late = coupling[k] @ goal.early, coupling[k] @ goal.late
            pulls = [servo_torque(drive.servo, own, positions[k], foreseen, f) for own in (early, late)]
            pull = pulls[0] + goal.late_share[k] * (pulls[1] - pulls[0])
            # Friction that followed the foreseen speed would chatter.
            strain = servo_torque(drive.servo, early + goal.late_share[k] * (late - early), positions[k], speeds[k], f)
        own_torque[k] = pull - (forward + backward) / 2 + drive.damping * ahead[k] * accelerations[k]
        inertia[k] = drive.rotor + drive.damping * ahead[k] + drive.servo["kp"] * (seconds * seconds / 4)
        bounds[k] = f.maximum((forward - backward) / 2 + drive.servo["servo_friction"] * f.abs(strain), 0.0)

    mobility = _inverse(mass + coupling.T @ np.diag(inertia) @ coupling)
    unhindered = mobility @ (torque + coupling.T @ own_torque)
    at_motors = coupling @ mobility @ coupling.T
    friction = _dry_friction(at_motors, speeds * (1 / seconds) + coupling @ unhindered, state.friction, bounds, f)
    acceleration = unhindered - mobility @ (coupling.T @ friction)
    return State(
        position=state.position + (state.speed + ahead * acceleration) * seconds,
        speed=state.speed + acceleration * seconds,
        acceleration=acceleration,
        friction=friction,
        goal=goal.end,
        running=np.ones(len(drives), object),
        memories=np.array([_relaxed(own, motors[own.motor], z, seconds, f) for own, z in memories.items()], object),
    )


class _Goal(NamedTuple):
    """A servo's goal in the two parts of a step, before and after its command changes, and at the end."""

    early: Any
    late: Any
    late_share: Any
    end: Any


def _goal(command: Around, goal: Any, reach: Any, f: Trace) -> _Goal:
    """`reach` is how far the goal may move in the step.

    A command that jumps is kept as two values with the same mean. Its mean alone would meet a limit for the whole
    step wherever the jump is, and the motion would not follow a small change of the delay.
    """
    jump = command.after - command.before
    late_share = f.clip((command.mean - command.before) * jump / (jump * jump + 1 / NO_LIMIT), 0.0, 1.0)
    first = command.mean - late_share * jump
    means = []
    for asked, share in ((first, 1 - late_share), (first + jump, late_share)):
        most = reach * share
        move = f.clip(asked - goal, -most, most)
        on_its_way = f.abs(move) / (most + 1 / NO_LIMIT)  # the share of this part
        means.append(goal + move * (1 - on_its_way / 2))
        goal = goal + move
    return _Goal(means[0], means[1], late_share, goal)


class _Drive:
    """One motor's parameters, with their values."""

    def __init__(self, model: Model, values: Array, motor: int, has_servo: bool, f: Trace) -> None:
        self._f = f
        pairs = zip(model.drives, values[model.rigid :], strict=True)
        self._values = {parameter: value for parameter, value in pairs if parameter.motor == motor}
        if not has_servo:
            self._values = {own: value for own, value in self._values.items() if own.law not in SERVO_TERMS}
        self.servo = {name: NO_LIMIT if term.is_limit else 0.0 for name, term in SERVO_TERMS.items()}
        self.servo |= {own.law: value for own, value in self._values.items() if own.law in SERVO_TERMS}
        self.rotor = sum(value for own, value in self._values.items() if own.term.inertial)
        smooth = [own for own in self._values if own.term.friction and not (own.term.dry or own.term.has_memory)]
        self.damping = self.servo["kd"] + self._torque(smooth, MotorState(0.0, 1.0, 0.0, 0.0, 0.0), {})

    def resistance(self, motor: MotorState, memories: Mapping[DriveParameter, Any]) -> Any:
        """The torque that all the terms but the rotor take."""
        return self._torque([own for own in self._values if not own.term.inertial], motor, memories)

    def _torque(self, parameters: list[DriveParameter], motor: MotorState, memories: Mapping) -> Any:
        total = 0.0
        for own in parameters:
            seen = motor._replace(channels=own.term.channels, memory=memories.get(own._replace(place=0)))
            if own.term.dry:
                onward = self._f.maximum(motor.direction * motor.speed, _CREEPING)
                seen = seen._replace(speed=motor.direction * onward)
            total += own.term.basis(seen, own.shape, self._f)[own.place] * self._values[own]
        return total


def _relaxed(first: DriveParameter, motor: MotorState, memory: Any, seconds: Any, f: Trace) -> Any:
    direction = f.clip(motor.speed / _RESTING, -1.0, 1.0)
    steady = motor._replace(acceleration=0.0, direction=direction, channels=first.term.channels)
    keep, target = first.term.relaxation(steady, first.shape, seconds, f)
    return target + keep * (memory - target)


def _dry_friction(mobility: Array, excess: Array, guess: Array, bounds: Array, f: Trace) -> Array:
    """The torques within ± `bounds` that cancel the most of `excess`, the acceleration beyond that which stops."""
    friction = guess.copy()
    for _ in range(_SWEEPS):
        for k, row in enumerate(mobility):
            others = np.delete(row, k) @ np.delete(friction, k) if len(row) > 1 else 0.0
            friction[k] = f.clip((excess[k] - others) / row[k], -bounds[k], bounds[k])
    return friction


def _inverse(matrix: Array) -> Array:
    """Of a symmetric positive definite matrix, by the sweep operator. Limbs that are not coupled cost nothing."""
    swept = matrix.copy()
    for k in reversed(range(len(swept))):
        pivot = 1 / swept[k, k]
        column = swept[:, k].copy()
        scaled = column * pivot
        for i, j in zip(*np.tril_indices(len(swept)), strict=True):
            swept[i, j] = swept[j, i] = swept[i, j] - scaled[i] * column[j]
        swept[:, k] = swept[k, :] = scaled
        swept[k, k] = -pivot
    return -swept
