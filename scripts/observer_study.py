"""How soon the generated observer feels a push in PyBullet, and how often it tells a contact where there is none.

    python scripts/observer_study.py [SCENARIO ...]

Each arm is identified from its scenario's log, and then follows new motions under its generated `control`. The observer
gets noisy encoders, their differences as the speed, and the torque with the scenario's noise but without its spikes.
A push is a step of torque on one joint, as a multiple of the threshold at rest that `sysid controller` prints.
"""

import runpy
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import sysid
from sysid.logs.motion import Motion
from sysid.simulation.plant import Plant
from sysid.simulation.reference import random_motion
from sysid.simulation.sensors import Encoders, measure_torque
from sysid.tables import table
from sysid.validation.closed_loop import follow, law_of

SCENARIOS = ("two-link", "three-joint", "three-joint-geared")
RATE = 1000  # Hz
QUIET_RUNS, MOVING, STANDING = 4, 12, 3  # and the seconds of each
PUSHES, SIZES = 6, (2.0, 4.0)
BEFORE, AFTER = 700, 300  # ticks of a trial with a push


class Pushed:
    """A plant on which an external torque, (ticks, joints), acts too."""

    def __init__(self, plant, push):
        self.reset, self.state, self.holding_torque = plant.reset, plant.state, plant.holding_torque
        self._plant, self._push = plant, iter(push)

    def step(self, tau):
        self._plant.step(tau + next(self._push))


def sensed(truth, module, motion, push, seed):
    """Each tick's q and q̇, and the torque of the tick before, as the sensors give them: (3, ticks − 1, joints)."""
    readings, control = [], law_of(module)

    def law(q, qd, *reference):
        readings.append((q, qd))
        return control(q, qd, *reference)

    with Plant(truth.robot, rate=RATE) as plant:
        effort = follow(Pushed(plant, push), law, motion, Encoders(truth.sensors, seed)).effort
    tau = measure_torque(replace(truth.sensors, spikes=0), motion.t, effort, np.random.default_rng(seed))
    q, qd = np.swapaxes(readings, 0, 1)
    return np.array([q[1:], qd[1:], tau[:-1]])


def contacts(observer, signals):
    """(ticks, joints) of bool."""
    found = []
    for q, qd, tau in zip(*signals.tolist(), strict=True):
        observer.update(q, qd, tau)
        found.append(list(observer.contact))
    return np.array(found, bool)


def part(motion, ticks):
    """Past its end, a motion stands still."""
    ticks = np.minimum(ticks, len(motion.t) - 1)
    return Motion(np.arange(len(ticks)) / RATE, motion.q[ticks], motion.qd[ticks], motion.qdd[ticks])


def false_alarms(truth, module):
    count = 0
    for seed in range(100, 100 + QUIET_RUNS):
        motion = part(random_motion(truth.robot, MOVING, RATE, seed), np.arange((MOVING + STANDING) * RATE))
        alarm = contacts(module["Observer"](), sensed(truth, module, motion, 0 * motion.q, seed)).any(axis=1)
        count += np.sum(alarm[1:] & ~alarm[:-1])
    return count


def detection_times(truth, module, sizes, moving):
    """In ms, until the pushed joint is past its threshold. It is infinite for a push that was missed."""
    whole, times = random_motion(truth.robot, MOVING, RATE, 200), []
    for trial in range(PUSHES):
        joint, start = trial % truth.robot.size, (2 + trial) * RATE
        motion = part(whole, start + moving * np.arange(BEFORE + AFTER))
        if not moving:
            motion = Motion(motion.t, motion.q, 0 * motion.qd, 0 * motion.qdd)
        push = np.zeros(motion.q.shape)
        push[BEFORE:, joint] = (-1) ** (trial // truth.robot.size) * sizes[joint]
        felt = contacts(module["Observer"](), sensed(truth, module, motion, push, trial))[BEFORE:, joint]
        times.append(1e3 * (felt.argmax() + 1) / RATE if felt.any() else np.inf)
    return times


def main():
    rows = []
    for scenario in sys.argv[1:] or SCENARIOS:
        run = sysid.simulate(scenario)
        fit = sysid.identify(sysid.load_robot(scenario.removesuffix("-geared")), run.log)
        with tempfile.TemporaryDirectory() as folder:
            written = sysid.write_controller(fit, Path(folder) / "arm.py", rate=RATE)
            module = runpy.run_path(str(written.paths[0]))
        at_rest = written.controller.observer.threshold_at_rest(fit.arm.coupling)
        cells = [scenario, ", ".join(f"{value:.2g}" for value in at_rest)]
        for size in SIZES:
            times = [detection_times(run.truth, module, size * at_rest, moving) for moving in (True, False)]
            cells.append(f"{np.median(times):.0f} ({np.max(times):.0f})")
        rows.append([*cells, f"{false_alarms(run.truth, module)} in {QUIET_RUNS * (MOVING + STANDING)} s"])
    delays = [f"ms at {size:g} times: median (most)" for size in SIZES]
    print(table(("scenario", "threshold at rest, N·m", *delays, "false alarms"), rows))


if __name__ == "__main__":
    main()
