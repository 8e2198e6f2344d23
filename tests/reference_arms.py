"""Descriptions to derive from, and their dynamics by Pinocchio."""

from pathlib import Path

import numpy as np
import pinocchio as pin
from lxml import etree

import sysid

RIGHT = np.pi / 2
# Each joint's xyz, rpy and axis.
ELBOW = [
    ((0, 0, 0.15), (0, 0, 0), (0, 0, 1)),
    ((0, 0.13, 0), (0, RIGHT, 0), (0, 1, 0)),
    ((0, -0.12, 0.42), (0, 0, 0), (0, 1, 0)),
    ((0, 0, 0.39), (0, RIGHT, 0), (0, 1, 0)),
    ((0, 0.09, 0), (0, 0, 0), (0, 0, 1)),
    ((0, 0, 0.09), (0, 0, 0), (0, 1, 0)),
]
SEVEN = [
    ((0, 0, 0.3), (0, 0, 0), (0, 0, 1)),
    ((0, 0, 0), (-RIGHT, 0, 0), (0, 0, 1)),
    ((0, -0.32, 0), (RIGHT, 0, 0), (0, 0, 1)),
    ((0.08, 0, 0), (RIGHT, 0, 0), (0, 0, 1)),
    ((-0.08, 0.38, 0), (-RIGHT, 0, 0), (0, 0, 1)),
    ((0, 0, 0), (RIGHT, 0, 0), (0, 0, 1)),
    ((0.09, 0, 0), (RIGHT, 0, 0), (0, 0, 1)),
]


def write_urdf(path, poses, *, kinds=None, parents=None, mimics=None, size=1.0, seed=0):
    """With random bodies. `mimics` maps a joint's index to (leader, multiplier, offset), and `size` scales it all."""
    rng = np.random.default_rng(seed)

    def words(values):
        return " ".join(repr(float(value)) for value in values)

    parts = ['<robot name="arm"><link name="l0"/>']
    for i, (xyz, rpy, axis) in enumerate(poses):
        mass = rng.uniform(0.5, 4) * size**3
        a, b, c = rng.uniform(0.001, 0.01, 3) * mass * size**2
        mimic = '<mimic joint="j{}" multiplier="{}" offset="{}"/>'.format(*mimics[i]) if i in (mimics or {}) else ""
        parts.append(
            f'<link name="l{i + 1}"><inertial><mass value="{mass}"/>'
            f'<origin xyz="{words(size * rng.uniform(-0.1, 0.1, 3))}" rpy="{words(rng.uniform(-3, 3, 3))}"/>'
            f'<inertia ixx="{b + c}" iyy="{a + c}" izz="{a + b}" ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="j{i}" type="{kinds[i] if kinds else "revolute"}">'
            f'<parent link="l{parents[i] if parents else i}"/><child link="l{i + 1}"/>'
            f'<origin xyz="{words(size * np.array(xyz))}" rpy="{words(rpy)}"/><axis xyz="{words(axis)}"/>'
            f'<limit lower="-2.5" upper="2.5" effort="500" velocity="4"/>{mimic}</joint>'
        )
    Path(path).write_text("\n".join([*parts, "</robot>"]))
    return path


def skew_poses(rng, count):
    return [(rng.uniform(-0.25, 0.25, 3), rng.uniform(-3, 3, 3), rng.normal(size=3)) for _ in range(count)]


def square_poses(rng, count):
    """Right angles and many zeros, as real arms have: these are what make parameters vanish or merge."""
    return [
        (
            rng.choice([0, 0, 0, 0.1, -0.2, 0.35], 3),
            RIGHT * rng.choice([0, 0, 0, 1, -1, 2], 3),
            rng.choice([-1, 1]) * np.eye(3)[rng.integers(3)],
        )
        for _ in range(count)
    ]


def miscalibrated(poses, angle, distance, seed=0):
    rng = np.random.default_rng(seed)
    return [
        (xyz + rng.uniform(-distance, distance, 3), rpy + rng.uniform(-angle, angle, 3), axis)
        for xyz, rpy, axis in poses
    ]


def planar_arm(folder, links, *, plane="vertical", zero=None, zeros=None):
    """`links` has each link's m, l, lg and J."""
    lines = ["version = 1", f'plane = "{plane}"', f'zero = "{zero}"' if zero else ""]
    for k, (mass, length, centre, inertia) in enumerate(links):
        lines += ["[[link]]", f"mass = {mass}", f"length = {length}", f"centre = {centre}", f"inertia = {inertia}"]
        lines += [f"zero = {zeros[k]}"] if zeros else []
    (folder / "planar.toml").write_text("\n".join(lines))
    return sysid.load_robot(folder / "planar.toml")


def random_states(size, count=40, seed=0):
    return np.random.default_rng(seed).uniform(-2, 2, (3, count, size))


def standard_regressor(urdf, names, states, gravity=(0, 0, -9.81)):
    """Pinocchio's regressor (samples, joints, 10·bodies) and parameters. Other joints follow their leader, or stay."""
    model = pin.buildModelFromUrdf(str(urdf))
    model.gravity.linear = np.array(gravity, float)
    mimics = {tag.getparent().get("name"): tag.attrib for tag in etree.parse(str(urdf)).findall("joint/mimic")}
    spread, offset = np.zeros((model.nv, len(names))), np.zeros(model.nv)
    for row, name in enumerate(list(model.names)[1:]):
        mimic = mimics.get(name, {"joint": name})
        offset[row] = float(mimic.get("offset", 0))
        if mimic["joint"] in names:
            spread[row, names.index(mimic["joint"])] = float(mimic.get("multiplier", 1))
    data, rows = model.createData(), []
    for q, qd, qdd in zip(*(x @ spread.T for x in states), strict=True):
        position = pin.integrate(model, pin.neutral(model), q + offset)
        rows.append(spread.T @ pin.computeJointTorqueRegressor(model, data, position, qd, qdd).reshape(model.nv, -1))
    return np.array(rows), np.concatenate([inertia.toDynamicParameters() for inertia in list(model.inertias)[1:]])


def rank(regressor):
    values = np.linalg.svd(np.vstack(regressor), compute_uv=False)
    return int(np.sum(values > 1e-9 * values[0]))
