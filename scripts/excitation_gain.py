"""What a designed motion gains over random ones, on paper and end to end.

    python scripts/excitation_gain.py two-link six-joint --runs 10

Each scenario's arm follows three motions in PyBullet, with the same limits, duration and noise: the designed one,
and the best and the median of 100 random five-harmonic ones. The random ones are let off the margin, the jerk limit,
collisions and starting at rest. Each log is identified, and the fit's torque is compared with the true arm's over the
workspace. Every joint's error is measured in units of that joint's noise.
"""

import argparse
import time

import numpy as np

import sysid
from sysid.dynamics.torque import inverse_dynamics
from sysid.excitation.design import design_motion
from sysid.excitation.goals import arm_goal
from sysid.excitation.prior_information import prior_information_of
from sysid.logs.motion import Motion
from sysid.simulation.run import simulate
from sysid.simulation.scenario import load_scenario
from sysid.tables import table

RANDOM_MOTIONS, HARMONICS = 100, 5


def fourier_motion(envelope, t, seed):
    """With each joint scaled up to the first of its limits of position, speed and acceleration."""
    rng, size = np.random.default_rng(seed), envelope.robot.size
    orders = np.arange(1, HARMONICS + 1)
    pace = 2 * np.pi * orders * (1 + seed % 2) / t[-1]
    amplitudes = (rng.normal(size=(HARMONICS, size)) + 1j * rng.normal(size=(HARMONICS, size))) / orders[:, None] ** 0.5
    waves = np.exp(1j * np.outer(t, pace))
    states = np.array([((waves * (1j * pace) ** order) @ amplitudes).real for order in range(3)])
    states *= (envelope.reach[:3] / np.abs(states).max(axis=1)).min(axis=0)
    return Motion(t, *(states + envelope.centre[:3, None]))


def paper_variance(known, motion):
    """Of the predicted torque, from exact states and white noise."""
    stride, goal = len(motion.t) // 1000 + 1, arm_goal(known)
    phi = known.model.regressor(motion.q[::stride], motion.qd[::stride], motion.qdd[::stride], known.parameters)
    return np.exp(goal.cost(goal.information(phi.transpose(1, 2, 0), stride * motion.t[1])))


def identified_variance(scenario, motion, states, noise, runs):
    """The mean square error of the predicted torque in each run."""
    truth, errors = inverse_dynamics(scenario.truth, *states), []
    for seed in range(runs):
        fit = sysid.identify(scenario.description, simulate(scenario, motion=motion, seed=seed).log)
        errors.append(np.mean(((fit.predict(*states).mean - truth) / noise) ** 2))
    return np.array(errors)


def compare(name, runs, **limits):
    scenario = load_scenario(name)
    robot = scenario.description
    noise = np.broadcast_to(scenario.sensors.torque_noise, robot.size)
    began = time.process_time()
    result = design_motion(robot, rate=scenario.rate, noise=noise, **limits)
    took = time.process_time() - began
    known = prior_information_of(result.envelope, scenario.rate, noise=noise)
    randoms = [fourier_motion(result.envelope, result.motion.t, seed) for seed in range(RANDOM_MOTIONS)]
    randoms.sort(key=lambda motion: paper_variance(known, motion))
    motions = {"designed": result.motion, "best random": randoms[0], "median random": randoms[RANDOM_MOTIONS // 2]}
    states = result.envelope.states(2000)
    paper = {label: paper_variance(known, motion) for label, motion in motions.items()}
    found = {label: identified_variance(scenario, motion, states, noise, runs) for label, motion in motions.items()}
    rows = [
        (
            label,
            f"{np.sqrt(paper[label] / scenario.rate / robot.size):.3f}",
            f"{paper[label] / paper['designed']:.1f}",
            f"{np.sqrt(errors.mean()):.3f}",
            f"{errors.mean() / found['designed'].mean():.1f}",
        )
        for label, errors in found.items()
    ]
    print(f"\n{robot.name}: designed in {took:.1f} s of CPU; {runs} runs of each motion")
    print(table(("motion", "error on paper", "variance ratio", "error identified", "variance ratio"), rows, "<>>>>"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scenarios", nargs="+", metavar="SCENARIO", help="a built-in name, a scenario or a URDF")
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--max-speed", type=float)
    parser.add_argument("--max-acceleration", type=float)
    parser.add_argument("--floor", type=float)
    options = vars(parser.parse_args())
    for name in options.pop("scenarios"):
        compare(name, **options)


if __name__ == "__main__":
    main()
