from dataclasses import replace

import numpy as np
import pinocchio as pin
import pytest
from excitation_arms import crooked_arm, joint, link, write
from reference_arms import ELBOW, write_urdf

import sysid
from sysid.dynamics.torque import inverse_dynamics
from sysid.excitation.design import design_motion
from sysid.robot.kinematics import poses

QUICK = {"duration": 6, "rate": 100, "iterations": 40}
SLOT = [(0.5, -1, 0.033, 1, 1, 1), (0.5, -1, -1, 1, 1, -0.033)]
WALL = (0.35, -1, 0.0, 0.36, 1, 1)


@pytest.fixture(scope="module")
def arm():
    return sysid.load_robot("two-link")


@pytest.fixture(scope="module")
def plain(arm):
    return design_motion(arm, **QUICK)


def states(result):
    return result.motion.q, result.motion.qd, result.motion.qdd


def forecast(result, name):
    return next(f for f in result.forecasts if f.name == name)


def regressor(arm, q, qd, qdd):
    """Rows of the two-link arm with friction, offsets, and the rotor inertia of joint 2."""
    drives = [qd[:, :, None] * np.eye(2), np.sign(qd)[:, :, None] * np.eye(2)]
    drives += [np.ones_like(qd)[:, :, None] * np.eye(2), (qdd * [0, 1])[:, :, None]]
    return np.vstack(np.concatenate([sysid.derive(arm).regressor(q, qd, qdd), *drives], axis=2))


@pytest.mark.skipif(not hasattr(pin, "coal"), reason="it needs the collision interface of Pinocchio 3 or later")
def test_pinocchio_finds_every_limit_kept_and_nothing_touched(tmp_path):
    path = crooked_arm(tmp_path)
    robot, model = sysid.load_robot(path), pin.buildModelFromUrdf(str(path))
    limits = {"max_speed": 1.5, "max_acceleration": 6, "max_jerk": 25, "max_torque": {"shoulder": 9}, "margin": 0.1}
    result = design_motion(robot, **QUICK, **limits, floor=0.0, boxes=[WALL], start=[0.2, -0.3, 0, 0])
    order = [robot.joint_names.index(name) for name in model.names[1:]]
    t, (q, qd, qdd) = result.motion.t, (x[:, order] for x in states(result))
    data = model.createData()
    torque = np.array([pin.rnea(model, data, *state).copy() for state in zip(q, qd, qdd, strict=True)])
    shares = [q / model.upperPositionLimit, qd / 1.5, qdd / 6, np.gradient(qdd, t, axis=0) / 25]
    for share in (*shares, torque[:, order.index(1)] / 9):
        assert 0.6 < np.abs(share).max() <= 0.9

    geometry = pin.buildGeomFromUrdf(model, str(path), pin.COLLISION)
    for name, size, centre in (("floor", (9, 9, 1), (0, 0, -0.5)), ("wall", (0.01, 2, 1), (0.355, 0, 0.5))):
        place = pin.SE3(np.eye(3), np.array(centre, float))
        geometry.addGeometryObject(pin.GeometryObject(f"{name}_0", 0, place, pin.coal.Box(*size)))
    for a in ("boom", "slider", "ball"):
        for b in ("base", "branch", "floor", "wall"):
            geometry.addCollisionPair(pin.CollisionPair(*(geometry.getGeometryId(f"{n}_0") for n in (a, b))))
    placed = geometry.createData()
    gaps = [placed.distanceResults[pin.computeDistances(model, data, geometry, placed, x)].min_distance for x in q]
    assert 0.01 <= min(gaps) < 0.06
    assert result.gap[0] <= min(gaps) + 1e-5


