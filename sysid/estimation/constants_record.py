"""What a Posterior keeps of the torque constants that a weighed load gave."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.estimation.intervals import ParameterEstimate, Source, half_width
from sysid.robot.robot import Robot

_MOSTLY_PRIOR = 0.5
_WIDEST = 30.0  # times: no arm's constants are further apart


@dataclass(frozen=True, eq=False)
class TorqueConstants:
    """The two roots share their columns: together they are a square root of one covariance."""

    values: Array  # (joints,): the torque for one unit of the logged effort
    root: Array  # (joints, any): of their errors, as shares of them
    base_root: Array  # (base parameters, any): of the errors that go with those. Hidden rotors are included.
    prior_share: Array  # (joints,): how much of each one's variance only the description and the priors bound
    load_mass: float  # kg
    load_link: str

    def estimates(self, robot: Robot, dof: float) -> dict[str, ParameterEstimate]:
        """By name, as `torque_constant2`.

        The error is Gaussian in the constant where the arm's torque is what is in doubt, and in its reciprocal where
        the joint's current is. The interval spans both.
        """
        found = {}
        stds = np.linalg.norm(self.root, axis=1)
        for k, joint in enumerate(robot.joints):
            value, share = float(self.values[k]), float(self.prior_share[k])
            least = max(1 - half_width(0.95, dof) * float(stds[k]), 1 / _WIDEST)
            low, high = sorted((value * least, value / least))
            source: Source = "prior" if share > _MOSTLY_PRIOR else "data"
            std, unit = abs(value) * float(stds[k]), f"{joint.torque_unit}/unit"
            estimate = ParameterEstimate(value, std, unit, source, joint.name, share, dof, (low, high))
            found[f"torque_constant{k + 1}"] = estimate
        return found
