"""How often the intervals of links' values hold the truth, on logs that excite an arm weakly.

python scripts/prior_intervals.py [RUNS] [CASE ...]

Each run draws an arm whose masses and lengths are within a factor of 3 of the description's at 95%, as the prior says.
The arm has two links, but in the case `geared`: that is the six-joint arm, with its own lengths and with heavy rotors.
"""

import os
import sys
import time
from collections import defaultdict
from dataclasses import replace

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

import sysid
from sysid.consistency.link_values import physical_values, symbol_of
from sysid.drives.drive import Drive
from sysid.robot.inertial import Inertial
from sysid.robot.planar import with_planar_values

# Each joint's frequencies in Hz, their amplitude in rad, and the noise as a share of the torque.
CASES = {
    "one-frequency": ([[0.5], [0.5]], 0.4, 0.1),
    "slow": ([[0.05, 0.11], [0.07, 0.13]], 0.5, 0.05),
    "small": ([[0.4, 0.9], [0.6, 1.1]], 0.04, 0.1),
    "noisy": ([[0.25], [0.25]], 0.5, 0.5),
    "brisk": ([[0.2, 0.5, 0.9], [0.3, 0.6, 1.0]], 0.5, 0.02),
    "geared": (np.linspace(1, 1.5, 6)[:, None] * [0.1, 0.27], 0.6, 0.05),
}
LOG_STD = np.log(3) / 1.96


def drawn_spatial_arm(robot, rng):
    bodies = []
    for body in robot.bodies:
        heavier, wider = np.exp(LOG_STD * rng.normal(size=2))
        old = body.inertial
        new = Inertial.about_centre(
            heavier * old.mass, old.centre + rng.normal(0, 0.01, 3), heavier * wider * old.inertia
        )
        bodies.append(replace(body, inertial=new))
    rotors = np.geomspace(2, 0.1, robot.size) * rng.uniform(0.5, 1.5, robot.size)
    return replace(robot, bodies=tuple(bodies)).with_drives(Drive(rotor=rotor) for rotor in rotors)


def drawn_planar_arm(robot, rng):
    nominal, values = physical_values(robot), {}
    for i in "12":
        mass, length = (nominal[symbol + i] * np.exp(LOG_STD * rng.normal()) for symbol in "ml")
        centre, gyration = length * rng.uniform(0.1, 1.0), length * rng.uniform(0.1, 0.4)
        values |= {f"m{i}": mass, f"l{i}": length, f"lg{i}": centre, f"J{i}": mass * gyration**2}
    return with_planar_values(robot, values)


def weak_log(arm, case, rng):
    frequencies, amplitude, noise = CASES[case]
    t, omega = np.arange(0, 20, 0.01), 2 * np.pi * np.array(frequencies)
    phase = omega * t[:, None, None] + rng.uniform(0, 2 * np.pi, omega.shape)
    q = amplitude * np.sin(phase).sum(axis=2)
    qd = amplitude * (omega * np.cos(phase)).sum(axis=2)
    qdd = -amplitude * (omega**2 * np.sin(phase)).sum(axis=2)
    tau = sysid.inverse_dynamics(arm, q, qd, qdd)
    size = tau.std(axis=0)
    tau += size * (0.1 * qd + 0.1 * np.sign(qd) + noise * rng.normal(size=tau.shape))
    return sysid.Log(t, q, tau)


def study(case, runs):
    robot = sysid.load_robot("six-joint" if case == "geared" else "double-pendulum")
    held, seconds, refused = defaultdict(list), 0.0, 0
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        arm = drawn_planar_arm(robot, rng) if robot.lengths else drawn_spatial_arm(robot, rng)
        try:
            fit = sysid.identify(robot, weak_log(arm, case, rng))
        except sysid.SysidError:
            refused += 1
            continue
        start = time.process_time()
        hidden = {rotor.name: arm.drive_value(rotor) for rotor in arm.drive_parameters if rotor.motor < 2}
        for name, truth in (physical_values(arm) | hidden).items():
            estimate = fit.parameters[name]
            low, high = estimate.interval()
            for key in (estimate.source, f"{estimate.source} {symbol_of(name)}"):
                held[key].append(low <= truth <= high)
        seconds += time.process_time() - start
    print(f"{case}: {runs - refused} fits, {1000 * seconds / (runs - refused):.0f} ms each for the links' values")
    for key in sorted(held):
        print(f"  {key:10} {np.mean(held[key]):6.1%} of {len(held[key]):4}")


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        study(case, int(sys.argv[1]) if sys.argv[1:] else 100)
