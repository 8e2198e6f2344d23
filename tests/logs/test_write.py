import csv
from dataclasses import replace

import numpy as np
import pytest
from log_samples import NAMES

import sysid
from sysid import SysidError
from sysid.logs.csv_writer import write_csv
from sysid.logs.motion import read_motion


@pytest.mark.parametrize(
    "names",
    [
        NAMES,
        ["3", "1", "2"],
        ["q1", "tau1", "time"],
        ["=1+1", 'a,"b"', "肘 [deg]"],
        ["#a", "a-b", "a_b"],
        ["J", "j", "d"],
    ],
)
def test_a_round_trip_is_exact_with_any_names(names, tmp_path, robot, run):
    joints = tuple(replace(joint, name=name) for joint, name in zip(robot.joints, names, strict=True))
    robot = replace(robot, joints=joints)
    write_csv(tmp_path / "run.csv", names, run.t, position=run.q, velocity=run.qd, acceleration=-run.q, effort=run.tau)
    log, motion = sysid.read_log(tmp_path / "run.csv", robot), read_motion(tmp_path / "run.csv", robot)
    for found, written in (
        (log.t, run.t),
        (log.q, run.q),
        (log.tau, run.tau),
        (motion.qd, run.qd),
        (motion.qdd, -run.q),
    ):
        np.testing.assert_array_equal(found, written)
    header = next(csv.reader((tmp_path / "run.csv").read_text(encoding="utf-8").splitlines()))
    assert len(header) == 13 and not any(label.startswith("=") for label in header)


def test_a_motions_derivatives_come_from_a_spline(tmp_path, robot):
    t, speed = np.linspace(0, 2, 401), np.array([1.0, 2.0, 3.0])
    phase = t[:, None] * speed
    write_csv(tmp_path / "motion.csv", NAMES, t, position=np.sin(phase))
    motion = read_motion(tmp_path / "motion.csv", robot)
    np.testing.assert_allclose(motion.qd, speed * np.cos(phase), atol=1e-5)
    np.testing.assert_allclose(motion.qdd, -(speed**2) * np.sin(phase), atol=5e-3)


def test_a_motion_must_be_sound(tmp_path, robot, run):
    def refused(message, names, t, q):
        write_csv(tmp_path / "motion.csv", names, t, position=q)
        with pytest.raises(SysidError, match=message):
            read_motion(tmp_path / "motion.csv", robot)

    refused("wrist_joint_position", NAMES[:2], run.t, run.q[:, :2])
    refused("sample 2 is not later", NAMES, run.t[::-1], run.q)
    refused("sample 1 has a value", NAMES, run.t, run.q * np.inf)
    refused("at least 2", NAMES, run.t[:1], run.q[:1])
