"""Mistakes planted in logs whose torque comes from Pinocchio."""

import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from reference_arms import planar_arm, skew_poses, standard_regressor, write_urdf

import sysid
from sysid.diagnostics.review import merged
from sysid.errors import Finding
from sysid.robot.inertial import Inertial

T = np.arange(1000) / 50
NAMES = ["j0", "j1", "j2", "j3"]


def motion(size, seed=0, reach=1.3, period=10.0):
    rng, omega = np.random.default_rng(seed), 2 * np.pi / period * np.arange(1, 6)
    weights, waves = rng.normal(size=(5, size)) + 1j * rng.normal(size=(5, size)), np.exp(1j * np.outer(T, omega))
    weights *= reach / np.abs((waves @ weights).real).max(axis=0)
    return np.array([((waves * (1j * omega) ** order) @ weights).real for order in range(3)])


def noisy(tau):
    return tau + 0.02 * tau.std(axis=0) * np.random.default_rng(1).normal(size=tau.shape)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Two branches, with skew axes and a sliding joint."""
    kinds, poses = ["revolute", "revolute", "prismatic", "revolute"], skew_poses(np.random.default_rng(3), 4)
    urdf = write_urdf(tmp_path_factory.mktemp("tree") / "tree.urdf", poses, kinds=kinds, parents=[0, 1, 2, 1])

    def rigid(states):
        regressor, parameters = standard_regressor(urdf, NAMES, states)
        return regressor @ parameters

    states = motion(4)
    friction = 0.08 * rigid(states).std(axis=0)

    def torque(states):
        return noisy(rigid(states) + friction * (states[1] + np.tanh(20 * states[1])))

    gravity = rigid(states * np.array([1, 0, 0])[:, None, None])
    robot = sysid.load_robot(urdf, joints=NAMES)
    return SimpleNamespace(urdf=urdf, robot=robot, q=states[0], tau=torque(states), torque=torque, gravity=gravity)


def two_link_torque(states, g=9.81):
    (q1, q2), (v1, v2), (a1, a2) = states.swapaxes(1, 2)
    inner, outer, cross, near, far = 0.25, 0.035, 0.06, 0.7 * g, 0.144 * g
    elbow = outer * (a1 + a2) + cross * (np.cos(q2) * a1 + np.sin(q2) * v1**2) + far * np.cos(q1 + q2)
    shoulder = elbow + inner * a1 + cross * (np.cos(q2) * (a1 + a2) - np.sin(q2) * (v1 + v2) ** 2) + near * np.cos(q1)
    return noisy(np.column_stack([shoulder, elbow]) + [0.1, 0.04] * (states[1] + np.tanh(20 * states[1])))


def outcome(robot, q, tau, t=T):
    """The findings, and whether they stopped the fit."""
    try:
        return sysid.identify(robot, sysid.Log(t, q, tau, name="run.csv")).findings, False
    except sysid.SysidError as error:
        assert all(finding.message in str(error) for finding in error.findings)
        return error.findings, True


def only(result, kind, joints=None, *, stops):
    (finding,), stopped = result
    assert (finding.kind, stopped) == (kind, stops)
    assert finding.message.startswith("run.csv: ")
    assert joints is None or list(finding.joints) == joints
    return finding.message


def model_file_in(message):
    settings, start = (re.findall("`(.*?)`", part) for part in message.split("Such a file is"))
    return "\n".join(start + settings)


def mended(folder, message, q, tau):
    """The two-link log, as it is read with the model file that the message gives."""
    (folder / "arm.toml").write_text(model_file_in(message))
    np.savetxt(folder / "run.csv", np.column_stack([T, q, tau]), delimiter=",", header="t,q1,q2,tau1,tau2", comments="")
    robot = sysid.load_robot(folder / "arm.toml")
    return robot, sysid.read_log(folder / "run.csv", robot)


def changed(x, joint, column):
    x = x.copy()
    x[:, joint] = column
    return x


def scaled(robot, factor):
    inertials = (body.inertial for body in robot.bodies)
    heavier = (Inertial.about_centre(factor * i.mass, i.centre, factor * i.inertia) for i in inertials)
    return replace(robot, bodies=tuple(replace(b, inertial=i) for b, i in zip(robot.bodies, heavier, strict=True)))


@pytest.mark.parametrize(("factor", "kinds"), [(1, []), (1.5, []), (3, ["mass"]), (0.3, ["mass"]), (0, [])])
def test_a_sound_log_is_not_blamed_for_the_described_masses(tree, factor, kinds):
    findings, stopped = outcome(scaled(tree.robot, factor), tree.q, tree.tau)
    assert [finding.kind for finding in findings] == kinds and not stopped


def test_noise_a_push_and_a_spin_past_the_limits_are_no_mistakes(tree):
    loud = tree.tau + 0.5 * tree.tau.std(axis=0) * np.random.default_rng(2).normal(size=tree.tau.shape)
    pushed = tree.tau + 3 * tree.tau.std(axis=0) * (np.abs(T - 6) < 0.5)[:, None]
    assert outcome(tree.robot, tree.q, loud) == outcome(tree.robot, tree.q, pushed) == ((), False)
    spin = motion(2, period=20) * [1, 10]
    assert outcome(sysid.load_robot("two-link"), spin[0], two_link_torque(spin)) == ((), False)


@pytest.mark.parametrize(("factor", "option"), [(1e3, "ms"), (1e6, "us"), (1e9, "ns")])
def test_time_in_another_unit(tree, factor, option):
    message = only(outcome(tree.robot, tree.q, tree.tau, T * factor), "milliseconds", stops=True)
    assert f"--time-unit {option}" in message and "50 Hz" in message


def test_positions_in_another_unit(tree):
    degrees = changed(np.degrees(tree.q), 2, tree.q[:, 2])
    assert "--angle-unit deg" in only(outcome(tree.robot, degrees, tree.tau), "degrees", ["j0", "j1", "j3"], stops=True)
    only(outcome(tree.robot, tree.q * [1, 1, 1000, 1], tree.tau), "millimetres", ["j2"], stops=True)


@pytest.mark.parametrize("reach", [0.4, 1.2])
def test_degrees_that_only_the_fit_shows(reach):
    slow = motion(2, reach=reach, period=30)
    only(outcome(sysid.load_robot("two-link"), np.degrees(slow[0]), two_link_torque(slow)), "degrees", stops=True)


@pytest.mark.parametrize("signs", [(-1, 1, 1, 1), (1, 1, -1, 1), (1, -1, 1, -1), (-1, -1, -1, -1)])
def test_torques_of_the_wrong_sign(tree, signs):
    joints = [name for name, sign in zip(NAMES, signs, strict=True) if sign < 0]
    only(outcome(tree.robot, tree.q, tree.tau * signs), "sign", joints, stops=True)


@pytest.mark.parametrize(
    ("kind", "position", "zero", "torque"),
    [("sign", 1, 0, -1), ("sign", -1, 0, 1), ("sign", -1, 0, -1), ("zero", 1, np.pi / 2, 1)],
)
def test_the_remedy_that_is_given_mends_the_log(tree, tmp_path, kind, position, zero, torque):
    q, tau = tree.q * [1, position, 1, 1] + [0, zero, 0, 0], tree.tau * [1, torque, 1, 1]
    message = only(outcome(tree.robot, q, tau), kind, ["j1"], stops=True)
    (tmp_path / "arm.toml").write_text(model_file_in(message))
    header = ",".join(["time", *(f"{name}_{what}" for what in ("position", "effort") for name in NAMES)])
    np.savetxt(tmp_path / "run.csv", np.column_stack([T, q, tau]), delimiter=",", header=header, comments="")
    log = sysid.read_log(tmp_path / "run.csv", sysid.load_robot(tmp_path / "arm.toml", joints=NAMES))
    np.testing.assert_allclose(np.hstack([log.q, log.tau]), np.hstack([tree.q, tree.tau]), atol=1e-9)


@pytest.mark.parametrize("degrees", [(12, -20), (60, 0), (0, 10), (180, 150), (-90, 15)])
def test_zeros_that_are_off_by_any_angle_are_measured(tmp_path, degrees):
    states, robot = motion(2), sysid.load_robot("two-link")
    q, tau = states[0] + np.radians(degrees), two_link_torque(states)
    (finding,), _ = outcome(robot, q, tau)
    assert finding.kind == "zero"
    assert finding.joints == tuple(name for name, off in zip(robot.joint_names, degrees, strict=True) if off)
    robot, log = mended(tmp_path, finding.message, q, tau)
    assert np.abs(np.angle(np.exp(1j * (log.q - states[0])))).max() < np.radians(1)
    assert not sysid.identify(robot, log).findings


def test_a_small_first_zero_is_named_with_the_tilt_that_it_equals(tmp_path):
    states = motion(2)
    q, tau = states[0] + np.radians([6, 0]), two_link_torque(states)
    message = only(outcome(sysid.load_robot("two-link"), q, tau), "gravity", stops=False)
    assert "zero of joint1" in message
    robot, log = mended(tmp_path, message, q, tau)
    assert np.abs(log.q - states[0]).max() < np.radians(1)
    assert not sysid.identify(robot, log).findings


def test_links_are_unreliable_past_a_zero_that_the_fit_could_not_measure():
    states = motion(2)
    log = sysid.Log(T, states[0] + np.radians([0, 90]), two_link_torque(states))
    fit = sysid.identify(sysid.load_robot("two-link"), log, ignore=["zero"])
    assert "unreliable" in fit.parameters["l1"].remark
    assert "faster" not in " ".join(fit.physical.advice)


def test_a_zero_adds_to_the_one_in_the_model_file(tmp_path):
    states = motion(2)
    q, tau = states[0] + np.radians([30, 0]), two_link_torque(states)
    start = 'Such a file is `plane = "vertical"` `link = [{}, {}]` `drives.zero = ["-25 deg", "0 deg"]`'
    fit = sysid.identify(*mended(tmp_path, start, q, tau))
    (finding,) = fit.findings
    assert float(re.search(r'"(\S+) deg"', finding.message)[1]) == pytest.approx(-30, abs=1)
    assert "Such a file" not in finding.message


def test_a_small_zero_of_a_spatial_arm(tree):
    (finding,), _ = outcome(tree.robot, tree.q + np.radians([0, 12, 0, 0]), tree.tau)
    assert (finding.kind, finding.joints) == ("zero", ("j1",))
    assert float(re.search(r'"(\S+) deg"', finding.message)[1]) == pytest.approx(-12, abs=1)


@pytest.mark.parametrize("springs", [(0.8, 0), (0, 0.3), (0.5, 0.2)])
def test_springs_are_not_taken_for_zeros(springs):
    states = motion(2, reach=0.8)
    tau = two_link_torque(states) + springs * (states[0] - 0.3)
    assert outcome(sysid.load_robot("two-link"), states[0], tau) == ((), False)


def test_angles_from_hanging_down_name_the_other_built_in():
    states = motion(2)
    result = outcome(sysid.load_robot("two-link"), states[0] + [np.pi / 2, 0], two_link_torque(states))
    assert "built-in double-pendulum" in only(result, "zero", ["joint1"], stops=True)
    result = outcome(sysid.load_robot("double-pendulum"), states[0], two_link_torque(states))
    message = only(result, "zero", ["joint1"], stops=True)
    assert "built-in two-link" in message and '`zero = "down"`' in message


def test_angles_that_are_all_measured_from_the_base(tmp_path):
    states = motion(2)
    q, tau = states[0].cumsum(axis=1), two_link_torque(states)
    message = only(outcome(sysid.load_robot("two-link"), q, tau), "absolute", ["joint2"], stops=True)
    _, log = mended(tmp_path, message, q, tau)
    np.testing.assert_allclose(np.hstack([log.q, log.tau]), np.hstack([states[0], tau]), atol=1e-9)


def test_shuffled_rows_are_no_mistake(tree):
    order = np.random.default_rng(0).permutation(len(T))
    assert outcome(tree.robot, tree.q[order], tree.tau[order], T[order]) == ((), False)


@pytest.mark.parametrize("order", [[0, 3, 2, 1], [2, 1, 0, 3], [1, 2, 3, 0]])
def test_swapped_joints_and_their_right_order(tree, order):
    joints = [name for j, name in enumerate(NAMES) if order[j] != j]
    message = only(outcome(tree.robot, tree.q[:, order], tree.tau[:, order]), "swapped", joints, stops=True)
    right = [int(place) - 1 for place in re.findall(r"\d", message.rpartition("order is")[2])]
    assert np.take(order, right).tolist() == [0, 1, 2, 3]


def test_torques_alone_swapped(tree):
    message = only(outcome(tree.robot, tree.q, tree.tau[:, [0, 3, 2, 1]]), "swapped", ["j1", "j3"], stops=True)
    assert "--position" not in message


def test_currents(tree):
    assert "0.25 at j1" in only(outcome(tree.robot, tree.q, tree.tau / [1, 4, 1, 1]), "current", ["j1"], stops=True)
    only(outcome(tree.robot, tree.q, tree.tau / 40), "current", stops=False)


def test_gravity_removed_or_reversed(tree):
    assert "removed" in only(outcome(tree.robot, tree.q, tree.tau - tree.gravity), "gravity", stops=True)
    assert "other way" in only(outcome(tree.robot, tree.q, tree.tau - 2 * tree.gravity), "gravity", stops=True)


def test_a_planar_arm_without_gravity_is_sound_only_if_it_is_level(tmp_path):
    states = motion(2)
    tau = two_link_torque(states, g=0)
    only(outcome(sysid.load_robot("two-link"), states[0], tau), "gravity", stops=False)
    level = planar_arm(tmp_path, [(1.5, 0.4, 0.2, 0.02), (1, 0.3, 0.15, 0.01)], plane="horizontal")
    assert outcome(level, states[0], tau) == ((), False)


@pytest.mark.parametrize("samples", [4, -40])
def test_a_large_lag_is_measured(tree, samples):
    (finding,), _ = outcome(tree.robot, tree.q, np.roll(tree.tau, samples, axis=0))
    size, order = re.search(r"(\d+) ms (\w+)", finding.message).groups()
    assert (finding.kind, order) == ("lag", "after" if samples > 0 else "before")
    assert int(size) == pytest.approx(20 * abs(samples), abs=10)


@pytest.mark.parametrize("fault", ["zero", "noise", "dropout"])
def test_a_dead_torque_does_the_other_joints_no_harm(tree, fault):
    noise = np.random.default_rng(0).normal(0, 0.01, len(T))
    column = {"zero": 0, "noise": noise, "dropout": tree.tau[:, 1] * (T < 12)}[fault]
    fit = sysid.identify(tree.robot, sysid.Log(T, tree.q, changed(tree.tau, 1, column), name="run.csv"))
    only((fit.findings, False), "dead", ["j1"], stops=False)
    error = (fit.predict(*motion(4)).mean - tree.tau).std(axis=0) / tree.tau.std(axis=0)
    assert error[[0, 2, 3]].max() < 0.04


def test_clipped(tree):
    level = round(float(np.quantile(tree.tau[:, 3], 0.75)), 2)
    tau = changed(tree.tau, 3, tree.tau[:, 3].clip(max=level))
    assert f"at {level:g} N·m" in only(outcome(tree.robot, tree.q, tau), "clipped", ["j3"], stops=False)


def test_nothing_to_fit(tree):
    trembling = np.random.default_rng(0).normal(0.3, 1e-3, tree.q.shape)
    assert "never moved" in only(outcome(tree.robot, trembling, tree.tau), "still", NAMES, stops=True)
    only(outcome(tree.robot, tree.q, 0 * tree.tau), "dead", NAMES, stops=True)
    only(outcome(tree.robot, tree.q, tree.torque(motion(4, seed=9, period=4))), "poor-fit", stops=True)


@pytest.mark.parametrize(("kind", "speed"), [("still", 0.0), ("one-way", 0.1)])
def test_a_joint_that_hardly_moves_matters_only_if_no_log_moves_it(tree, kind, speed):
    states = motion(4)
    states[:, :, 1] = speed * (T - 10), speed + 0 * T, 0 * T
    tau = tree.torque(states)
    only(outcome(tree.robot, states[0], tau), kind, ["j1"], stops=False)
    assert not sysid.identify(tree.robot, [sysid.Log(T, states[0], tau), sysid.Log(T, tree.q, tree.tau)]).findings


def test_weak_excitation(tree):
    states = motion(4, reach=0.05, period=20)
    assert "sysid excite" in only(outcome(tree.robot, states[0], tree.torque(states)), "excitation", stops=False)


def test_merging_the_findings_of_many_logs():
    def found(kind, log):
        return [Finding(kind, ("a",), f"{log}: {kind}.")]

    (clipped,) = merged([found("clipped", log) for log in range(300)] + [[]])
    assert clipped.message == "0: clipped. The same holds for 299 more of the 301 logs."
    assert merged([found("still", 0), found("one-way", 1)]) == tuple(found("one-way", 1))
    assert merged([found("still", 0), []]) == ()


def test_tiagos_wrist_is_dead_and_nothing_is_blamed_on_its_other_joints(real_data):
    joints = [f"arm_{k}_joint" for k in range(1, 8)]
    robot = sysid.load_robot(real_data / "tiago/tiago_48_schunk.urdf", joints=joints)
    log = sysid.read_log(real_data / "tiago/tiago_position.csv", robot, columns={"effort_file": "tiago_effort.csv"})
    fit = sysid.identify(robot, replace(log, tau=log.tau * [13.6, 13.6, -8.7, -8.7, -20.6, -20.6, -20.6]))
    found = [(finding.kind, *finding.joints) for finding in fit.findings if finding.kind != "excitation"]
    assert found == [("dead", joint) for joint in joints[4:]]
    assert max(fit.scores.training[:4]) < 0.12


def test_a_real_wrists_error_is_not_put_down_to_a_zero(real_data):
    robot = sysid.load_robot(real_data / "lwr4/kuka_lwr4.urdf")
    fit = sysid.identify(robot, sysid.read_log(real_data / "lwr4/measurements_1.npz", robot))
    assert "zero" not in {finding.kind for finding in fit.findings}


def test_a_real_free_swing_is_not_a_dead_torque(real_data):
    robot = sysid.load_robot("double-pendulum")
    log = sysid.read_log(real_data / "double-pendulum/commanded/20220812-060143-PM_measured.csv", robot)
    assert not log.tau[-100:].any()
    assert not {finding.kind for finding in sysid.identify(robot, log).findings} & {"dead", "clipped"}
