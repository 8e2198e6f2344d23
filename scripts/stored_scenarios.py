"""Write the files that need version 2 of the formats, each with the results that it gives, for tests/stored.

python scripts/stored_scenarios.py FOLDER

Each case is simulated and then identified. Run it with the version whose files are to be kept. It never replaces a
case's folder.
"""

import argparse
import contextlib
import json
import runpy
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from known_arms import motion, probes
from stored_files import PLANAR, controller_results, fit_results, robot_results, run

import sysid

MODEL = PLANAR.replace("version = 1", "version = 2")
MJCF = """<mujoco model="hanging">
  <default><joint axis="0 1 0" damping="0.5" frictionloss="0.08" armature="0.02"/></default>
  <worldbody>
    <body name="upper"><joint name="shoulder"/><inertial pos="0 0 -0.1" mass="0.3" diaginertia="5e-4 5e-4 1e-4"/>
      <body name="fore" pos="0 0 -0.15">
        <joint name="elbow"/><inertial pos="0 0 -0.1" mass="0.2" diaginertia="5e-4 5e-4 1e-4"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="shoulder" kp="12"/><position joint="elbow" kp="12"/></actuator>
</mujoco>
"""
HEAD = 'version = 2\nrobot = "model.toml"\nrate = 50\nduration = 12\nseed = 3\n'
GEARS = f"""{HEAD.replace("50", "200")}
[truth]
tilt = [0, 0.06, 0]

[drives]
viscous = 0.2
coulomb = 0.5
sublinear = 0.5
presliding = 0.5
presliding_distance = 0.03
ripple_sin = 0.1
ripple_order = 12

[sensors]
torque_noise = 0.03
"""
CURRENTS = f"{HEAD}\n[drives]\nviscous = 0.2\ncoulomb = 0.2\n\n[sensors]\ntorque_noise = 0.03\n"
SERVOS = f"""{HEAD}
[firmware]
rate = 500

[drives]
kp = [10, 11]
delay = 0.02
deadband = 0.006

[sensors]
encoder_step = 0.0015
"""
PENDUBOT = f"""{HEAD}
[drives]
kp = [60, 0]
kd = [4, 0]
viscous = 0.05
coulomb = 0.01

[sensors]
encoder_step = 0.0015
"""


class Case(NamedTuple):
    files: dict  # with `model.toml` and `scenario.toml`
    options: dict  # of `identify`


CASES = {
    "gears": Case({"model.toml": MODEL, "scenario.toml": GEARS}, {"terms": {"presliding": True, "sublinear": True}}),
    "constants": Case(
        {
            "model.toml": MODEL,
            "scenario.toml": CURRENTS,
            "loaded.toml": f"{CURRENTS}\n[payload]\nmass = 0.6\n".replace("seed = 3", "seed = 4"),
        },
        {"load_mass": 0.6},
    ),
    "servos": Case(
        {"model.toml": 'version = 2\nmjcf = "arm.xml"\n', "arm.xml": MJCF, "scenario.toml": SERVOS},
        {"known": {"m2": 0.2}},
    ),
    "passive": Case(
        {
            "model.toml": f'passive = ["joint2"]\n{MODEL}'.replace("plane", 'zero = "down"\nplane'),
            "scenario.toml": PENDUBOT,
        },
        {"known": {"kp1": 60.0}},
    ),
}
CONSTANTS = np.array([3.0, 1.5])  # N·m/A
T = np.arange(40) / 50


def later_results(fit):
    """What version 2 adds to `fit_results`."""
    q, qd, qdd = motion(T, len(fit.robot.joints), seed=99)
    along = fit.predict(q, qd, qdd, t=T)
    results = {"along": np.array([along.mean, *along.interval(noise=True)]).tolist()}
    if "kp1" in fit.parameters:
        moved = fit.simulate(T, q[0], command=q)
        results["simulated"] = np.array([moved.mean, *moved.interval(noise=True)]).tolist()
    return results


def generated_results(fit_file, folder):
    """What the generated Python gives: the inverse model of servos, or the control laws and the observer."""
    fit = sysid.load_fit(fit_file)
    if any(joint.passive for joint in fit.robot.joints):
        return {}
    q, qd, qdd = probes(len(fit.robot.joints))
    if "kp1" in fit.parameters:
        run("controller", fit_file, "-o", folder / "arm.py")
        return {"command": runpy.run_path(str(folder / "arm.py"))["command"](q[1], qd[1], qdd[1])}
    results = controller_results(fit_file, folder)
    observer = runpy.run_path(str(folder / "arm.py"))["Observer"]()
    return results | {"observer": [observer.update(q[1], 0 * qd[1], [1.0, 0.5]) for _ in range(20)][-1]}


def log_results(log):
    channels = (log.t, log.q, log.command if log.tau is None else log.tau)
    return np.column_stack(channels)[::50].tolist()


def as_currents(log):
    return sysid.Log(log.t, log.q, log.tau / CONSTANTS, name=log.name)


def identified(case):
    """From the files in the current folder."""
    robot = sysid.load_robot("model.toml")
    run("simulate", "scenario.toml", "-o", "run.csv")
    log, options = sysid.read_log("run.csv", robot), CASES[case].options
    if "load_mass" in options:
        return sysid.identify(robot, as_currents(log), loaded=as_currents(sysid.simulate("loaded.toml").log), **options)
    return sysid.identify(robot, log, **options)


def store(case, folder):
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        scratch = Path(name).resolve()
        for file, text in CASES[case].files.items():
            Path(file).write_text(text)
        identified(case).save("fit.json")
        fit = sysid.load_fit("fit.json")
        expected = {
            "fit": fit_results(fit) | later_results(fit),
            "robot": robot_results(sysid.load_robot("model.toml")),
            "generated": generated_results("fit.json", Path()),
            "truth": robot_results(sysid.load_truth("run.truth.json").robot),
        }
        files = [*CASES[case].files, "fit.json", "run.truth.json"]
        if case == "servos":
            files.append("run.csv")
            expected["log"] = log_results(sysid.read_log("run.csv", fit.robot))
        texts = {file: Path(file).read_text(encoding="utf-8") for file in files}
    folder.mkdir(parents=True)
    for file, text in (texts | {"expected.json": json.dumps(expected) + "\n"}).items():
        (folder / file).write_text(text.replace(f"{scratch}/", ""), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    target = parser.parse_args().folder.resolve()
    for each in CASES:
        store(each, target / each)
