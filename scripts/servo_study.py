"""How often the 95% intervals of a servo fit hold the truth, on arms that obey our model and on arms that do not.

python scripts/servo_study.py [--runs N] [CASE ...]

MuJoCo steps two links whose masses are about 20% off the description. Only 12-bit angles are logged, for 20 s at
50 Hz. The gain is given in every other run. Otherwise the description's masses set the scale of torque.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import sysid
from sysid.arrays import Array
from sysid.tables import table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import servo_arms

MASSES = np.array([0.3, 0.2])
USUAL = {"kp": 10.0, "viscous": 0.5, "coulomb": 0.1, "rotor": 0.02, "delay": 0.025}
T = np.arange(0, 20, 0.02)


def _grasp(t: float, q: Array, qd: Array) -> Array:
    return np.array([0.0, -60 * max(q[1] - 0.2, 0) - qd[1] * (q[1] > 0.2)]) * (t % 10 < 4)


class Case(NamedTuple):
    options: dict[str, Any]  # of `servo_arms.follow`
    commands: Callable = servo_arms.sines
    noise: float = 0.0  # rad, beside the encoder's steps
    jitter: float = 0.0  # s, of the stamps


CASES = {
    "as modelled": Case({}),
    "noisy encoder": Case({}, noise=0.003),
    "dead band": Case({"deadband": 0.006}),
    "torque limit": Case({"torque_limit": 2.5}, servo_arms.steps),
    "speed limit": Case({"speed_limit": 4.0}, servo_arms.steps),
    "grasps": Case({"outside": _grasp}),
    "jittering stamps": Case({}, jitter=0.002),
    "cogging": Case({"outside": lambda t, q, qd: 0.04 * np.sin(24 * q)}),
    "a cable's pull": Case({"outside": lambda t, q, qd: -0.15 * np.maximum(q, 0) ** 2}),
    "friction by angle": Case({"outside": lambda t, q, qd: -0.03 * np.sin(5 * q + 1) * np.tanh(qd / 0.05)}),
    "warming": Case({"outside": lambda t, q, qd: 0.01 * (t - 10) * qd}),
    "slow disturbance": Case({"outside": lambda t, q, qd: 0.04 * np.sin([0.9 * t, 2.3 * t + 1])}),
}


def run(robot: Any, case: Case, seed: int) -> tuple[list[float], list[bool], float]:
    """The relative errors, whether each interval holds, and the share of another motion that the band holds."""
    rng = np.random.default_rng(seed)
    masses = MASSES * rng.lognormal(0, 0.2, 2)
    truth = {name: size * rng.uniform(0.7, 1.4, 2) for name, size in USUAL.items()}
    truth |= {name: np.full(2, truth[name][0]) for name in ("kp", "delay")}
    logs = []
    for motion in (seed, seed + 1000):
        command = case.commands(T, 2, motion)
        q, _ = servo_arms.follow(masses, T, command, **truth | {"delay": truth["delay"][0]}, **case.options)
        q = servo_arms.counted(q + case.noise * rng.standard_normal(q.shape))
        logs.append(sysid.Log(T + case.jitter * rng.standard_normal(len(T)), q, command=command))
    known = {"kd": 0.0} if seed % 2 else {"kd": 0.0, "kp": truth.pop("kp")[0]}
    fit = sysid.identify(robot, logs[0], known=known)
    pairs = [(fit.parameters[f"{name}{k + 1}"], truth[name][k]) for name in truth for k in range(2)]
    low, high = fit.simulate(logs[1].t, logs[1].q[0], command=logs[1].command).interval(0.95, noise=True)
    return (
        [found.value / true - 1 for found, true in pairs] if "kp" in known else [],
        [found.interval()[0] <= true <= found.interval()[1] for found, true in pairs],
        float(np.mean((low <= logs[1].q) & (logs[1].q <= high))),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("cases", nargs="*", default=list(CASES), metavar="CASE")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        robot = servo_arms.described(Path(folder), MASSES)
        for name in arguments.cases:
            errors, held, bands = zip(*(run(robot, CASES[name], seed) for seed in range(arguments.runs)), strict=True)
            shares = (np.mean(np.concatenate(own)) for own in (held[::2], held[1::2]))
            off = np.sqrt(np.mean(np.concatenate(errors) ** 2))
            rows.append([name, f"{off:.1%}", *(f"{share:.0%}" for share in shares), f"{np.mean(bands):.0%}"])
    print(table(("arm", "RMS error, gain known", "held, gain known", "held, no gain", "band held"), rows))


if __name__ == "__main__":
    main()
