"""A designed motion keeps every limit that its description states. Torques here are Pinocchio's."""

import numpy as np
import pinocchio as pin
import pytest
import yaml
from descriptions import pinocchio_torque, random_states, random_urdf
from scipy.interpolate import BPoly

import sysid
from sysid.cli.main import main
from sysid.excitation.constraints import constraints_of
from sysid.excitation.limits import envelope_of
from sysid.excitation.loads import WholeArm, joint_efforts
from sysid.logs.motion import read_motion
from sysid.report.design_summary import as_text

QUICK = {"duration": 5, "rate": 100, "iterations": 30}
INERTIAL = (
    '<inertial><origin xyz="0.15 0 0"/><mass value="1"/>'
    '<inertia ixx="0.001" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>'
)


def limit(**changes):
    values = {"lower": -1.5, "upper": 1.5, "effort": 50, "velocity": 2} | changes
    return "<limit " + " ".join(f'{name}="{value}"' for name, value in values.items()) + "/>"


def safety(k_position=0, k_velocity=0):
    return (
        '<safety_controller soft_lower_limit="-1" soft_upper_limit="0.8" '
        f'k_position="{k_position}" k_velocity="{k_velocity}"/>'
    )


@pytest.fixture
def urdf(tmp_path):
    def write(first=None, second=None, rest=""):
        joints = (
            f'<link name="l{n}">{INERTIAL}</link><joint name="j{n}" type="revolute"><parent link="l{n - 1}"/>'
            f'<child link="l{n}"/><origin xyz="{0.3 * (n - 1)} 0 0"/><axis xyz="0 1 0"/>{inside or limit()}</joint>'
            for n, inside in ((1, first), (2, second))
        )
        path = tmp_path / "arm.urdf"
        path.write_text(f'<robot name="arm"><link name="l0"/>{"".join(joints)}{rest}</robot>')
        return path

    return write


def designed(path, **options):
    return sysid.design_motion(sysid.load_robot(path), **QUICK | options)


def torques(path, motion, spread=((1, 0), (0, 1)), held=(0, 0)):
    states = np.array([motion.q, motion.qd, motion.qdd]) @ np.array(spread, float)
    states[0] += held
    model = pin.buildModelFromUrdf(str(path), mimic=False)
    data = model.createData()
    return np.array([pin.rnea(model, data, *state).copy() for state in states.transpose(1, 0, 2)])


def assert_fills(values, bound, least=0.75):
    """The limit is kept with its margin, and it is what holds the motion back."""
    assert least * bound < np.max(values) <= 0.95 * bound * (1 + 1e-9)


@pytest.mark.parametrize("slow", [1, 3])
def test_soft_limits_and_the_speed_that_k_position_allows(urdf, slow):
    motion = designed(urdf(limit() + safety(k_position=1.5)), slow=slow)
    q, qd = motion.q[:, 0], motion.qd[:, 0]
    assert q.min() >= -1 and q.max() <= 0.8
    assert_fills(np.maximum(qd / (1.5 * (0.8 - q)), -qd / (1.5 * (q + 1))), 1, 0.75 / slow)
    assert "margin of 5% is kept" in as_text(motion)


def test_the_torque_that_k_velocity_allows(urdf):
    path = urdf(limit() + safety(k_position=10, k_velocity=4.5))
    motion = designed(path)
    q, qd, tau = motion.q[:, 0], motion.qd[:, 0], torques(path, motion)[:, 0]
    fastest, slowest = np.minimum(2, 10 * (0.8 - q)), np.maximum(-2, -10 * (q + 1))
    assert_fills(np.maximum((qd + tau / 4.5) / fastest, (qd + tau / 4.5) / slowest), 1)
    assert not motion.shortfalls


def test_a_k_velocity_that_could_not_hold_the_arm_is_not_claimed(urdf):
    text = as_text(designed(urdf(limit() + safety(20, 0.5)), iterations=0))
    assert "k_velocity sets is not kept for j1" in text and "is kept" not in text


@pytest.mark.parametrize("slower", ["acceleration", "deceleration"])
def test_the_rates_of_urdf_1_2_hold_between_the_points_of_a_ros_trajectory(urdf, tmp_path, slower):
    path = urdf(limit(**{"acceleration": 3, "deceleration": 3, slower: 1, "jerk": 3}))
    designed(path, rate=10, max_acceleration=2).save(tmp_path / "motion.yaml")
    points = yaml.safe_load((tmp_path / "motion.yaml").read_text())["points"]
    t = [point["time_from_start"]["sec"] + 1e-9 * point["time_from_start"]["nanosec"] for point in points]
    states = [[point[key][0] for key in ("positions", "velocities", "accelerations")] for point in points]
    quintic, between = BPoly.from_derivatives(t, states), np.linspace(0, t[-1], 5000)
    assert 0.75 < np.abs(quintic(between, 2)).max() < 1 and 2 < np.abs(quintic(between, 3)).max() < 3