@pytest.mark.parametrize(("duration", "rate"), [(1, 1000), (7.77, 333), (100, 200)])
def test_it_runs_smoothly_from_rest_to_rest_at_the_chosen_pose(arm, duration, rate):
    motion = design_motion(arm, duration=duration, rate=rate, start=[-1.5, 0.25], iterations=10).motion
    assert np.diff(motion.t) == pytest.approx(1 / rate) and motion.t[-1] == pytest.approx(duration, abs=1 / rate)
    np.testing.assert_allclose(motion.q[[0, -1]], [[-1.5, 0.25]] * 2, atol=1e-12)
    np.testing.assert_allclose([motion.qd[[0, -1]], motion.qdd[[0, -1]]], 0, atol=1e-12)
    for x, rate_of_x in ((motion.q, motion.qd), (motion.qd, motion.qdd)):
        assert np.abs(np.gradient(x, motion.t, axis=0) - rate_of_x).max() < 0.005 * np.abs(rate_of_x).max()
    assert (motion.qd.min(axis=0) < 0).all() and (motion.qd.max(axis=0) > 0).all()


def test_the_seed_alone_decides(arm, plain):
    np.testing.assert_array_equal(design_motion(arm, **QUICK).motion.q, plain.motion.q)
    assert not np.allclose(design_motion(arm, **QUICK, seed=1).motion.q, plain.motion.q)


def test_the_gain_over_the_starting_point_is_real(arm, plain):
    wanted = regressor(arm, *plain.envelope.states(2000))

    def variance(result):
        rows = regressor(arm, *states(result))
        return np.trace(np.linalg.solve(rows.T @ rows, wanted.T @ wanted))

    first = design_motion(arm, **QUICK | {"iterations": 0})
    assert first.gain == pytest.approx(1)
    assert plain.gain > 2.5
    assert variance(first) / variance(plain) == pytest.approx(plain.gain, rel=0.03)
    assert design_motion(arm, **QUICK | {"iterations": 1}).gain >= 1


def test_the_forecast_is_the_scatter_of_least_squares(arm):
    result = design_motion(arm, **QUICK, noise=[0.2, 0.05])
    rows = regressor(arm, *states(result)) / np.tile([0.2, 0.05], len(result.motion.t))[:, None]
    noise = np.random.default_rng(0).normal(size=(len(rows), 1500))
    errors = np.linalg.lstsq(rows, noise)[0]
    for name, error in zip(["a1", "a2", "a3", "a4", "a5", "viscous1", "viscous2", "coulomb1"], errors, strict=False):
        assert forecast(result, name).after == pytest.approx(1.96 * error.std(), rel=0.07)
    lengths = (0.06 + errors[2]) / (0.15 + errors[4])
    assert forecast(result, "l1").after == pytest.approx(1.96 * lengths.std(), rel=0.07)


@pytest.mark.parametrize("name", ["a2", "coulomb2"])
def test_a_named_parameter_is_found_better(arm, plain, name):
    assert forecast(design_motion(arm, **QUICK, parameters=[name]), name).after < 0.9 * forecast(plain, name).after


def test_a_value_that_torque_cannot_determine_is_marked(arm):
    result = design_motion(arm, **QUICK | {"iterations": 0}, parameters=["m2", "l1"])
    assert not forecast(result, "m2").determined and forecast(result, "l1").determined


def test_a_payload_counts_against_the_torque_limit(arm):
    result = design_motion(arm, **QUICK, payload=2, max_torque=[40, 6])
    q = result.motion.q
    assert np.abs(result.values[4]).max(axis=0)[1] <= 0.95 * 6
    extra = result.values[4, 0] - inverse_dynamics(arm, q[0], 0, 0)[0]
    assert extra[1] == pytest.approx(2 * 9.81 * 0.3 * np.cos(q[0].sum()))
    assert forecast(result, "payload mass").wanted


def test_a_link_that_starts_on_the_floor_must_leave_it(arm):
    result = design_motion(arm, **QUICK, floor=0, start=[0, 0])
    rotations, positions = poses(arm, result.motion.q)
    heights = positions[:, 1, 2] + 0.3 * rotations[:, 1, 2, 0]
    far = np.linalg.norm(result.motion.q, axis=1) > 1.2
    assert heights.min() >= -0.003 and far.any() and heights[far].min() > 0.05
    assert any("only near that pose: link2 with the floor" in note for note in result.notes)


