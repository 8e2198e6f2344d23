"""How often the 95% intervals hold the truth on closed-loop PyBullet logs, beside the textbook method's.

python scripts/coverage_study.py [--runs TWO_LINK IIWA] [--only sound|flawed] [--jobs N | --scheduler ADDRESS]

Each run has its own motion and noise, and for the iiwa its own true arm. No option is set, except that the two
links' masses are given. Every figure is followed by its standard error over the runs.

An error is that of the torque predicted for a new motion, with each joint counted relative to its own torque. The
oracle that it is divided by has the exact states, the true friction law and the noise's size, and sees the same
torque noise without spikes, lag or pushes. A new measurement has the sensor's noise and the ripple that
the feedback makes of the encoders' noise, as a logged one has.

A second table is of the arms in `flawed_arms.py`, which break the model. Their physical values are the two links'
lengths and inertias, and the iiwa's masses. Error is the prediction's, in % of the torque.

A cluster's workers need this folder on their PYTHONPATH.
"""

import argparse
import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pybullet_data
import textbook
from flawed_arms import FLAWS, FlawedArm
from scipy.signal import butter, sosfiltfilt

import sysid
from sysid.arrays import Array
from sysid.consistency.link_values import physical_values
from sysid.dynamics.model import Model
from sysid.dynamics.torque import inverse_dynamics
from sysid.identification.options import settings_of
from sysid.identification.stages import combine, summarise
from sysid.parallel import ordered_map
from sysid.simulation.plant import LEAST_RATE
from sysid.simulation.reference import random_motion, resampled
from sysid.simulation.run import Run, simulate
from sysid.simulation.scenario import DEFAULT_SPREAD, Push, Scenario, load_scenario
from sysid.simulation.sensors import Encoders, Sensors, measure_torque, sample_times
from sysid.simulation.true_arm import perturbed, with_typical_drives

ARMS = ("two links", "iiwa")
CASES = {  # what differs from the arm's usual sensors
    "white noise": {},
    "coloured noise, 20 ms": {"memory": 0.02},
    "noise of 3% of the load": {"load_noise": 0.03},
    "0.5% spikes": {"spikes": 0.005},
    "5 ms lag": {"lag": 0.005},
    "jitter, 2% lost": {"jitter": 0.4, "lost": 0.02},
    "12-bit encoder": {"encoder_step": 2 * math.pi / 2**12},
    "two pushes": {},
}
MOTIONS = (tuple(CASES)[:-2], ("12-bit encoder",), ("two pushes",))  # the cases that share one simulation
COVERAGES = ("base parameters", "by ridge", "by ls", "physical", "predictions", "measurements", "textbook")
ERRORS = ("error", "error by ridge", "error by ls", "textbook's error")
Figures = dict[str, tuple[float, float]]  # a numerator and a denominator, which add up over runs


class Task(NamedTuple):
    arm: str
    cases: tuple[str, ...]
    seed: int
    draws: int


