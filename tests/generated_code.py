"""Awkward arms, and their generated controllers behind one way of calling, for tests."""

import ctypes
import runpy
import subprocess
from dataclasses import replace
from functools import cache

import numpy as np

import sysid
from sysid.control.write import LANGUAGES
from sysid.robot.robot import Drive
from sysid.simulation.run import simulate
from sysid.simulation.scenario import load_scenario

STRICT = ["-O2", "-Wall", "-Wextra", "-Werror", "-pedantic", "-Wshadow", "-Wconversion", "-Wdouble-promotion"]
LAWS = ("control", "feedforward")


def odd_urdf(path, kinds, parents=None, mimic=None, seed=0):
    """Skew axes and turned frames everywhere. `mimic` is a joint's number and that of the one it follows."""
    rng, parts = np.random.default_rng(seed), ['<robot name="odd"><link name="l0"/>']

    def three(size):
        return " ".join(f"{x:.5f}" for x in rng.uniform(-size, size, 3))

    for i, kind in enumerate(kinds, 1):
        mass, (x, y, z) = rng.uniform(1, 3), rng.uniform(0.002, 0.02, 3)
        follows = f'<mimic joint="j{mimic[1]}" multiplier="-0.7" offset="0.2"/>' if mimic and mimic[0] == i else ""
        parts.append(
            f'<link name="l{i}"><inertial><origin xyz="{three(0.1)}" rpy="{three(3)}"/><mass value="{mass}"/>'
            f'<inertia ixx="{y + z}" iyy="{x + z}" izz="{x + y}" ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="j{i}" type="{kind}"><parent link="l{parents[i - 1] if parents else i - 1}"/>'
            f'<child link="l{i}"/><origin xyz="{three(0.3)}" rpy="{three(3)}"/><axis xyz="{three(1)}"/>{follows}'
            '<limit lower="-2" upper="2" effort="900" velocity="3"/></joint>'
        )
    path.write_text("\n".join([*parts, "</robot>"]))
    return path


def with_drives(robot, drive, coupling=None):
    joints = tuple(replace(joint, drive=drive) for joint in robot.joints)
    return replace(robot, joints=joints, coupling=robot.coupling if coupling is None else np.array(coupling, float))


def geared_arm():
    """Three joints with every drive term, whose last motor turns with two of them."""
    drive = Drive(viscous=0.3, coulomb=0.5, load=0.04, stribeck=-0.2, offset=0.1, rotor=0.05, spring=0.4)
    return with_drives(sysid.load_robot("three-joint"), drive, [[1, 0, 0], [0, 1, 0], [0, 0.8, 1]])


def write(controller, path, single=False):
    for target, text in LANGUAGES[path.suffix](controller, path, single).items():
        target.write_text(text, encoding="utf-8")
    return path


def in_python(controller, folder):
    return runpy.run_path(str(write(controller, folder / "arm.py")))


class InC:
    """Indexed by a function's name, like the Python module. `status` is what the last call returned."""

    def __init__(self, source, prefix="arm", single=False):
        library = source.with_name(f"{len(list(source.parent.iterdir()))}.so")
        subprocess.run(["cc", "-std=c99", *STRICT, "-shared", "-fPIC", source, "-o", library, "-lm"], check=True)
        self.library, self.prefix, self.real = ctypes.CDLL(str(library)), prefix, np.float32 if single else float

    def __getitem__(self, name):
        def call(*vectors):
            arrays = [np.array(vector, self.real) for vector in vectors]
            result = np.full((len(arrays[0]),) * (2 if name == "mass_matrix" else 1), np.nan, self.real)
            self.status = getattr(self.library, f"{self.prefix}_{name}")(*(x.ctypes for x in (*arrays, result)))
            return result

        return call


@cache
def identified_two_link():
    """A fit of a short simulated run, and that run's truth."""
    scenario = replace(load_scenario("two-link"), duration=8.0)
    run = simulate(scenario)
    return sysid.identify(scenario.description, run.log), run.truth
