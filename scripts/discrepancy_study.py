"""Whether the band of predicted torque holds on gears that obey none of our friction laws.

python scripts/discrepancy_study.py [--runs TWO_LINK THREE_JOINT] [--seed N] [--jobs N]

Each run draws its own gears, motion and noise, and logs 30 s. The fit then predicts the noise-free torque of another
motion. z is that prediction's error over its stated standard deviation: a true band holds 95%, with a median z of 0.67.
The plain fit is least squares on the exact states, with viscous and Coulomb friction.

The constants of `sysid/estimation/torque/discrepancy.py` are to be judged here, and never on the real rigs.
"""

import argparse
from collections import defaultdict
from typing import NamedTuple

import known_arms
import numpy as np
from scipy.signal import lfilter

import sysid
from sysid.arrays import Array
from sysid.parallel import ordered_map
from sysid.robot.robot import Robot

ARMS = {"two-link": (known_arms.two_link, 2), "three-joint": (known_arms.three_joint, 3)}
SLIDERS = 4  # of Maxwell's model of presliding
SLIDING_SPEED = 0.05  # rad/s: slower samples are not scored


class Case(NamedTuple):
    roughness: float  # scales every departure from viscous and Coulomb friction
    noise: float  # as a share of the torque's spread
    rate: float  # Hz
    pace: float  # of the motion


CASES = {
    "rough gears, quiet sensor": Case(1.0, 0.01, 250, 0.7),
    "rough gears, slow motion, loud sensor": Case(1.0, 0.12, 100, 0.3),
    "mild gears": Case(0.3, 0.05, 250, 0.7),
    "ideal gears": Case(0.0, 0.05, 250, 0.7),
}


class Task(NamedTuple):
    arm: str
    case: str
    seed: int


class Gears:
    """Maxwell's sliders, a speed law that saturates, friction that follows the load, two ripples and a cable."""

    def __init__(self, joints: int, roughness: float, seed: int) -> None:
        rng = np.random.default_rng([seed, 14])
        self.roughness = roughness
        self.coulomb = rng.uniform(0.5, 1.5, joints)
        self.viscous = rng.uniform(0.5, 1.5, joints)
        self.slip = rng.uniform(2e-3, 1e-2, joints) * np.geomspace(0.3, 4, SLIDERS)[:, None]  # rad
        self.knee = rng.uniform(0.3, 1.5, joints)  # rad/s
        self.by_load = rng.uniform(0.01, 0.06, joints)
        self.ripple = rng.uniform(0.02, 0.08, joints) * self.coulomb
        self.order = rng.uniform(15, 120, joints)
        self.cable = rng.uniform(0.03, 0.1, joints) * self.coulomb
        self.phases = rng.uniform(0, 2 * np.pi, (3, joints))

    def torque(self, q: Array, qd: Array, load: Array) -> Array:
        """Along a motion, (samples, joints)."""
        ideal = self.coulomb * np.sign(qd) + self.viscous * qd
        dry = self._direction(q, qd) * (self.coulomb + self.by_load * np.abs(load))
        wet = self.viscous * (0.6 * qd + 0.8 * self.knee * np.tanh(qd / self.knee))
        ripple = np.sin(self.order * q + self.phases[0]) + 0.5 * np.sin(2 * self.order * q + self.phases[1])
        cable = np.sin(2.5 * q + np.roll(q, 1, axis=1) + self.phases[2])
        rough = dry + wet + self.ripple * ripple + self.cable * cable
        return ideal + self.roughness * (rough - ideal)

    def _direction(self, q: Array, qd: Array) -> Array:
        """The sliders' mean deflection, from −1 to 1."""
        deflections = np.tile(np.sign(qd[0]), (SLIDERS, 1))
        found = np.empty(q.shape)
        for k, step in enumerate(np.diff(q, axis=0, prepend=q[:1])):
            deflections = np.clip(deflections + step / self.slip, -1, 1)
            found[k] = deflections.mean(axis=0)
        return found


def states_of(t: Array, joints: int, pace: float, seed: int) -> tuple[Array, Array, Array]:
    q, qd, qdd = known_arms.motion(pace * t, joints, seed)
    return q, pace * qd, pace**2 * qdd


def plain_regressor(robot: Robot, q: Array, qd: Array, qdd: Array) -> Array:
    own = np.eye(robot.size)
    rigid = sysid.derive(robot).regressor(q, qd, qdd)
    return np.dstack([rigid, qd[:, None, :] * own, np.sign(qd)[:, None, :] * own])


def study(task: Task) -> list[float]:
    """The share that the band holds, the median z, and the error over the plain fit's."""
    (rigid, joints), case = ARMS[task.arm], CASES[task.case]
    robot, gears = sysid.load_robot(task.arm), Gears(joints, case.roughness, task.seed)

    def torque(q: Array, qd: Array, qdd: Array) -> Array:
        load = rigid(q, qd, qdd)
        return load + gears.torque(q, qd, load)

    rng = np.random.default_rng([task.seed, 15])
    t = np.arange(0, 30, 1 / case.rate)
    logged = states_of(t, joints, case.pace, task.seed)
    tau = torque(*logged)
    coloured = lfilter([0.8], [1, -0.6], rng.normal(size=tau.shape), axis=0)
    tau = tau + case.noise * tau.std(axis=0) * coloured
    fit = sysid.identify(robot, sysid.Log(t, logged[0] + rng.normal(0, 2e-5, tau.shape), tau))

    later = np.arange(0, 15, 0.01)
    new = states_of(later, joints, case.pace, task.seed + 1_000_000)
    true, scored = torque(*new), np.abs(new[1]) > SLIDING_SPEED
    predicted = fit.predict(*new, t=later)
    low, high = predicted.interval(0.95)
    z = (2 * 1.96 * np.abs(true - predicted.mean) / (high - low))[scored]

    phi = plain_regressor(robot, *logged)
    plain = plain_regressor(robot, *new) @ np.linalg.lstsq(phi.reshape(tau.size, -1), tau.ravel(), rcond=None)[0]
    ours, theirs = (np.linalg.norm(((true - guess) / true.std(axis=0))[scored]) for guess in (predicted.mean, plain))
    return [float(np.mean(z < 1.96)), float(np.median(z)), float(ours / theirs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--runs", type=int, nargs=2, default=(20, 10), metavar="N", help="of each arm (default: %(default)s)")
    add("--seed", type=int, default=0, help="of the first run")
    add("--jobs", type=int, metavar="N", help="processes to work in (default: one a core)")
    arguments = parser.parse_args()
    runs = zip(ARMS, arguments.runs, strict=True)
    tasks = [Task(arm, case, arguments.seed + k) for arm, count in runs for case in CASES for k in range(count)]
    rows = defaultdict(list)
    for task, figures in zip(tasks, ordered_map(study, tasks, jobs=arguments.jobs, label="identifying"), strict=True):
        rows[task.arm, task.case].append(figures)
    print("| Arm | Case | Runs | Band holds | Worst run | Median z | Error over the plain fit's |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    for (arm, case), found in rows.items():
        held, z, error = np.mean(found, axis=0)
        worst = np.min(found, axis=0)[0]
        print(f"| {arm} | {case} | {len(found)} | {held:.0%} | {worst:.0%} | {z:.2f} | {error:.2f} |")


if __name__ == "__main__":
    main()