def test_ros2_control_bounds(urdf):
    bounds = '<command_interface name="{}"><param name="min">-{size}</param><param name="max">{size}</param>'
    interfaces = "".join(bounds.format(name, size=0.5) + "</command_interface>" for name in ("position", "velocity"))
    motion = designed(urdf(rest=f'<ros2_control><joint name="j2">{interfaces}</joint></ros2_control>'))
    assert_fills(np.abs(motion.q[:, 1]), 0.5, 0.5)
    assert_fills(np.abs(motion.qd[:, 1]), 0.5)


def test_a_mimic_joints_travel_speed_and_acceleration(urdf):
    mimic = '<mimic joint="j1" multiplier="-2" offset="0.3"/>'
    motion = designed(urdf(second=limit(lower=-0.5, upper=0.7, velocity=1, acceleration=2) + mimic))
    assert_fills(np.abs(-2 * motion.q + 0.3 - 0.1), 0.6)
    assert_fills(np.abs(2 * motion.qd), 1)
    assert_fills(np.abs(2 * motion.qdd), 2)


def test_the_effort_on_a_mimic_joint(urdf):
    path = urdf(second=limit(effort=1.65) + '<mimic joint="j1" multiplier="0.5"/>')
    assert_fills(np.abs(torques(path, designed(path), spread=[(1, 0.5)])[:, 1]), 1.65)


def test_the_effort_on_a_held_joint(urdf):
    path = urdf(second=limit(effort=1.6))
    motion = designed(path, joints=["j1"], start={"j2": 0.4})
    effort = np.abs(torques(path, motion, spread=[(1, 0)], held=(0, 0.4))[:, 1])
    assert_fills(effort, 1.6)
    assert motion.held == {"j2": 0.4} and motion.further_limits["j2"]["effort"] == pytest.approx(effort.max() / 1.6)


def test_a_simulation_holds_a_joint_where_the_motion_does(urdf):
    motion = designed(urdf(), joints=["j1"], start={"j2": 0.4}, duration=1, iterations=0)
    assert sysid.simulate(urdf(), motion=motion, joints=["j1"]).truth.robot.locked == {"j2": 0.4}


def test_a_held_joint_carries_the_payload(urdf):
    options = {"joints": ["j1"], "start": 0, "iterations": 0}
    assert designed(urdf(second=limit(effort=3)), **options).held == {"j2": 0}
    with pytest.raises(sysid.SysidError, match="effort on j2"):
        designed(urdf(second=limit(effort=3)), payload=1, **options)


def test_a_held_joint_stays_within_its_range(urdf):
    path = urdf(second=limit(lower=-2.5, upper=-0.5))
    motion = designed(path, joints=["j1"], iterations=0)
    assert motion.held == {"j2": -0.6} and "j2 cannot stay at 0" in motion.notices[0]
    assert "Hold still: j2 at -0.6" in as_text(motion) and "is kept" in as_text(motion)
    assert "is kept" not in as_text(designed(path, joints=["j1"], iterations=0, start={"j2": -0.5}))
    with pytest.raises(sysid.SysidError, match="j2 is held at 1 rad, outside its range"):
        designed(path, joints=["j1"], start={"j2": 1})


def test_a_model_file_states_the_same_limits(urdf, tmp_path):
    urdf(second=limit() + '<mimic joint="j1" multiplier="2"/>')
    (tmp_path / "arm.toml").write_text(
        'urdf = "arm.urdf"\n[limits]\nsoft_upper = "10 deg"\nspeed.j2 = 1\ndeceleration = 0.8\njerk = [3]'
    )
    envelope = envelope_of(sysid.load_robot(tmp_path / "arm.toml"))
    assert envelope.centre[0] + envelope.reach[0] == pytest.approx(np.radians(10))
    assert envelope.reach[1:4, 0] == pytest.approx([0.5, 0.8, 3])