class Judge:
    """What is true of one arm: its base parameters, and its torque on a motion that was not logged."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        true, dynamics = scenario.truth, sysid.derive(scenario.description)
        motion = random_motion(true, 40.0, 10.0, seed + 1_000_000)
        self.t, self.states = motion.t[1:-1], (motion.q[1:-1], motion.qd[1:-1], motion.qdd[1:-1])
        self.torque = inverse_dynamics(true, *self.states)
        self.size = np.sqrt(np.mean(self.torque**2, axis=0))
        self.base, rigid, apart = dynamics.values(true), len(dynamics.parameters), []
        for term in true.drive_parameters:  # a rotor that no log can tell from its link counts towards the link
            phi = regressor(Model(dynamics, (term,)), *self.states).reshape(-1, rigid + 1)
            shares = np.linalg.lstsq(phi[:, :-1], phi[:, -1], rcond=None)[0]
            if np.allclose(phi[:, :-1] @ shares, phi[:, -1], atol=1e-6):
                self.base = self.base + true.drive_value(term) * shares
            else:
                apart.append(term)
        self.model = Model(dynamics, tuple(apart))
        self._phi = regressor(self.model, *self.states)

    def squared_error(self, torque: Array) -> float:
        return float(np.mean(((torque - self.torque) / self.size) ** 2))

    def squared_error_of(self, weights: Array) -> float:
        return self.squared_error(self._phi @ weights)


def regressor(model: Model, q: Array, qd: Array, qdd: Array) -> Array:
    return np.ascontiguousarray(model.regressor(q, qd, qdd, np.zeros(len(model.names))))


def held(low: Array, high: Array, truth: Array) -> tuple[float, float]:
    """How many intervals hold the truth, and of how many. An infinite interval is not counted."""
    finite = np.isfinite(high - low)
    return float(np.sum(finite & (low <= truth) & (truth <= high))), float(np.sum(finite))


def intervals(fit: sysid.Fit, names: list[str]) -> Array:
    return np.transpose([fit.parameters[name].interval() for name in names])


def scenario_of(arm: str, seed: int) -> Scenario:
    if arm == "two links":
        return load_scenario("two-link")
    scenario, rng = load_scenario(Path(pybullet_data.getDataPath(), "kuka_iiwa", "model.urdf")), rng_of(seed)
    motion = random_motion(scenario.description, scenario.duration, 25.0, 0)
    return replace(
        scenario, truth=with_typical_drives(perturbed(scenario.description, DEFAULT_SPREAD, rng), motion, rng)
    )


def rng_of(*seeds: int) -> np.random.Generator:
    return np.random.default_rng([2, *seeds])


def moved(scenario: Scenario, case: str, size: Array, seed: int) -> Run:
    """The run at every step of the simulation. A push has half its joint's RMS torque, for 0.3 s."""
    sensors, rng, pushes = replace(scenario.sensors, **CASES[case]), rng_of(seed, 1), ()
    if case == "two pushes":
        where = zip(rng.integers(len(size), size=2), rng.uniform(0.1, 0.9, 2) * scenario.duration, strict=True)
        pushes = tuple(Push(joint, time, 0.3, rng.choice([-0.5, 0.5]) * size[joint]) for joint, time in where)
    rate = scenario.rate * math.ceil(LEAST_RATE / scenario.rate)
    return simulate(replace(scenario, rate=rate, sensors=sensors, pushes=pushes), seed=seed)


def ripple_of(run: Run) -> Array:
    """The torque that goes into accelerations too quick to be part of any motion, (steps, joints)."""
    true, q, qd, qdd = run.truth.robot, run.states.q, run.states.qd, run.states.qdd
    smooth = sosfiltfilt(butter(4, 10.0, fs=run.truth.rate, output="sos"), qdd, axis=0)
    return inverse_dynamics(true, q, qd, qdd) - inverse_dynamics(true, q, qd, smooth)


def recorded(run: Run, sensors: Sensors, rate: float, judge: Judge, seeds: tuple[int, ...]) -> tuple[sysid.Log, float]:
    """A log of the run with this clock and torque sensor, and the oracle's squared error."""
    stride = round(run.truth.rate / rate)
    kept, t = sample_times(sensors, len(run.log.t[::stride]), rate, rng_of(*seeds, 1))
    exact = resampled(run.states, t)
    misread = (run.log.q - run.states.q)[kept * stride]  # as the feedback saw it
    late = np.column_stack([np.interp(t - sensors.lag, run.log.t, column) for column in run.torque.T])
    log = sysid.Log(t, Encoders(sensors).counted(exact.q + misread), measure_torque(sensors, t, late, rng_of(*seeds)))

    torque = inverse_dynamics(run.truth.robot, exact.q, exact.qd, exact.qdd)
    measured = measure_torque(replace(sensors, spikes=0.0), t, torque, rng_of(*seeds))
    level = np.hypot(sensors.torque_noise, np.multiply(sensors.load_noise, torque))
    phi = regressor(judge.model, exact.q, exact.qd, exact.qdd) / level[:, :, None]
    return log, judge.squared_error_of(textbook.solve(phi, measured / level)[0])


