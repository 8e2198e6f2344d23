"""Count the pushes that `find_contacts` finds, and its false alarms, in PyBullet and on real logs.

python scripts/contact_study.py [--data DATA] [--seeds N]

In PyBullet the pushes move the arm. DATA is as for rigs.py. Its logs have no contacts, so there a push is taken off the
logged torque, as a stiff arm's motors would bear it. Each push lasts 0.3 s, and is twice the stated sensitivity.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from rigs import RIGS, Bench

import sysid
from sysid.arrays import Array
from sysid.contacts.find_contacts import Contacts
from sysid.logs.motion import Motion
from sysid.notices import kinds_of
from sysid.simulation.scenario import Push, load_scenario
from sysid.tables import figure, table

SCENARIOS = ("two-link", "two-link-messy", "three-joint-geared", "six-joint")
DURATION, SPACING, SIZE = 0.3, 2.5, 2.0  # of the pushes: s, s, and times the sensitivity
HEADER = ("arm", "untouched, s", "false alarms", "pushes found", "events besides", "feels")


def pushes_for(seconds: float, sensitivity: Array) -> tuple[Push, ...]:
    """At each joint in turn, one way and then the other."""
    joints = np.flatnonzero(np.isfinite(sensitivity))
    times = np.arange(1.0, seconds - 1.0, SPACING)
    turns = zip(np.resize(joints, len(times)).tolist(), times.tolist(), strict=True)
    return tuple(Push(j, t, DURATION, (-1) ** k * SIZE * sensitivity[j]) for k, (j, t) in enumerate(turns))


def tally(calm: Contacts, touched: Contacts, pushes: Sequence[Push]) -> list[float]:
    """Seconds and false alarms without pushes; then pushes found, pushes, and events that are none of them."""
    near = np.array(
        [[start < push.time + DURATION and push.time < end for push in pushes] for *_, (start, end) in touched.events]
    ).reshape(-1, len(pushes))
    return [np.ptp(calm.t), len(calm.events), near.any(axis=0).sum(), len(pushes), np.sum(~near.any(axis=1))]


def row(name: str, tallies: list[list[float]], fit: sysid.Fit, sensitivity: Array) -> list[str]:
    seconds, alarms, found, count, besides = np.sum(tallies, axis=0).round().astype(int)
    feels = f"{figure(np.nanmin(sensitivity))} to {figure(np.nanmax(sensitivity))} {fit.robot.joints[0].torque_unit}"
    return [name, str(seconds), str(alarms), f"{found} of {count}", str(besides), feels]


def simulated(name: str, seeds: int) -> Iterator[list[str]]:
    scenario = replace(load_scenario(name), duration=20.0)
    log = sysid.simulate(scenario).log
    fit = sysid.identify(scenario.description, log)
    if "outliers" in kinds_of(fit.logs[0].notices):
        print(f"{name}: identify left out part of an untouched log.")
    t = np.arange(0, 20, 0.002)
    pose = np.tile(log.q[len(log.q) // 2], (len(t), 1))
    for state, motion in (("moving", None), ("at_rest", Motion(t, pose, 0 * pose, 0 * pose))):
        tallies = []
        for seed in range(100, 100 + seeds):
            calm = sysid.find_contacts(fit, sysid.simulate(scenario, motion=motion, seed=seed).log)
            sensitivity = getattr(calm.sensitivity, state)
            pushes = pushes_for(20.0, sensitivity)
            run = sysid.simulate(replace(scenario, pushes=pushes), motion=motion, seed=seed)
            tallies.append(tally(calm, sysid.find_contacts(fit, run.log), pushes))
        yield row(f"{name}, {state.replace('_', ' ')}", tallies, fit, sensitivity)


def real(name: str, data: Path, scratch: Path) -> list[str]:
    bench = Bench(name, data, scratch)
    fit, tallies = bench.identify(bench.rig.train), []
    for log in bench.read(bench.rig.test):
        calm = sysid.find_contacts(fit, log)
        pushes, tau = pushes_for(np.ptp(log.t), calm.sensitivity.moving), log.torque.copy()
        for push in pushes:
            tau[:, push.joint] -= push.at(log.t - log.t[0])
        tallies.append(tally(calm, sysid.find_contacts(fit, replace(log, tau=tau)), pushes))
    return row(bench.rig.title, tallies, fit, calm.sensitivity.moving)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help="the folder of real logs")
    parser.add_argument("--seeds", type=int, default=2, help="simulated logs of each kind")
    arguments = parser.parse_args()
    rows = [own for name in SCENARIOS if arguments.seeds for own in simulated(name, arguments.seeds)]
    if arguments.data:
        with tempfile.TemporaryDirectory() as scratch:
            rows += [real(name, arguments.data, Path(scratch)) for name in RIGS]
    print(table(HEADER, rows, "<>>>>>"))


if __name__ == "__main__":
    main()
