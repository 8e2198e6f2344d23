import subprocess
import sys
from dataclasses import replace

import numpy as np
import pinocchio
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear
from scipy.spatial.transform import Rotation

from sysid.drives.drive import Drive
from sysid.errors import SysidError
from sysid.robot.inertial import MASSLESS, Inertial
from sysid.robot.load import load_robot
from sysid.robot.robot import Body, Joint, Robot
from sysid.simulation.friction import accelerate
from sysid.simulation.plant import Plant


def random_tree(seed, drive=None):
    """Four joints and a mimic joint, in an order that is not depth-first, with skewed axes, coupling and gravity."""
    rng = np.random.default_rng(seed)
    bodies = []
    for index, parent in enumerate([-1, 0, -1, 1, 0]):
        kind = "prismatic" if index == seed % 5 else "revolute"
        cloud, axis = 0.1 * rng.normal(size=(6, 3)), rng.normal(size=3)
        inertia = np.sum(cloud**2) * np.eye(3) - cloud.T @ cloud
        inertial = Inertial.about_centre(rng.uniform(1, 3), 0.1 * rng.normal(size=3), inertia)
        pose = Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), 0.2 * rng.normal(size=3)
        place = (index, 1.0, 0.0) if index < 4 else (1, -0.7, 0.2)
        bodies.append(
            Body(f"l{index}", f"j{index}", kind, parent, *pose, axis / np.linalg.norm(axis), inertial, *place)
        )
    joints = tuple(Joint(body.joint, body.kind, drive=drive or Drive()) for body in bodies[:4])
    coupling = np.eye(4)
    coupling[3, 1] = -1
    return Robot("tree", joints, tuple(bodies), 5 * rng.normal(size=3), coupling)


def rigid_torque(robot, q, qd, qdd):
    """By Pinocchio, with one of its joints for each body."""
    model = pinocchio.Model()
    model.gravity.linear = robot.gravity
    kinds = {"revolute": pinocchio.JointModelRevoluteUnaligned, "prismatic": pinocchio.JointModelPrismaticUnaligned}
    for body in robot.bodies:
        pose, mass = pinocchio.SE3(body.rotation, body.translation), body.inertial
        joint = model.addJoint(body.parent + 1, kinds[body.kind](body.axis), pose, body.joint)
        model.inertias[joint] = pinocchio.Inertia(mass.mass, mass.centre, mass.inertia)
    spread = np.array([body.multiplier * np.eye(robot.size)[body.coordinate] for body in robot.bodies])
    offset, data = np.array([body.offset for body in robot.bodies]), model.createData()
    states = zip(q @ spread.T + offset, qd @ spread.T, qdd @ spread.T, strict=True)
    return np.array([pinocchio.rnea(model, data, *state) @ spread for state in states])


def driven(robot, torques, q=0.3, qd=0.0, rate=1000):
    """Positions before each step and after the last."""
    with Plant(robot, rate=rate) as plant:
        plant.reset(np.full(robot.size, q), np.broadcast_to(qd, robot.size))
        positions = [plant.state()[0]]
        for torque in torques:
            plant.step(torque)
            positions.append(plant.state()[0])
    return np.array(positions)


def central(q, rate=1000):
    return q[1:-1], (q[2:] - q[:-2]) * rate / 2, np.diff(q, 2, axis=0) * rate**2


def with_drive(robot, **terms):
    return replace(robot, joints=tuple(replace(joint, drive=Drive(**terms)) for joint in robot.joints))


@pytest.mark.parametrize("seed", range(5))
def test_any_tree_with_every_drive_term_moves_as_pinocchio_says(seed):
    d = Drive(viscous=0.4, coulomb=0.3, load=0.05, stribeck=0.2 - 0.12 * seed, offset=0.1, rotor=0.05, spring=0.7)
    robot = random_tree(seed, d)
    tau = 3 * np.sin(np.arange(400)[:, None] / 100 + np.arange(4))
    q, qd, qdd = central(driven(robot, tau, qd=[1, -1, 0.5, 2]))
    rigid = rigid_torque(robot, q, qd, qdd)
    x, v, a = (state @ robot.coupling.T for state in (q, qd, qdd))
    dry = d.coulomb + d.load * np.abs(rigid @ np.linalg.inv(robot.coupling)) + d.stribeck * np.exp(-np.abs(v) / 0.1)
    expected = rigid + (d.viscous * v + np.sign(v) * dry + d.offset + d.rotor * a + d.spring * x) @ robot.coupling
    sliding = (np.abs(v) > 0.05).all(axis=1)
    assert sliding.sum() > 100
    assert_allclose(expected[sliding], tau[1:][sliding], atol=2e-3)


