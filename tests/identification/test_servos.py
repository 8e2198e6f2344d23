from functools import cache

import numpy as np
import pytest
import servo_arms

import sysid
from sysid import Log, SysidError
from sysid.estimation.motion.recording import recording_of
from sysid.report.position_sheets import servo_key

MASSES = (0.3, 0.2)
TRUE = {"viscous": 0.5, "coulomb": 0.1, "rotor": 0.02, "delay": 0.02}
GAINS = {"kp": 10.0, "kd": 0.0}
T = np.arange(0, 8, 0.02)


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    return servo_arms.described(tmp_path_factory.mktemp("rig"), MASSES)


@cache
def logged(seed=0, masses=MASSES, commands=servo_arms.sines, **options):
    command = commands(T, 2, seed)
    q, _ = servo_arms.follow(masses, T, command, substeps=20, **options)
    return Log(T, servo_arms.counted(q), command=command, name=f"run{seed}")


@pytest.fixture(scope="module")
def fit(robot):
    return sysid.identify(robot, logged(), known=GAINS)


def assert_recovers(fit, true=TRUE, share=0.06):
    for name, value in true.items():
        found = [fit.parameters[f"{name}{k}"].value for k in (1, 2)]
        assert found == pytest.approx([value, value], rel=share), name


def holds(estimate, value):
    low, high = estimate.interval(0.99)
    return low <= value <= high


def kinds(fit):
    return [finding.kind for finding in fit.findings]


def test_the_drives_are_found_and_no_others(fit):
    assert_recovers(fit)
    assert {own.law for own in fit.posterior.model.drives} == {*TRUE, *GAINS}
    assert not fit.findings


@pytest.mark.parametrize("method", ["ls", "ridge"])
def test_every_method_finds_them(robot, method):
    fit = sysid.identify(robot, logged(), known=GAINS, method=method)
    assert_recovers(fit, {name: TRUE[name] for name in ("viscous", "coulomb", "delay")})
    assert np.isnan(fit.parameters["rotor1"].value) == (method == "ls")  # only a prior tells it from its link


def test_another_motion_stays_in_a_narrow_band(fit):
    other = logged(1)
    motion = fit.simulate(other.t + 1.7e9, other.q[0], command=other.command)
    low, high = motion.interval(0.95, noise=True)
    assert np.abs(motion.mean - other.q).mean() < servo_arms.COUNT / 2
    assert np.mean((low <= other.q) & (other.q <= high)) > 0.9
    assert np.mean(high - low) < 4 * servo_arms.COUNT


def test_a_stored_fit_is_whole_and_can_be_updated(robot, fit, tmp_path):
    fit.save(tmp_path / "fit.json")
    stored, other = sysid.load_fit(tmp_path / "fit.json"), logged(1)
    assert repr(stored) == repr(fit)
    bands = [own.simulate(other.t, other.q[0], command=other.command).interval(noise=True) for own in (fit, stored)]
    assert np.allclose(*bands, atol=1e-9)
    updated = sysid.identify(robot, other, prior=stored)
    assert_recovers(updated)
    assert updated.parameters["rotor2"].std < fit.parameters["rotor2"].std


@pytest.mark.parametrize(
    ("commands", "feature"),
    [
        (servo_arms.steps, {"torque_limit": 2.5}),
        (servo_arms.steps, {"speed_limit": 4.0}),
        (servo_arms.sines, {"deadband": 0.01}),
    ],
)
def test_limits_and_dead_bands_are_found(robot, commands, feature):
    fit = sysid.identify(robot, logged(commands=commands, **feature), known=GAINS)
    assert_recovers(fit, feature)
    assert {own.law for own in fit.posterior.model.drives} - {"command_offset"} == {*TRUE, *GAINS, *feature}