def ours(scenario: Scenario, log: sysid.Log, judge: Judge, oracle: float, new: Array) -> Figures:
    """The log is reduced once, as `identify` does it, and then solved by each method."""
    robot, base = scenario.description, list(judge.model.names[: judge.model.rigid])
    values = physical_values(scenario.truth) if robot.lengths else {}
    settings = settings_of(robot, known={name: value for name, value in values.items() if name.startswith("m")})
    summary, figures = summarise(robot, log, settings), {}
    for method in ("ridge", "ls"):
        fit = combine(robot, [summary], replace(settings, method=method))
        figures[f"by {method}"] = held(*intervals(fit, base), judge.base)
        figures[f"error by {method}"] = (
            judge.squared_error(fit.posterior.model.torque(*judge.states, fit.posterior.mean)),
            oracle,
        )
    fit = combine(robot, [summary], settings)
    if found := [name for name in values if fit.parameters[name].source == "data"]:
        figures["physical"] = held(*intervals(fit, found), np.array([values[name] for name in found]))
    torque = fit.predict(*judge.states)
    return figures | {
        "base parameters": held(*intervals(fit, base), judge.base),
        "predictions": held(*torque.interval(), judge.torque),
        "measurements": held(*torque.interval(noise=True), new),
        "error": (judge.squared_error(torque.mean), oracle),
    }


def textbooks(log: sysid.Log, judge: Judge, oracle: float) -> Figures:
    """It is told which drive terms the arm has."""
    _, *states, tau = textbook.smoothed(log.t, log.q, log.torque)
    weights, covariance = textbook.solve(regressor(judge.model, *states), tau)
    base, reach = weights[: len(judge.base)], 1.96 * np.sqrt(covariance.diagonal()[: len(judge.base)])
    coverage = held(base - reach, base + reach, judge.base)
    return {"textbook": coverage, "textbook's error": (judge.squared_error_of(weights), oracle)}


def flawed(task: Task) -> Figures:
    usual, (flaw,) = scenario_of(task.arm, task.seed), task.cases
    robot = usual.description
    motion = random_motion(usual.truth, 20.0, 100.0, task.seed + 1_000_000)
    states = motion.q, motion.qd, motion.qdd
    size = np.sqrt(np.mean(inverse_dynamics(usual.truth, *states) ** 2, axis=0))
    arm = FlawedArm(usual, flaw, size, rng_of(task.seed, 3))
    values = physical_values(arm.truth)
    masses = {name: value for name, value in values.items() if name[0] == "m" and name[1:].isdigit()}
    fit = sysid.identify(robot, arm.log(task.seed), known=masses if robot.lengths else None)

    names = [name for name in values if fit.parameters[name].source == "data"] if robot.lengths else list(masses)
    true, predicted = arm.torque(motion.t, *states), fit.predict(*states, t=motion.t)
    return {
        "physical": held(*intervals(fit, names), np.array([values[name] for name in names])),
        "predictions": held(*predicted.interval(), true),
        "error": (1e4 * float(np.mean(((predicted.mean - true) / size) ** 2)), 1.0),
    }