@pytest.mark.parametrize(
    "inertial",
    [
        MASSLESS,
        Inertial.about_centre(1.0, [0.1, 0, 0], np.zeros((3, 3))),
        Inertial.about_centre(1.0, [0.1, 0, 0], np.diag([0, 0.01, 0.01])),
        Inertial.about_centre(1.0, [0.1, 0, 0], np.diag([0.002, 0.001, 0.05])),
        Inertial.about_centre(-0.1, [0.1, 0, 0], 0.05 * np.eye(3)),
    ],
    ids=["massless", "point", "rod", "impossible", "negative mass"],
)
def test_degenerate_links_are_simulated_as_they_stand(inertial):
    robot = with_drive(load_robot("three-joint"), rotor=0.02)
    robot = replace(robot, bodies=(*robot.bodies[:2], replace(robot.bodies[2], inertial=inertial)))
    q, qd, qdd = central(driven(robot, np.full((50, 3), 0.2)))
    assert_allclose(rigid_torque(robot, q, qd, qdd) + 0.02 * qdd, 0.2, atol=1e-4)


def turntable(**terms):
    """A pendulum without gravity, whose inertia is 1/12 kg·m²."""
    return with_drive(replace(load_robot("pendulum"), gravity=np.zeros(3)), **terms)


def test_a_joint_sticks_until_the_torque_exceeds_its_breakaway_friction():
    robot = turntable(coulomb=1.0, stribeck=0.5)
    assert np.ptp(driven(robot, np.full((200, 1), 1.49))) < 1e-12
    assert np.ptp(driven(robot, np.full((200, 1), 1.51))) > 0.01


def test_a_coasting_joint_stops_where_its_energy_is_spent_and_stays():
    q = driven(turntable(coulomb=1.0, rotor=1 / 6), np.zeros((700, 1)), q=0, qd=2.0)[:, 0]
    assert q[-1] == pytest.approx(0.5 * 0.25 * 2.0**2, rel=3e-3)
    assert np.ptp(q[510:]) < 1e-12


def test_friction_changes_sides_at_the_instant_of_reversal():
    with Plant(turntable(coulomb=1.0), rate=500) as plant:
        plant.reset([0], [0.1])
        for _ in range(5):
            plant.step([-30.0])
        assert plant.state()[1][0] == pytest.approx(-29 * 12 * (0.01 - 0.1 / (31 * 12)))


def test_stiff_damping_neither_diverges_nor_rings():
    q = driven(turntable(viscous=5000.0), np.full((20, 1), 50.0))[:, 0]
    assert_allclose(np.diff(q) * 1000, 0.01)


def test_a_slow_tick_is_split_into_steps():
    robot, tau = load_robot("two-link"), np.array([[3.0, 1.0]])
    assert_allclose(driven(robot, tau.repeat(10, 0), rate=50), driven(robot, tau.repeat(100, 0), rate=500)[::10])


def test_breakaway_of_coupled_motors_is_the_bounded_least_squares_solution():
    rng = np.random.default_rng(0)
    for _ in range(100):
        root = np.tril(rng.normal(size=(5, 5)), -1) + np.eye(5)
        force, level, still = 2 * rng.normal(size=5), rng.uniform(0.1, 3, 5), np.zeros(5)
        whiten = np.linalg.inv(root)
        friction = lsq_linear(whiten, whiten @ force, (-level, level), method="bvls", tol=1e-14, max_iter=100).x
        ours = accelerate(root @ root.T, force, level, still, still, 1e-3)[0]
        assert_allclose(root @ root.T @ ours, force - friction, atol=1e-8)


def test_two_plants_do_not_disturb_each_other():
    robot = load_robot("two-link")
    with Plant(robot, rate=1000) as idle:
        assert np.ptp(driven(robot, np.zeros((50, 2)))) > 0.01
        idle.step(idle.holding_torque())
        assert_allclose(idle.state(), 0, atol=1e-12)


def test_what_cannot_be_simulated_is_refused():
    robot = turntable()
    with pytest.raises(SysidError, match="joint 'joint1' has no positive inertia"):
        Plant(turntable(rotor=-1.0), rate=1000)
    with pytest.raises(SysidError, match="no positive inertia"):
        Plant(replace(robot, bodies=(replace(robot.bodies[0], inertial=MASSLESS),)), rate=1000)
    with pytest.raises(SysidError, match="ran away"):
        driven(turntable(viscous=-50.0), np.ones((500, 1)))


def test_a_disagreement_with_our_dynamics_is_caught(monkeypatch):
    monkeypatch.setattr("sysid.simulation.engine._quaternion_xyzw", lambda _: [0, 0, 0, 1])
    with pytest.raises(SysidError, match="does not reproduce"):
        Plant(load_robot("two-link"), rate=1000)


def test_pybullet_prints_nothing():
    code = """
from sysid.robot.load import load_robot
from sysid.simulation.plant import Plant
print("before", end=" ")
with Plant(load_robot("pendulum"), rate=1000) as plant:
    plant.step([0.0])
print("after")"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("before after\n", "")