def test_it_can_start_on_a_limit(arm):
    result = design_motion(arm, **QUICK, lower=[-1.3, 0], start=[-1.3, 0], margin=0)
    assert (result.motion.q >= [-1.3, 0]).all() and (np.ptp(result.motion.q, axis=0) > 2).all()


def test_a_motion_that_covers_little_is_remarked_on(arm, plain):
    assert "less than 10% of the travel of joint2," in design_motion(arm, **QUICK, max_speed=[3, 0.02]).notices[-1]
    assert not any("travel" in notice for notice in plain.notices)


def test_slow_joints_get_the_time_to_cross_their_travel(arm):
    motion = design_motion(arm, duration=1000, rate=10, max_speed=0.02, iterations=20).motion
    assert (np.ptp(motion.q, axis=0) > 1).all()  # there and back in a minute would reach 0.6 at most


def test_a_clear_start_is_found_when_zero_is_not(arm):
    result = design_motion(arm, **QUICK | {"iterations": 0}, boxes=[(0.5, -1, -0.1, 0.9, 1, 0.1)])
    assert result.motion.q[0].any() and result.gap[0] >= 0.02


def test_links_that_always_touch_are_exempt_and_named(tmp_path):
    ball = '<sphere radius="0.1"/>'
    parts = [link(name, ball, "0 0 0") for name in ("base", "yoke", "head")]
    parts += [joint("pan", "revolute", "base", "yoke", "0 0 0.05", "0 0 1")]
    parts += [joint("tilt", "revolute", "yoke", "head", "0 0 0.05", "0 1 0")]
    result = design_motion(sysid.load_robot(write(tmp_path, *parts)), **QUICK | {"iterations": 0})
    assert any("touch in every pose: head with base" in note for note in result.notes)


def test_the_stricter_of_description_and_option_holds(arm):
    result = design_motion(arm, **QUICK | {"iterations": 0}, max_speed=[100, 1], upper={"joint2": 0.5})
    assert result.envelope.reach[1].tolist() == [6, 1] and result.motion.q[:, 1].max() < 0.5
    assert any("stricter than --max-speed for joint1" in notice for notice in result.notices)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_torque": [2, 15], "start": 0}, r"torque of joint1 is 8\.3"),
        ({"max_torque": 0.001}, "easiest pose.*--max-torque"),
        ({"floor": 5}, "link1 reaches .* into the floor.*every pose"),
        ({"boxes": [(0.5, -1, -1, 1, 1, 1)], "start": 0}, "link2 reaches .* into box 1"),
        ({"boxes": SLOT, "start": 0}, "even in a small one.*link2 and box.*--box"),
        ({"start": [3.1, 0]}, "position of joint1 is 3.1"),
        ({"boxes": [(0, 0, 0, 1, 1, 0)]}, "Box 1 must be"),
        ({"lower": 1, "upper": -1}, "no room"),
        ({"max_speed": [1, 2, 3]}, "has 3 values"),
        ({"max_speed": {"joint3": 1}}, "unknown joint"),
        ({"max_jerk": 0}, "positive"),
        ({"max_speed": np.nan}, "finite"),
        ({"margin": 5}, "give 0.05"),
        ({"duration": np.nan}, "--duration"),
        ({"rate": 1e9}, "too many samples"),
        ({"floor": np.nan}, "--floor"),
        ({"parameters": ["l2"]}, "no effect on the torque"),
        ({"parameters": ["rotor1"]}, "No motion can tell rotor1"),
        ({"parameters": ["viscus1"]}, "Did you mean 'viscous1'"),
        ({"parameters": ["l1"], "payload": 1}, "one of the two"),
    ],
)
def test_a_refusal_names_what_is_in_the_way(arm, options, words):
    with pytest.raises(sysid.SysidError, match=words):
        design_motion(arm, **QUICK | options)