def test_without_a_scale_the_gain_rests_on_the_description_and_times_do_not(robot):
    fit = sysid.identify(robot, logged(masses=(0.45, 0.3)))
    gain = fit.parameters["kp1"]
    assert kinds(fit) == ["scale"]
    assert gain.source == "prior"
    assert gain.value == pytest.approx(10 / 1.5, rel=0.1)
    assert holds(gain, 10)
    assert_recovers(fit, {"delay": 0.02})


def test_stated_masses_set_the_scale(robot):
    fit = sysid.identify(robot, logged(masses=(0.45, 0.3)), known={"m1": 0.45, "m2": 0.3})
    assert not fit.findings
    assert_recovers(fit, {"kp": 10}, 0.1)


def test_a_weighed_load_sets_the_scale(robot):
    bare, loaded = logged(masses=(0.45, 0.3)), logged(2, (0.45, 0.3), load=0.15)
    fit = sysid.identify(robot, bare, loaded=loaded, load_mass=0.15)
    assert not fit.findings
    assert fit.parameters["kp1"].source == "data"
    assert_recovers(fit, {"kp": 10})
    with pytest.raises(SysidError, match="swapped"):
        sysid.identify(robot, loaded, loaded=bare, load_mass=0.15)


def test_a_logged_torque_sets_the_scale_and_the_command_adds_the_servo(robot):
    t = np.arange(0, 8, 0.005)
    command = servo_arms.sines(t, 2)
    q, tau = servo_arms.follow((0.45, 0.3), t, command, kd=0.3, substeps=10)
    fit = sysid.identify(robot, Log(t, q, tau, command=command))
    assert "scale" not in kinds(fit)
    assert_recovers(fit, {"kp": 10, "kd": 0.3, "viscous": 0.5}, 0.1)


def test_a_joint_that_hardly_moves_borrows_from_its_like(tmp_path):
    masses = (0.3, 0.2, 0.1, 0.1)
    command = servo_arms.sines(T, 4) * [1, 1, 1, 0]
    q, _ = servo_arms.follow(masses, T, command, coulomb=0.3, substeps=20)
    fit = sysid.identify(
        servo_arms.described(tmp_path, masses), Log(T, servo_arms.counted(q), command=command), known=GAINS
    )
    assert fit.parameters["viscous4"].value == pytest.approx(0.5, rel=0.1)
    assert fit.parameters["delay4"].value == pytest.approx(0.02, rel=0.1)


def test_a_grasp_is_left_out_and_reported(robot):
    def grasp(t, q, qd):
        return [0.0, -60 * (q[1] - 0.1) - qd[1]] if 4 < t < 5.5 else 0.0

    fit = sysid.identify(robot, logged(outside=grasp), known=GAINS)
    assert [(finding.kind, finding.joints) for finding in fit.findings] == [("contact", ("joint2",))]
    contacts = fit.posterior.motion.contacts
    assert (contacts[0].start, contacts[-1].end) == pytest.approx((4, 5.5), abs=0.3)
    assert_recovers(fit)


def test_an_end_stop_is_not_taken_for_a_weak_servo(robot):
    fit = sysid.identify(robot, logged(3, outside=lambda t, q, qd: -200 * np.maximum(q - 0.4, 0)), known=GAINS)
    assert kinds(fit) == ["contact", "contact"]
    assert_recovers(fit, share=0.1)


def test_a_large_offset_and_a_bus_that_drops_bytes_are_allowed_for(robot):
    log = logged()
    q = log.q + np.array([0.15, -0.08])
    q[30::61, 0] += 1.5
    fit = sysid.identify(robot, Log(log.t, q, command=log.command), known=GAINS)
    assert [fit.parameters[f"command_offset{k}"].value for k in (1, 2)] == pytest.approx([0.15, -0.08], abs=0.005)
    assert "spikes" in [notice.kind for notice in fit.logs[0].notices]
    assert_recovers(fit)


