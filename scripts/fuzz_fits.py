"""Mutate fits, truths and scenarios. Each must load into something that can be used, or raise a SysidError.

python scripts/fuzz_fits.py --count 5000 --seed 1
"""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import fuzzing
import numpy as np

import sysid
from sysid.dynamics.states import typical_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.files import shipped
from sysid.simulation.run import simulate
from sysid.simulation.scenario import load_scenario
from sysid.simulation.truth import load_truth, save_truth

STORED = Path(__file__).resolve().parents[1] / "tests" / "stored" / "v1"
SLOW = 5.0  # s of CPU time
NUMBERS = [0, -1, 1, 2, 0.5, 1e-320, 1e-100, 1e-12, 1e11, -1e11, 1e30, 1e300, 10**400, float("nan"), float("inf")]
ODD = [*NUMBERS, None, True, False, "", "x", "ls", "rods", "load", "prismatic", "joint1", "<é\0", [], {}, [[1]], [1, 2]]
TOML_VALUE = re.compile(r'"[^"\n]*"|(?<![\w.])-?\d[\d.e-]*')


def samples(folder: Path, spatial: bool) -> list[tuple[str, str]]:
    """Sound files, as (name, text). Those of a `spatial` arm are made first, which takes a few seconds."""
    (folder / "model.toml").write_bytes((STORED / "model.toml").read_bytes())
    paths = [*[STORED / "fit.json"] * 4, STORED / "run.truth.json", STORED / "scenario.toml"]
    if spatial:
        scenario = replace(load_scenario("three-joint"), duration=8.0)
        run = simulate(scenario)
        sysid.identify(scenario.description, run.log, known={"m3": (1.0, np.inf)}).save(folder / "spatial.json")
        save_truth(run.truth, folder / "spatial.truth.json")
        paths += [folder / "spatial.json", folder / "spatial.truth.json", shipped("sim") / "three-joint.toml"]
    return [("input" + "".join(path.suffixes), path.read_text(encoding="utf-8")) for path in paths]


def change(node: Any, rng: random.Random) -> None:
    """One entry, found by a random walk, so that large arrays don't draw all the changes."""
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    old, draw = node[key], rng.random()
    if isinstance(old, dict | list) and old and draw < 0.85:
        change(old, rng)
    elif isinstance(old, float) and draw < 0.7:
        node[key] = rng.choice([rng.choice(NUMBERS), old * rng.choice([-1, 0.5, 1e3, 1e-6])])
    elif rng.random() < 0.8:
        node[key] = json.loads(json.dumps(rng.choice(ODD)))
    elif isinstance(node, list) and rng.random() < 0.5:
        node.append(old)
    else:
        del node[key]


def mutated(name: str, text: str, rng: random.Random) -> str:
    """Mostly with the syntax whole, which reaches further into the reader."""
    if rng.random() < 0.05:
        start = rng.randrange(len(text))
        return text[:start] + rng.choice(["", text[start + 1 :], "[" * 5000, text])
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if name.endswith(".toml"):
            start, end = rng.choice([found.span() for found in TOML_VALUE.finditer(text)])
            text = text[:start] + json.dumps(rng.choice(NUMBERS + ODD)).lower().replace("inity", "") + text[end:]
        else:
            change(record := json.loads(text), rng)
            text = json.dumps(record)
    return text


def use_fit(path: Path) -> None:
    fit = sysid.load_fit(path)
    fit.save(path.with_name("again.json"))
    prediction = fit.predict(*typical_states(fit.robot, 5))
    assert np.isfinite(prediction.interval(noise=True)).all()
    assert fit.robot.name in repr(fit)
    for name, estimate in fit.parameters.items():
        low, high = estimate.interval()
        assert low <= high, name


def use(path: Path) -> None:
    """Read the file, and do with it what later steps do."""
    if path.suffix == ".toml":
        log = simulate(replace(load_scenario(path), duration=0.1)).log
        assert np.isfinite([log.q, log.torque]).all()
    elif ".truth" in path.suffixes:
        robot = load_truth(path).robot
        assert np.isfinite(inverse_dynamics(robot, *typical_states(robot, 5))).all()
    else:
        use_fit(path)


def fuzz(count: int, seed: int, folder: Path, *, spatial: bool = True) -> Counter[str]:
    sound = samples(folder, spatial)

    def draw(rng: random.Random) -> tuple[str, str]:
        name, text = rng.choice(sound)
        return name, mutated(name, text, rng)

    return fuzzing.outcomes_of(draw, use, count, seed, folder, SLOW)


if __name__ == "__main__":
    fuzzing.main(__doc__, fuzz, 2000)
