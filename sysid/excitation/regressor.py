"""An arm's regressor as the optimiser needs it: smooth where a motor reverses, and with its gradient."""

from collections.abc import Callable

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import (
    Memories,
    drive_columns,
    first_order_recursion,
    memories_along,
    motor_state,
    relaxation_of,
)
from sysid.drives.drive import DriveParameter
from sysid.drives.term import MotorState
from sysid.dynamics.kernel import compile_kernel, evaluate
from sysid.dynamics.model import Model
from sysid.excitation.adjoint import adjoint
from sysid.robot.robot import Robot

CREEP = 0.08  # of a motor's top speed: dry friction fades below it, so nothing is gained by creeping
STEP = 1e-6
_SIGNALS = MotorState._fields[:4]  # position, speed, acceleration and load


class SmoothRegressor:
    """`parameters` are the arm's, on which load-dependent friction depends. `speeds`, (joints,), are the top speeds.

    The samples are `seconds` apart along a motion, which the drive terms may remember. A guess of that memory from
    each state alone would reward a motor for slowing down without turning round.
    """

    def __init__(self, model: Model, parameters: Array, speeds: Array, seconds: float) -> None:
        self._model, self._rigid_parameters, self._seconds = model, parameters[: model.rigid], seconds
        self._creep = CREEP * np.linalg.norm(model.robot.coupling * speeds, axis=1)
        self._drives = [_slowest(parameter, model.robot) for parameter in model.drives]
        self._adjoint = compile_kernel(adjoint(model.dynamics.program))
        self._owners = np.eye(model.robot.size)[[term.motor for term in model.drives]]  # (terms, motors)

    def __call__(self, states: Array) -> tuple[Array, Callable[[Array], Array]]:
        """φ, (joints, parameters, samples), at states (3, samples, joints), and its pull-back.

        The pull-back takes a cost's gradient by φ and gives its gradient by the states.
        """
        model = self._model
        q, qd, qdd = states
        rigid = model.dynamics.regressor(q, qd, qdd).transpose(1, 2, 0)
        motors = self._smoothed(motor_state(model.robot.coupling, q, qd, qdd, (self._rigid_parameters @ rigid).T))
        memories = memories_along(self._drives, motors, self._seconds * np.arange(len(q)))
        columns = drive_columns(self._drives, motors, memories)

        def pull_back(by_phi: Array) -> Array:
            by_columns = np.einsum("jts,tj->st", by_phi[:, model.rigid :], model.joint_shares)
            by_motors = self._by_motors(motors, memories, columns, by_columns)
            by_rigid = by_phi[:, : model.rigid]
            if by_motors[3].any():
                by_torque = np.linalg.solve(model.robot.coupling, by_motors[3].T)
                by_rigid = by_rigid + by_torque[:, None] * self._rigid_parameters[:, None]
            inputs = np.concatenate([q.T, qd.T, qdd.T, by_rigid[model.dynamics.reaches]])
            by_states = evaluate(self._adjoint, 3 * model.robot.size, inputs).reshape(3, model.robot.size, -1)
            return by_states.transpose(0, 2, 1) + by_motors[:3] @ model.robot.coupling

        return np.concatenate([rigid, model.joint_shares.T[:, :, None] * columns.T], axis=1), pull_back

    def _smoothed(self, motors: MotorState) -> MotorState:
        return motors._replace(direction=np.tanh(motors.speed / self._creep))

    def _by_motors(self, motors: MotorState, memories: Memories, columns: Array, by_columns: Array) -> Array:
        """The gradient by each of `_SIGNALS`, (4, samples, motors), from that by the drives' columns."""
        nudged = [self._smoothed(motors._replace(**{name: getattr(motors, name) + STEP})) for name in _SIGNALS]
        slopes = [(drive_columns(self._drives, state, memories) - columns) / STEP for state in nudged]
        by_motors = np.array([slope * by_columns @ self._owners for slope in slopes])
        for first, memory in memories.items():
            start = self._drives.index(first)
            own = slice(start, start + len(first.term.coefficients))
            ahead = drive_columns(self._drives[own], motors, {first: memory + STEP})
            by_memory = np.sum((ahead - columns[:, own]) / STEP * by_columns[:, own], axis=1)
            by_motors[:3, 1:, first.motor] += self._through_memory(first, motors, nudged[:3], memory, by_memory)
        return by_motors

    def _through_memory(
        self, first: DriveParameter, motors: MotorState, nudged: list[MotorState], memory: Array, by_memory: Array
    ) -> Array:
        """The gradient by the nudged signals at all samples but the first, where a motion is at rest anyway.

        With z[k] = keep[k]·z[k − 1] + (1 − keep[k])·target[k], the adjoint is
        λ[k] = by_memory[k] + keep[k + 1]·λ[k + 1].
        """

        def step(state: MotorState) -> tuple[Array, Array]:
            keep, target = relaxation_of(first, state, np.full(len(memory), self._seconds))
            return keep[1:], target[1:] + keep[1:] * (memory[:-1] - target[1:])

        keep, reached = step(motors)
        backwards = first_order_recursion(np.append(keep[1:], 0)[::-1], by_memory[:0:-1], 0.0)
        return np.array([(step(state)[1] - reached) / STEP * backwards[::-1] for state in nudged])


def _slowest(parameter: DriveParameter, robot: Robot) -> DriveParameter:
    """With the largest of its shapes, if it has a memory.

    A short memory is over within a sample or two, and the search would move samples onto it in place of adding
    reversals. On the two-link arm that doubled the variance of the predicted torque.
    """
    if not parameter.term.has_memory:
        return parameter
    return parameter._replace(shape=max(parameter.term.shapes(robot.joints[parameter.motor].kind == "prismatic")))