def test_intervals_hold_under_a_torque_that_the_model_lacks(robot, fit):
    cogging = sysid.identify(robot, logged(outside=lambda t, q, qd: 0.04 * np.sin(24 * q)), known=GAINS)
    assert all(holds(cogging.parameters[f"{name}{k}"], value) for name, value in TRUE.items() for k in (1, 2))
    assert cogging.parameters["coulomb2"].std > 2 * fit.parameters["coulomb2"].std


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda command: None, "neither torques nor commands"),
        (np.degrees, "as if in degrees"),
        (lambda command: 652 * command + 2048, "one unit"),
        (lambda command: command[:, ::-1], "another order"),
        (np.negative, "one sign"),
        (np.zeros_like, "never moves"),
        (lambda command: command * [1, 0], "joint2 does not follow its command: it never moves"),
        (lambda command: command * [1, np.nan], "joint2 has no usable numbers"),
        (lambda command: command + np.pi, "one zero"),
        (lambda command: np.roll(logged().q, -1, axis=0), "a copy of the measured position"),
    ],
)
def test_a_wrong_command_gets_one_message(robot, spoil, words):
    log = logged()
    with pytest.raises(SysidError, match=words) as refusal:
        sysid.identify(robot, Log(log.t, log.q, command=spoil(log.command), name="run.csv"))
    assert str(refusal.value).startswith("run.csv: ")
    assert len(refusal.value.findings) == 1


def test_the_command_of_another_run_is_not_fitted_in_silence(robot):
    log = logged()
    try:
        findings = sysid.identify(robot, Log(log.t, log.q, command=log.command[::-1] * 0.8)).findings
    except SysidError as refusal:
        findings = refusal.findings
    assert {"command", "poor-fit"} & {finding.kind for finding in findings}


@pytest.mark.parametrize(
    ("t", "inputs", "words"),
    [
        (T, {}, "either command="),
        (T, {"command": np.zeros((5, 2))}, "shape"),
        (T[::-1], {"command": 0.0}, "rising"),
        (T, {"tau": 1e9}, "diverges"),
    ],
)
def test_simulate_refuses_what_it_cannot_do(fit, t, inputs, words):
    with pytest.raises(SysidError, match=words):
        fit.simulate(t, [0, 0], **inputs)


def test_a_reading_that_never_changes_is_no_finer_than_the_others(tmp_path):
    t = np.arange(0, 10, 0.02)
    command = servo_arms.sines(t, 2) * [1, 0]
    log = sysid.Log(t, servo_arms.counted(command), command=command + 0.01)
    moving, still = recording_of(servo_arms.described(tmp_path, [0.3, 0.2]), log).noise
    assert still == moving > servo_arms.COUNT / 5


@pytest.fixture
def so101(real_data, tmp_path):
    drives = '[drives]\nmotor_side = "position"\ngear.gripper = 0.521\nzero.gripper = "-10 deg"'
    (tmp_path / "so101.toml").write_text(f'mjcf = "{real_data / "so101/so101_new_calib.xml"}"\n{drives}')
    return sysid.load_robot(tmp_path / "so101.toml")


def share_of_command_error(fit, path):
    log = sysid.read_log(path, fit.robot)
    error = fit.simulate(log.t, log.q[0], command=log.command).mean - log.q
    return np.abs(error).mean() / np.abs(log.command - log.q).mean()


def test_one_real_log_in_which_the_load_hardly_varies_predicts_another(real_data, so101):
    fit = sysid.identify(so101, real_data / "so101/random_waypoints")
    assert share_of_command_error(fit, real_data / "so101/fast_transitions") < 1 / 3


def test_a_gentle_real_log_gives_no_limit_that_would_spoil_a_brisk_one(real_data, so101):
    fit = sysid.identify(so101, real_data / "so101/fast_transitions")
    assert not any(joint.drive.speed_limit or joint.drive.torque_limit for joint in fit.arm.joints)
    assert "limits of speed and torque are unknown" in servo_key(fit)
    assert share_of_command_error(fit, real_data / "so101/prbs_excitation") < 0.6