@pytest.mark.parametrize(
    ("first", "second", "options", "message"),
    [
        (limit(lower=-170, upper=170), None, {}, "range of j1 .* degrees"),
        (limit(lower=-170, upper=170), None, {"lower": -1, "upper": 1}, "degrees"),
        (limit(upper=170, acceleration=90), None, {"lower": -1, "upper": 1, "max_speed": 1}, "degrees"),
        (None, limit(velocity=120) + '<mimic joint="j1"/>', {}, "speed limit of j2 .* degrees"),
        (limit(velocity=120), None, {}, "speed limit of j1 .* degrees"),
        (None, limit(lower=-30, upper=30) + '<mimic joint="j1"/>', {}, "range of j2 .* degrees"),
        (limit(lower=0, upper=0), None, {"lower": -90, "upper": 90}, "--lower and --upper give j1 .* degrees"),
        (limit(acceleration="1,5"), None, {}, "cannot read acceleration"),
    ],
)
def test_limits_that_cannot_be_meant_stop_a_design_but_not_the_load(urdf, first, second, options, message):
    robot = sysid.load_robot(urdf(first, second))
    with pytest.raises(sysid.SysidError, match=message):
        sysid.design_motion(robot, **options)


def test_degrees_stop_a_simulation_and_the_user_can_replace_them(urdf, tmp_path, capsys):
    path = urdf(limit(lower=-170, upper=170, velocity=120))
    assert main(["simulate", str(path), "-o", str(tmp_path / "run.csv")]) == 2
    assert "degrees" in capsys.readouterr().err
    assert np.abs(designed(path, lower=-1, upper=1, max_speed=1, iterations=0).q).max() < 1


@pytest.mark.parametrize("end", [6.283, 12.566, 47.124, 999, 1e6])
def test_many_turns_and_stand_ins_for_no_limit_are_not_degrees(urdf, end):
    assert envelope_of(sysid.load_robot(urdf(limit(lower=-end, upper=end)))).reach[0, 0] == end


def test_a_described_acceleration_replaces_the_default_unless_it_stands_for_none(urdf):
    envelope = envelope_of(sysid.load_robot(urdf(limit(acceleration=15), limit(acceleration=1000))))
    assert envelope.reach[2].tolist() == [15, 5] and "gentle default for j2" in envelope.notices[0]


def test_the_efforts_on_joints_are_pinocchios(tmp_path):
    kinds = ["revolute", "prismatic", "revolute", "prismatic", "revolute"]
    path = random_urdf(tmp_path / "tree.urdf", 3, kinds, [0, 1, 2, 1, 4])
    robot, states = sysid.load_robot(path), random_states(5)
    assert joint_efforts(robot, *states) == pytest.approx(pinocchio_torque(path, robot.joint_names, states))


def test_the_constraints_gradient(urdf):
    robot = sysid.load_robot(urdf(limit() + safety(3, 20), limit(effort=1.6) + safety(3, 20)), joints=["j1"])
    constraints = constraints_of(envelope_of(robot), WholeArm.around(robot), np.zeros_like)
    rng = np.random.default_rng(0)
    values, direction = rng.normal(size=(2, 4, 6, 1))
    excess, pull_back = constraints.linearised(values[:3], values[3])
    weights = rng.normal(size=excess.shape)
    by_states, by_torque = pull_back(weights)
    ahead, behind = (constraints.excess(x[:3], x[3]) for x in (values + 1e-5 * direction, values - 1e-5 * direction))
    slope = np.sum(by_states * direction[:3]) + np.sum(by_torque * direction[3])
    assert slope == pytest.approx(np.sum(weights * (ahead - behind)) / 2e-5, rel=1e-4)


def test_the_function_gives_the_commands_motion(tmp_path):
    robot = sysid.load_robot("two-link")
    motion = sysid.design_motion(robot, duration=3, rate=50, seed=1, iterations=5)
    words = ["excite", "two-link", "--duration", "3", "--rate", "50", "--seed", "1", "--iterations", "5", "-o"]
    assert main([*words, str(tmp_path / "command.csv")]) == 0
    motion.save(tmp_path / "function.csv")
    assert (tmp_path / "function.csv").read_text() == (tmp_path / "command.csv").read_text()
    assert np.array_equal(read_motion(tmp_path / "function.csv", robot).qdd, motion.qdd)
    with pytest.raises(sysid.SysidError, match=r"ends in \.csv"):
        motion.save(tmp_path / "motion.txt")


@pytest.mark.parametrize(
    ("given", "named"), [({"lower": -60, "upper": 60}, "--lower"), ({"max_speed": 90}, "--max-speed")]
)
def test_the_users_limits_in_degrees_are_refused_although_the_descriptions_are_stricter(given, named):
    with pytest.raises(sysid.SysidError, match=f"{named} .*give.* degrees"):
        sysid.design_motion(sysid.load_robot("six-joint"), **given)