def test_missing_limits_are_asked_for_together(tmp_path):
    path = write(tmp_path, link("base"), link("rod"), joint("spin", "continuous", "base", "rod", "0 0 0", "0 1 0"))
    path.write_text(path.read_text().replace('velocity="2"', 'velocity="0"'))
    robot = sysid.load_robot(path)
    with pytest.raises(sysid.SysidError, match=r"no position limit.*--lower.*no speed limit.*--max-speed"):
        design_motion(robot)
    assert np.abs(design_motion(robot, **QUICK, lower=-1, upper=1, max_speed=1).motion.q).max() <= 0.95


def test_a_payload_is_on_the_link_that_will_be_weighed(tmp_path):
    fingers = [((0, side, 0.03), (0, 0, 0), (0, 0, 1)) for side in (-0.05, 0.05)]
    robot = sysid.load_robot(write_urdf(tmp_path / "hand.urdf", [*ELBOW[:3], *fingers], parents=[0, 1, 2, 3, 3]))
    for chosen, said in ((None, "l3"), ("l2", "l2")):
        assert f"taken to be on {said}." in " ".join(
            design_motion(robot, duration=4, iterations=0, payload=1, link=chosen).notices
        )
    with pytest.raises(sysid.SysidError, match="Add --payload"):
        design_motion(robot, link="l3")


def test_guessed_capsules_that_rule_out_most_poses_are_named(tmp_path):
    folded = [
        ((0, 0, 0.5), (0, 0, 0), (0, 1, 0)),
        ((0, 0, 0.15), (0, 0, 0), (0, 1, 0)),
        ((0, 0, 0.5), (0, 0, 0), (0, 1, 0)),
    ]
    robot = sysid.load_robot(write_urdf(tmp_path / "folded.urdf", folded))
    assert "Guessed capsules rule out" in " ".join(
        design_motion(robot, duration=4, iterations=0, lower=[0.5, 1.5, 1.5]).notices
    )
    roomy = design_motion(robot, duration=4, iterations=0, lower=-0.3, upper=0.3)
    assert "Guessed capsules" not in " ".join(roomy.notices)


def gear_variances(arm, design):
    """Of presliding and of curved friction at each joint, with a memory that follows the motion."""
    q, qd, qdd = states(design)
    memory = np.sign(qd)
    for k in range(1, len(q)):
        memory[k] += np.exp(-np.abs(q[k] - q[k - 1]) / 0.008) * (memory[k - 1] - memory[k])
    columns = memory - np.sign(qd), np.sqrt(np.abs(qd)) * np.sign(qd)
    rows = np.hstack([regressor(arm, q, qd, qdd), *(np.vstack(x[:, :, None] * np.eye(2)) for x in columns)])
    return np.diag(np.linalg.inv(rows.T @ rows))[-4:]


def test_a_design_values_presliding_and_curved_friction(arm):
    ruled_out = {"presliding": False, "sublinear": False}
    ungeared = replace(arm, joints=tuple(replace(joint, terms=ruled_out) for joint in arm.joints))

    def log_variance(robot, **options):
        designs = [design_motion(robot, **QUICK | {"rate": 300}, seed=seed, **options) for seed in range(3)]
        return np.log([gear_variances(arm, design) for design in designs]).mean(axis=0)

    before = log_variance(ungeared)
    assert np.mean(before - log_variance(arm)) > np.log(1.05)  # a regression pin: it is 1.17
    assert before[0] - log_variance(arm, parameters=["presliding1"])[0] > np.log(1.3)


def test_terms_that_are_only_suspected_are_not_forecast(plain):
    assert {"coulomb1", "presliding1", "sublinear1"} & {f.name for f in plain.forecasts} == {"coulomb1"}


def test_gear_terms_are_forecast_where_they_are_named_or_described(arm):
    geared = arm.with_drives(joint.drive.changed(sublinear=0.1, ripple_sin=0.01) for joint in arm.joints)
    design = design_motion(geared, parameters=["presliding2"], **QUICK)
    assert forecast(design, "presliding2").wanted
    assert all(0 < forecast(design, name).after < 1 for name in ("presliding2", "sublinear1", "ripple_sin1"))
