"""For the coverage study: simulated arms that depart from their drawing, and from our model, as real ones do."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

import sysid
from sysid.arrays import Array
from sysid.dynamics.torque import torque_of
from sysid.robot.robot import Robot
from sysid.robot.rotations import turn
from sysid.simulation.scenario import Scenario

WORKSHOP_ANGLE = np.radians(0.7)  # the standard deviation of a tilt and of a zero
SCALE_ERROR = 0.03  # and of a joint's torque scale


def geared(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    """Presliding, and friction that follows speed, load and angle, with shapes that the estimator does not try."""
    drives = []
    for joint in scenario.truth.joints:
        dry, wet = 2 * joint.drive.coulomb, 2 * joint.drive.viscous
        drive = joint.drive.changed(
            coulomb=dry,
            viscous=0.5 * wet,
            sublinear=rng.uniform(0.3, 0.8) * wet,
            load=rng.uniform(0.02, 0.06),
            presliding=rng.uniform(0.6, 0.9) * dry,
            presliding_distance=float(np.exp(rng.uniform(np.log(2e-3), np.log(2e-2)))),
            angle_sin=dry * rng.normal(0, 0.05),
            angle_cos=dry * rng.normal(0, 0.05),
            angle_order=rng.uniform(1, 4),
        )
        drives.append(drive)
    return replace(scenario, truth=scenario.truth.with_drives(drives))


def rippled(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    """Much of this ripple is faster than the feedback, so it shakes the arm and never reaches the logged torque."""
    drives = []
    for joint in scenario.truth.joints:
        sine, cosine = joint.drive.coulomb * rng.normal(0, 0.05, 2)
        drives.append(joint.drive.changed(ripple_sin=sine, ripple_cos=cosine, ripple_order=rng.uniform(20, 160)))
    return replace(scenario, truth=scenario.truth.with_drives(drives))


def misbuilt(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    """A tilted base, joint zeros that are off, and a torque scale of its own for each joint but the first."""
    arm = scenario.truth
    tilt = rng.normal(0, WORKSHOP_ANGLE, 3)
    angle = float(np.linalg.norm(tilt))
    zeros = rng.normal(0, WORKSHOP_ANGLE, arm.size)
    scales = np.append(0, rng.normal(0, SCALE_ERROR, arm.size - 1))
    arm = replace(
        arm,
        gravity=turn(tilt / angle, angle) @ arm.gravity,
        bodies=tuple(replace(body, offset=body.offset + zeros[body.coordinate]) for body in arm.bodies),
    )
    drives = [joint.drive.changed(scale_error=scale) for joint, scale in zip(arm.joints, scales, strict=True)]
    return replace(scenario, truth=arm.with_drives(drives))


def low_passed(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    return replace(scenario, sensors=replace(scenario.sensors, position_cutoff=5.0))


Flaw = Callable[[Scenario, np.random.Generator], Scenario]

# What is done to the scenario, and a cable's RMS torque as a share of each joint's.
FLAWS: dict[str, tuple[tuple[Flaw, ...], float]] = {
    "real gears": ((geared,), 0.0),
    "gears with a fast ripple": ((geared, rippled), 0.0),
    "tilt, zeros and torque scales": ((misbuilt,), 0.0),
    "positions low-passed at 5 Hz": ((low_passed,), 0.0),
    "a cable": ((), 0.01),
    "gears, misalignment and a cable": ((geared, misbuilt), 0.01),
}


class FlawedArm:
    """`torques`, (joints,), are the RMS torques that size its cable."""

    def __init__(self, scenario: Scenario, flaw: str, torques: Array, rng: np.random.Generator) -> None:
        changes, cable = FLAWS[flaw]
        for change in changes:
            scenario = change(scenario, rng)
        self.scenario = scenario
        self._cable = np.sqrt(2) * cable * torques
        self._own, self._neighbours, self._phase = rng.uniform(1, 3, (3, len(torques)))

    @property
    def truth(self) -> Robot:
        return self.scenario.truth

    def log(self, seed: int) -> sysid.Log:
        """The motors bear the cable, so it is in the logged torque and does not change the motion."""
        run = sysid.simulate(self.scenario, seed=seed)
        return replace(run.log, tau=run.log.torque + self._cable_torque(run.states.q))

    def torque(self, t: Array, q: Array, qd: Array, qdd: Array) -> Array:
        return torque_of(self.truth).along(q, qd, qdd, t) + self._cable_torque(q)

    def _cable_torque(self, q: Array) -> Array:
        return self._cable * np.sin(self._own * q + self._neighbours * np.roll(q, 1, axis=1) + self._phase)
