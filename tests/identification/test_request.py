"""What `identify` settles by itself, as the command does: the joints, a prior's options, and times that count twice."""

import pickle

import planted_logs as planted
import pytest

import sysid
from sysid.logs.csv_writer import write_csv

ROBOT = planted.ROBOT


def test_paths_serve_for_all_and_the_joints_are_the_logs(tmp_path):
    log, path = planted.log(), tmp_path / "run.csv"
    write_csv(path, ["joint1"], log.t, position=log.q[:, :1], effort=log.tau[:, :1])
    fit = sysid.identify("two-link", path)
    assert fit.robot.joint_names == ("joint1",)
    fit.save(tmp_path / "fit.json")
    for again in (sysid.load_fit(tmp_path / "fit.json"), fit):
        assert [notice.kind for notice in pickle.loads(pickle.dumps(again.notices))] == ["unlogged-joints"]
        assert again.logs[0].notices[0].kind == "columns"
    assert sysid.validate(tmp_path / "fit.json", path, columns={"end": 10}).logs[0].fitted


def test_a_priors_options_carry_over_unless_they_are_given_empty():
    first = sysid.identify(ROBOT, planted.log(0), known={"m1": 1.9}, terms={"spring": False})
    kept = sysid.identify(ROBOT, planted.log(1), prior=first, known={"m2": 1.2})
    assert (kept.settings.known, kept.settings.terms) == ({"m1": 1.9, "m2": 1.2}, {"spring": False})
    assert not sysid.identify(ROBOT, planted.log(1), prior=first, known={}).settings.known


def test_parts_of_one_recording_may_not_overlap(tmp_path):
    log = planted.log()
    sysid.identify(ROBOT, log.between(0, 10)).save(tmp_path / "fit.json")
    for again, times in ((log.between(8, None), "8 to 10 s"), (log, "0 to 10 s")):
        with pytest.raises(sysid.SysidError, match=f"{times}.*same samples"):
            sysid.identify(ROBOT, again, prior=tmp_path / "fit.json")
    assert len(sysid.identify(ROBOT, log.between(10, None), prior=tmp_path / "fit.json").logs) == 2
