"""How closely a load is weighed, and how often the 95% intervals hold the truth.

python scripts/payload_study.py [--runs N]
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pybullet_data

import sysid
from sysid.tables import table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import loaded_arms

LOGS = {
    "5 s of motion": lambda arm, seed: arm.moving(5, seed),
    "12 poses, friction anywhere": lambda arm, seed: arm.posing(12, seed),
    "12 poses, friction by approach": lambda arm, seed: arm.posing(12, seed, approach=True),
    "6 poses and the moves between": lambda arm, seed: arm.posing(6, seed, move=2.0),
}


def study(name: str, description: str, bare: loaded_arms.Arm, truth: list[float], runs: int) -> Iterator[list[str]]:
    """`truth` is the mass, the centre, and the inertia about each axis. Every run has a fit of its own."""
    robot, loaded = sysid.load_robot(description), bare.loaded(truth[0], truth[1:4], truth[4] * np.eye(3))
    fits = [sysid.identify(robot, bare.moving(20, seed)) for seed in range(runs)]
    for kind, record in LOGS.items():
        found = [sysid.identify_payload(fit, record(loaded, 1000 + seed)) for seed, fit in enumerate(fits)]
        estimates = [(p.mass, *p.centre, p.inertia["izz"]) for p in found]
        errors = np.array([[e.value for e in row] for row in estimates]) - truth
        held = np.abs(errors) <= [[e.interval()[1] - e.value for e in row] for row in estimates]
        parts = [part[np.isfinite(part)] for part in np.split(np.where(np.isnan(errors), np.nan, held), [1, 4], axis=1)]
        mass, centre = (np.sqrt(np.nanmean(part**2)) for part in (errors[:, 0] / truth[0], errors[:, 1:4]))
        shares = [f"{part.mean():.0%}" if part.size else "-" for part in parts]
        flagged = sum(bool(p.findings) for p in found)
        yield [name, kind, f"{mass:.2%}", f"{1000 * centre:.1f} mm", *shares, str(flagged)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    runs, iiwa = parser.parse_args().runs, f"{pybullet_data.getDataPath()}/kuka_iiwa/model.urdf"
    rows = [
        *study("two-link", "two-link", loaded_arms.planar(), [0.5, 0.3, 0, 0, 0.002], runs),
        *study("iiwa", iiwa, loaded_arms.built(iiwa), [1.2, 0.02, -0.01, 0.09, 0.002], runs),
    ]
    print(table(("arm", "log", "mass off", "centre off", "mass held", "centre held", "izz held", "findings"), rows))


if __name__ == "__main__":
    main()
