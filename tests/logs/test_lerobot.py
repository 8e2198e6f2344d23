"""LeRobot data sets."""

import json

import numpy as np
import pytest
from log_samples import NAMES, chain, lerobot

import sysid
from sysid import SysidError
from sysid.cli.main import main
from sysid.notices import kinds_of

DEGREES = {"angle_unit": "deg"}


def episodes(run, convert=np.degrees):
    return [(run.t, convert(run.q + k), convert(run.qd + k)) for k in range(3)]


@pytest.mark.parametrize("version", [2, 3])
def test_an_episode_is_a_log(version, tmp_path, robot, run):
    folder = lerobot(tmp_path / "set", episodes(run), version=version)
    logs = sysid.read_logs(folder, robot, columns=DEGREES)
    assert [log.name for log in logs] == [str(folder / f"episode_{k}") for k in range(3)]
    for k, log in enumerate(logs):
        np.testing.assert_allclose([log.q, log.command], [run.q + k, run.qd + k], atol=1e-6)
        np.testing.assert_allclose(log.t, run.t, atol=1e-7)
    assert sysid.read_log(folder / "episode_1", robot, columns=DEGREES).sha256 == logs[1].sha256
    with pytest.raises(SysidError, match=r"has 3 episodes.*episode_0"):
        sysid.read_log(folder, robot, columns=DEGREES)
    with pytest.raises(SysidError, match="episode_0 to episode_2"):
        sysid.read_log(folder / "episode_3", robot, columns=DEGREES)


@pytest.mark.parametrize("names", [[f"main_{name}" for name in NAMES[::-1]], {"motors": NAMES[::-1]}])
def test_older_names(names, tmp_path, robot, run):
    folder = lerobot(tmp_path / "set", [(run.t, run.q[:, ::-1], run.qd[:, ::-1])], names=names, dtype="float64")
    log = sysid.read_log(folder, robot, columns={"angle_unit": "rad"})
    run.check_servo(log)
    assert ("old-calibration" in kinds_of(log.notices)) == isinstance(names, list)


def test_the_unit_is_never_guessed(tmp_path, robot, run):
    folder = lerobot(tmp_path / "set", episodes(run))
    with pytest.raises(SysidError, match="does not say the unit"):
        sysid.read_logs(folder, robot)
    with pytest.raises(SysidError, match="Give --calibration"):
        sysid.read_logs(folder, robot, columns={"angle_unit": "normalised"})


def test_normalised_angles_with_the_calibration(tmp_path, run):
    motors = ["shoulder", "elbow", "gripper"]
    robot = chain(tmp_path, motors, tail='[log]\nangle_unit = "normalised"\ncalibration = "arm.json"')
    low, high = np.array([700, 1000, 2000]), np.array([3300, 3200, 3400])
    counts = np.random.default_rng(0).integers(low, high, (len(run.t), 3))
    logged = (counts - low) / (high - low) * [200, 200, 100] - [100, 100, 0]
    calibration = {name: {"range_min": int(low[k]), "range_max": int(high[k])} for k, name in enumerate(motors)}
    (tmp_path / "arm.json").write_text(json.dumps(calibration))
    names = [f"{motor}.pos" for motor in motors]
    log = sysid.read_log(lerobot(tmp_path / "set", [(run.t, logged, logged)], names=names), robot)
    angles = (counts - [2000, 2100, 2000]) * 2 * np.pi / 4096  # from mid-travel, or from shut
    np.testing.assert_allclose([log.q, log.command], [angles, angles], atol=1e-6)

    with pytest.raises(SysidError, match="goes beyond ±100"):
        sysid.read_log(lerobot(tmp_path / "degrees", [(run.t, 1.5 * logged, logged)], names=names), robot)
    (tmp_path / "arm.json").write_text(json.dumps({"wrist": calibration["elbow"]}))
    with pytest.raises(SysidError, match=r"arm\.json: it has no motor 'shoulder'"):
        sysid.read_log(tmp_path / "set", robot)


def test_a_gripper_is_in_percent_beside_degrees(tmp_path, run):
    robot = chain(tmp_path, ["elbow", "gripper"], tail="[limits]\nlower = -0.2\nupper = 1.8")
    logged = np.tile([90.0, 25.0], (len(run.t), 1))
    folder = lerobot(tmp_path / "set", [(run.t, logged, logged)], names=["elbow.pos", "gripper.pos"])
    np.testing.assert_allclose(sysid.read_log(folder, robot, columns=DEGREES).q[0], [np.pi / 2, 0.3])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("meta/info.json", "{", "cannot read it as JSON"),
        ("meta/info.json", "[]", "lists no features"),
        ("meta/info.json", " " * (2**24 + 1), r"info\.json"),
        ("data/chunk-000/file-001.parquet", "version https://git-lfs", r"file-001\.parquet: cannot read it as"),
    ],
    ids=["cut", "list", "large", "pointer"],
)
def test_a_damaged_data_set(file, content, message, tmp_path, robot, run):
    folder = lerobot(tmp_path / "set", episodes(run))
    (folder / file).write_text(content)
    with pytest.raises(SysidError, match=message):
        sysid.read_logs(folder, robot, columns=DEGREES)


def test_the_command_fits_every_episode_and_spares_its_files(tmp_path, capsys):
    """A servo that lags its command by a first-order filter."""
    t, recorded = np.arange(300) * 0.02, []
    for pace in (2.0, 5.0):
        command = 40 * np.sin(pace * t) + 10 * np.sin(3.1 * pace * t)
        q = np.convolve(command, np.r_[0, 0.3 * 0.7 ** np.arange(40)])[: len(t)]
        recorded.append((t, np.round(q[:, None], 1), command[:, None]))
    folder = lerobot(tmp_path / "set", recorded, names=["joint1.pos"])
    words = ["identify", "pendulum", str(folder), "--angle-unit", "deg", "-o"]
    info = (folder / "meta/info.json").read_text()
    assert main([*words, str(folder / "meta/info.json")]) != 0
    assert (folder / "meta/info.json").read_text() == info
    assert main([*words, str(tmp_path / "fit.json")]) == 0, capsys.readouterr().err
    fit = sysid.load_fit(tmp_path / "fit.json")
    assert [log.name for log in fit.logs] == [str(folder / f"episode_{k}") for k in range(2)]
    q, command = np.radians(recorded[0][1:])
    assert np.abs(fit.simulate(t, q[0], command=command).mean - q).mean() < 0.2 * np.abs(command - q).mean()
