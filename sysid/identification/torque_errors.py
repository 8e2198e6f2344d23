"""Errors of torque as an engineer reads them: in percent and in N·m, over the arm and at its worst joint."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.estimation.posterior import Posterior
from sysid.robot.robot import Robot
from sysid.tables import figure, percent

GRADES = ("Good", "Fair", "Poor")
# The errors from which a fit is fair, and poor. The arm's error is mostly that of its heaviest joints, so each joint
# is judged too. One joint's varies more from motion to motion, and gets the limits at which a validation may fail.
_ARM_LIMITS = (0.05, 0.15)
_JOINT_LIMITS = (0.10, 0.50)
_NOISE_MARGIN = 1.3  # times the sensor's white noise: what a perfect model may leave on held-out samples of a short log


@dataclass(frozen=True, eq=False)
class TorqueErrors:
    """A joint with no usable torque has NaN."""

    robot: Robot
    shares: Array  # ‖τ − τ̂‖/‖τ‖ for each joint, then over all the joints
    rms: Array  # (joints,), N·m or N
    noise: Array  # (joints,), N·m or N: the RMS of the sensor's white noise in the same band

    @property
    def worst(self) -> int:
        """The joint with the largest share."""
        return int(np.argmax(np.nan_to_num(self.shares[:-1])))

    @property
    def grade(self) -> str:
        """The worse of the arm's and of any joint's. A joint that bears little is not blamed for its sensor's noise."""
        of_noise = np.minimum(_NOISE_MARGIN * self.noise / np.maximum(self.rms, 1e-300), 1)
        beyond_noise = np.nan_to_num(self.shares[:-1] * np.sqrt(1 - of_noise**2))
        of_arm = np.searchsorted(_ARM_LIMITS, self.shares[-1], side="right")
        of_joints = np.searchsorted(_JOINT_LIMITS, beyond_noise.max(), side="right")
        return GRADES[max(int(of_arm), int(of_joints))]

    def torque(self, joint: int) -> str:
        """As in "0.12 N·m"."""
        size = float(self.rms[joint])
        return f"{figure(size)} {self.robot.joints[joint].torque_unit}" if np.isfinite(size) else "-"

    def overall_torque(self) -> str:
        """As in " (0.12 N·m RMS)". It is empty for an arm with both hinges and slides, whose units differ."""
        units = {joint.torque_unit for joint in self.robot.joints}
        if len(units) > 1 or np.isnan(self.rms).all():
            return ""
        return f" ({figure(float(np.sqrt(np.nanmean(self.rms**2))))} {units.pop()} RMS)"

    def worst_joint(self) -> str:
        """A sentence after a space, or nothing if only one joint was scored."""
        if np.isfinite(self.shares[:-1]).sum() < 2:
            return ""
        joint = self.worst
        size = f"{percent(self.shares[joint])} ({self.torque(joint)})"
        is_noise = self.shares[joint] > _JOINT_LIMITS[0] and self.rms[joint] <= _NOISE_MARGIN * self.noise[joint]
        cause = ", which is its sensor's noise" if is_noise else ""
        return f" The worst joint is {self.robot.joint_names[joint]}, with {size}{cause}."


def held_out_errors(posterior: Posterior) -> TorqueErrors:
    """Of a fit to torque. An old file has only the RMS of all its logs' torque, rest included, to size them by."""
    shares = np.array(posterior.scores.held_out)
    torque = posterior.activity.torque if posterior.scored_torque is None else posterior.scored_torque
    return TorqueErrors(posterior.robot, shares, shares[:-1] * torque, noise_in_band(posterior))


def noise_in_band(posterior: Posterior) -> Array:
    """(joints,): a sample's noise, if it is white, after the logs' low-pass filter."""
    floor, growth = posterior.noise.T
    passed = np.mean([min(2 * log.cutoff / log.rate, 1) for log in posterior.logs])
    return (floor + growth * posterior.activity.torque) * np.sqrt(passed)
