"""Write fits of several kinds of arm, each with the results that it gives, for tests/stored.

python scripts/stored_files.py FOLDER

Run it with the version whose files are to be kept. It never replaces a case's folder.
"""

import argparse
import contextlib
import io
import json
import runpy
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from known_arms import EVERY_TERM, FRICTION, from_urdf, make_log, probes, two_link, write_csv

import sysid
from sysid.cli.main import main as command_line

DRIVE = ("viscous", "coulomb", "load", "stribeck", "stribeck_speed", "offset", "rotor", "spring")
PLANAR = 'version = 1\nplane = "vertical"\nlink = [{ mass = 1.5, length = 0.4 }, { mass = 1.0, length = 0.3 }]\n'
COUPLING = np.array([[1.0, 0.0], [1.0, 1.0]])
GEARED = f"""{PLANAR}
[drives]
motor_side = true
gear = [9, -6]
torque_constant = [0.09, 0.06]
coupling.joint2.joint1 = 1
position_sign.joint1 = -1
torque_sign.joint2 = -1
zero.joint2 = 0.25

[limits]
effort = [40, 15]
"""
SCENARIO = """version = 1
robot = "{model}"
rate = 50
duration = 3
seed = 2

[truth]
spread = 0.1

[drives]
viscous = 0.2
coulomb = 0.2
load = 0.03
stribeck = 0.1
stribeck_speed = 0.3
offset = 0.1
rotor = 0.03
spring = 0.2

[payload]
mass = 0.2
centre = [0.1, 0, 0]

[sensors]
torque_noise = 0.05
encoder_noise = 2e-5
lag = 0.004
"""


def _link(name, parent, xyz, axis, mass, mimic=""):
    return f"""  <joint name="to_{name}" type="revolute">
    <parent link="{parent}"/><child link="{name}"/><origin xyz="{xyz}"/><axis xyz="{axis}"/>
    <limit lower="-2.5" upper="2.5" effort="60" velocity="5"/>{mimic}
  </joint>
  <link name="{name}">
    <inertial>
      <origin xyz="0.12 0.02 0.03"/><mass value="{mass}"/>
      <inertia ixx="0.01" iyy="0.02" izz="0.022" ixy="0.001" ixz="0" iyz="0"/>
    </inertial>
  </link>
"""


URDF = (
    '<robot name="spatial">\n  <link name="base"/>\n'
    + _link("waist", "base", "0 0 0.3", "0 0 1", 3.0)
    + _link("upper", "waist", "0.05 0 0.1", "0 1 0", 2.0)
    + _link("fore", "upper", "0.35 0 0", "0 1 0", 1.2, '<mimic joint="to_upper" multiplier="-0.5"/>')
    + _link("wrist", "fore", "0.3 0 0", "0 0 1", 0.8)
    + _link("hand", "wrist", "0.1 0 0", "1 0 0", 0.6)
    + "</robot>\n"
)
FOLLOWS = [[1, 0, 0], [0, 1, 0], [0, -0.5, 0], [0, 0, 0], [0, 0, 1]]  # the wrist is locked
SPATIAL = 'version = 1\nurdf = "arm.urdf"\njoints = ["to_waist", "to_upper", "to_hand"]\n'


class Case(NamedTuple):
    files: dict = {"model.toml": PLANAR}  # noqa: RUF012
    options: dict = {}  # noqa: RUF012
    log: dict = {}  # noqa: RUF012


CASES = {
    "geared": Case(
        {"model.toml": GEARED, "scenario.toml": SCENARIO.format(model="model.toml")},
        log={"coupling": COUPLING, "drives": FRICTION | {"rotor": 0.04}},
    ),
    "spatial": Case({"model.toml": SPATIAL, "arm.urdf": URDF, "scenario.toml": SCENARIO.format(model="model.toml")}),
    "every-term": Case(options={"terms": dict.fromkeys(EVERY_TERM, True)}, log={"drives": EVERY_TERM}),
    "ls": Case(options={"method": "ls", "known": {"m2": 1.25}, "cutoff": 4.0}),
    "ridge": Case(options={"method": "ridge", "known": {"m1": (1.8, 2.0), "m2": (1.0, np.inf)}}),
    "rods": Case(options={"assume": "rods"}),
    "updated": Case(options={"known": {"m1": 1.9, "m2": (1.2, 1.3)}}),
    "findings": Case(log={"ripple": 0.3, "lag": 0.05}),
    "currents": Case(),
}