def study(task: Task) -> dict[str, list[Figures]]:
    """For each case, the figures of each draw of the torque's noise."""
    if task.cases[0] in FLAWS:
        return {task.cases[0]: [flawed(task)]}
    usual = scenario_of(task.arm, task.seed)
    judge, found = Judge(usual, task.seed), defaultdict(list)
    run = moved(usual, task.cases[0], judge.size, task.seed)
    ripple = ripple_of(run)
    for case in task.cases:
        scenario = replace(usual, sensors=replace(usual.sensors, **CASES[case]))
        for draw in range(task.draws):
            seeds = task.seed, 2 + list(CASES).index(case), 1 + draw
            log, oracle = recorded(run, scenario.sensors, scenario.rate, judge, seeds)
            log = replace(log, name=f"{task.arm}, {case}, seed {task.seed}")
            rng = rng_of(*seeds, 2)
            new = measure_torque(scenario.sensors, judge.t, judge.torque + rng.choice(ripple, len(judge.t)), rng)
            found[case].append(ours(scenario, log, judge, oracle, new) | textbooks(log, judge, oracle))
    return found


def cell(runs: list[list[Figures]], column: str) -> str:
    """A ratio of sums. Only whole runs are independent, so its standard error comes from their scatter."""
    top, bottom = np.transpose([np.sum([draw.get(column, (0, 0)) for draw in run], axis=0) for run in runs])
    if not bottom.any():
        return ""
    ratio = top.sum() / bottom.sum()
    error = np.std(top - ratio * bottom, ddof=1) * math.sqrt(len(runs)) / bottom.sum()
    if column in ERRORS:
        return f"{math.sqrt(ratio):.2f} ± {error / (2 * math.sqrt(ratio)):.2f}"
    return f"{100 * ratio:.1f} ± {100 * error:.1f}"


def print_table(rows: dict[tuple[str, str], list[list[Figures]]], columns: tuple[str, ...]) -> None:
    print(f"| arm | case | runs | {' | '.join(columns)} |\n| --- | --- |{' ---: |' * (1 + len(columns))}")
    for (arm, case), found in rows.items():
        print(f"| {arm} | {case} | {len(found)} | {' | '.join(cell(found, column) for column in columns)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--runs", type=int, nargs=2, default=(40, 8), metavar="N", help="of each arm (default: %(default)s)")
    add("--draws", type=int, default=3, metavar="N", help="of the torque's noise, for each run (default: 3)")
    add("--only", choices=("sound", "flawed"), help="the arms that obey the model, or those that break it")
    add("--seed", type=int, default=0, help="of the first run")
    add("--jobs", type=int, metavar="N", help="processes to work in (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="work on a Dask cluster")
    arguments = parser.parse_args()
    if any(count < 0 or count == 1 for count in arguments.runs) or arguments.draws < 1 or arguments.seed < 0:
        parser.error("an arm needs 2 runs or more, or 0; give at least 1 draw, and a seed that is not negative")
    runs = [(arm, arguments.seed + k) for arm, count in zip(ARMS, arguments.runs, strict=True) for k in range(count)]
    kinds = {"sound": MOTIONS, "flawed": [(flaw,) for flaw in FLAWS]}
    chosen = [cases for kind, own in kinds.items() if arguments.only in (None, kind) for cases in own]
    tasks = [Task(arm, cases, seed, arguments.draws) for arm, seed in runs for cases in chosen]
    try:
        results = ordered_map(study, tasks, jobs=arguments.jobs, scheduler=arguments.scheduler, label="simulating")
    except sysid.SysidError as error:
        parser.exit(2, f"{error}\n")
    rows = defaultdict(list)
    for task, result in zip(tasks, results, strict=True):
        for case, draws in result.items():
            rows[task.arm, case].append(draws)
    sound = {key: found for key, found in rows.items() if key[1] in CASES}
    flawed_rows = {key: found for key, found in rows.items() if key[1] in FLAWS}
    if sound:
        print("Coverage of 95% intervals in %, then error over the oracle's. The method is bayes unless named.\n")
        print_table(sound, (*COVERAGES, *ERRORS))
    if flawed_rows:
        print("Arms that break the model: coverage of 95% intervals in %, then error in %.\n")
        print_table(flawed_rows, ("physical", "predictions", "error"))


if __name__ == "__main__":
    main()
