"""An arm's regressor as the optimiser needs it: smooth where a motor reverses, and with its gradient."""

from collections.abc import Callable

import numpy as np

from sysid.arrays import Array
from sysid.drives.columns import drive_columns, motor_state
from sysid.drives.term import MotorState
from sysid.dynamics.kernel import compile_kernel, evaluate
from sysid.dynamics.model import Model
from sysid.excitation.adjoint import adjoint

CREEP = 0.08  # of a motor's top speed: dry friction fades below it, so nothing is gained by creeping
STEP = 1e-6


class SmoothRegressor:
    """`parameters` are the arm's, on which load-dependent friction depends. `speeds`, (joints,), are the top speeds."""

    def __init__(self, model: Model, parameters: Array, speeds: Array) -> None:
        self._model, self._rigid_parameters = model, parameters[: model.rigid]
        self._creep = CREEP * np.linalg.norm(model.robot.coupling * speeds, axis=1)
        self._adjoint = compile_kernel(adjoint(model.dynamics.program))
        self._owners = np.eye(model.robot.size)[[term.motor for term in model.drives]]  # (terms, motors)

    def __call__(self, states: Array) -> tuple[Array, Callable[[Array], Array]]:
        """φ, (joints, parameters, samples), at states (3, samples, joints), and its pull-back.

        The pull-back takes a cost's gradient by φ and gives its gradient by the states.
        """
        model = self._model
        q, qd, qdd = states
        rigid = model.dynamics.regressor(q, qd, qdd).transpose(1, 2, 0)
        motors = motor_state(model.robot.coupling, q, qd, qdd, (self._rigid_parameters @ rigid).T)
        columns = self._columns(motors)

        def pull_back(by_phi: Array) -> Array:
            by_columns = np.einsum("jts,tj->st", by_phi[:, model.rigid :], model.joint_shares)
            nudged = (motors._replace(**{name: getattr(motors, name) + STEP}) for name in MotorState._fields[:4])
            by_motors = np.array([(self._columns(m) - columns) / STEP * by_columns @ self._owners for m in nudged])
            by_rigid = by_phi[:, : model.rigid]
            if by_motors[3].any():
                by_torque = np.linalg.solve(model.robot.coupling, by_motors[3].T)
                by_rigid = by_rigid + by_torque[:, None] * self._rigid_parameters[:, None]
            inputs = np.concatenate([q.T, qd.T, qdd.T, by_rigid[model.dynamics.reaches]])
            by_states = evaluate(self._adjoint, 3 * model.robot.size, inputs).reshape(3, model.robot.size, -1)
            return by_states.transpose(0, 2, 1) + by_motors[:3] @ model.robot.coupling

        return np.concatenate([rigid, model.joint_shares.T[:, :, None] * columns.T], axis=1), pull_back

    def _columns(self, motors: MotorState) -> Array:
        return drive_columns(self._model.drives, motors._replace(direction=np.tanh(motors.speed / self._creep)))