def log_file(case, model, folder, seed):
    """Write a log into `folder` as the case's logger would. `model` is the folder with its description."""
    rigid, joints = (from_urdf(model / "arm.urdf", FOLLOWS), 3) if case == "spatial" else (two_link, 2)
    log = make_log(rigid, joints, seed=seed, **CASES[case].log)
    q, tau = log.q, log.torque
    if case == "geared":
        ratios = np.diag([9.0, -6.0]) @ COUPLING
        q, tau = (q - [0, 0.25]) @ ratios.T * [-1, 1], tau @ np.linalg.inv(ratios) / [0.09, -0.06]
    if case == "findings":
        tau = np.minimum(tau, np.quantile(tau, 0.95, axis=0))
    return write_csv(folder / f"run{seed}.csv", log.t, q, tau, "current" if case in ("geared", "currents") else "tau")


def run(*words):
    """What a command prints with --json."""
    with contextlib.redirect_stdout(io.StringIO()) as said:
        status = command_line([*map(str, words), "--json"])
    assert status == 0, words
    return json.loads(said.getvalue())


def robot_results(robot):
    return {
        "name": robot.name,
        "joints": [[j.name, j.kind, *(float(getattr(j.drive, term)) for term in DRIVE)] for j in robot.joints],
        "bodies": {
            body.link: [body.inertial.mass, *np.ravel(body.inertial.centre), *np.ravel(body.inertial.inertia)]
            for body in robot.bodies
        },
        "lengths": robot.lengths and list(robot.lengths),
        "torque": sysid.inverse_dynamics(robot, *probes(len(robot.joints))).tolist(),
    }


def fit_results(fit):
    """All that the public interface tells of a fit."""
    prediction, scores, cost = fit.predict(*probes(len(fit.robot.joints))), fit.scores, fit.physical.cost
    return {
        "parameters": {name: [e.value, e.std, *e.interval(), e.unit, e.source] for name, e in fit.parameters.items()},
        "prediction": np.array([prediction.mean, prediction.std, *prediction.interval()]).tolist(),
        "with_noise": np.array(prediction.interval(noise=True)).tolist(),
        "robot": robot_results(fit.robot),
        "arm": robot_results(fit.arm),
        "cost": [float(cost.chi2), bool(cost.large)],
        "scores": np.array([scores.training, scores.held_out, scores.description]).tolist(),
        "inadequacy": list(map(float, fit.inadequacy)),
        "findings": [[finding.kind, list(finding.joints), finding.message] for finding in fit.findings],
        "logs": [[log.name, log.lag, log.cutoff, list(log.notices)] for log in fit.logs],
    }


def controller_calls(joints):
    """Arguments for each generated function, near enough to the reference that no torque is clamped."""
    q, qd, qdd = (x[1] for x in probes(joints))
    law = (q + 0.001, qd - 0.01, q, qd, qdd)
    return {
        "control": law,
        "feedforward": law,
        "compensate_gravity": (q,),
        "inverse_dynamics": (q, qd, qdd),
        "gravity": (q,),
        "mass_matrix": (q,),
    }


def controller_results(fit_file, folder, *options):
    run("controller", fit_file, "-o", folder / "arm.py", *options)
    module = runpy.run_path(str(folder / "arm.py"))
    return {name: module[name](*vectors) for name, vectors in controller_calls(len(module["JOINT_NAMES"])).items()}


def store(case, folder):
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        scratch, here = Path(name).resolve(), Path()
        for file, text in CASES[case].files.items():
            Path(file).write_text(text)
        robot = sysid.load_robot("model.toml")
        identify = partial(sysid.identify, robot, **CASES[case].options)
        fit = identify(sysid.read_log(log_file(case, here, here, seed=0), robot))
        if case == "updated":
            fit = identify(sysid.read_log(log_file(case, here, here, seed=1), robot), prior=fit)
        fit.save("fit.json")
        expected = {"fit": fit_results(sysid.load_fit("fit.json")), "controller": controller_results("fit.json", here)}
        files = [*CASES[case].files, "fit.json"]
        if "scenario.toml" in files:
            run("simulate", "scenario.toml", "-o", "run.csv")
            files += ["run.csv", "run.truth.json"]
            log = sysid.read_log("run.csv", robot)
            expected["truth"] = robot_results(sysid.load_truth("run.truth.json").robot)
            expected["log"] = np.column_stack([log.t, log.q, log.torque])[::50].tolist()
        texts = {file: Path(file).read_text(encoding="utf-8") for file in files}
    for file, text in (texts | {"expected.json": json.dumps(expected) + "\n"}).items():
        (folder / file).write_text(text.replace(f"{scratch}/", ""), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    target = parser.parse_args().folder.resolve()
    for each in CASES:
        store(each, target / each)
