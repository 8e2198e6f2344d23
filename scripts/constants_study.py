"""How closely a weighed load gives the torque constants, and how often their 95% intervals hold the truth.

python scripts/constants_study.py [--runs TWO_LINK SIX_JOINT]

The gears are those of discrepancy_study.py, which obey none of our friction laws. Each run draws its own gears,
constants, motions and noise, and logs 20 s bare and 20 s loaded. The loaded log has 30% more friction.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from discrepancy_study import Gears
from known_arms import MODELS

import sysid
from sysid.arrays import Array
from sysid.tables import table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import loaded_arms

NOISE = 0.03  # of the spread of each joint's torque
WARMTH = 1.3  # of the loaded log's friction


def current_log(arm: loaded_arms.Arm, gears: Gears, constants: Array, warmth: float, seed: int) -> sysid.Log:
    t, rng = np.arange(0, 20, 0.008), np.random.default_rng(seed)
    q, qd, qdd = loaded_arms.waves(len(constants), t, rng)
    rigid = loaded_arms.rigid_torque(arm.model, [q, qd, qdd])
    size = 2 * arm.friction  # of the gears' friction, which is about 1 as they draw it
    tau = rigid + warmth * size * gears.torque(q, qd, rigid / size) + NOISE * arm.level * rng.normal(size=q.shape)
    return sysid.Log(t, q + rng.normal(0, 2e-5, q.shape), tau / constants)


def study(name: str, bare: loaded_arms.Arm, mass: float, centre: list[float], runs: int) -> list[str]:
    robot, loaded = sysid.load_robot(name), bare.loaded(mass, centre, 1e-3 * np.eye(3), wear=1.0)
    errors, reaches, held = [], [], []
    for seed in range(runs):
        gears, constants = Gears(robot.size, 1.0, seed), np.random.default_rng(seed).uniform(4, 14, robot.size)
        without = current_log(bare, gears, constants, 1.0, 2 * seed)
        carrying = current_log(loaded, gears, constants, WARMTH, 2 * seed + 1)
        fit = sysid.identify(robot, without, loaded=carrying, load_mass=mass)
        found = [fit.parameters[f"torque_constant{k + 1}"] for k in range(robot.size)]
        low, high = np.transpose([own.interval() for own in found])
        errors.append([own.value for own in found] / constants - 1)
        reaches.append((high - low) / 2 / constants)
        held.append((low < constants) & (constants < high))
    by_joint = np.sqrt(np.mean(np.square(errors), axis=0)), np.median(reaches, axis=0)
    cells = [" ".join(f"{100 * share:.1f}" for share in shares) for shares in by_joint]
    return [name, f"{mass:g} kg", str(runs), *cells, f"{np.mean(held):.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, nargs=2, default=[20, 8])
    runs = parser.parse_args().runs
    rows = [
        study("two-link", loaded_arms.planar(), 0.5, [0.3, 0, 0.03], runs[0]),
        study("six-joint", loaded_arms.built(MODELS / "six-joint.urdf"), 1.5, [0.05, -0.02, 0.1], runs[1]),
    ]
    print(table(("arm", "load", "runs", "RMS error by joint, %", "half interval, %", "held"), rows))


if __name__ == "__main__":
    main()
