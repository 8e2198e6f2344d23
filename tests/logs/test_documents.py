"""JSON Lines, and messages as ROS prints them."""

import re

import pytest
from log_samples import NAMES, chain, documents, json_lines, ros2_echo, rows, text, yaml_echo

from sysid import SysidError
from sysid.logs.motion import read_motion
from sysid.logs.read import logged_joints


def samples(run):
    return zip(run.stamps, run.q.tolist(), run.tau.tolist(), strict=True)


LAYOUTS = {
    "lists": lambda t, q, tau: {"t": t, "pos": q, "torque": tau, "mode": "run", "ok": True, "note": None},
    "flat": lambda t, q, tau: {"t": t} | {f"q{i}": q[i] for i in range(3)} | {f"tau{i}": tau[i] for i in range(3)},
    "by name": lambda t, q, tau: {"t": t} | {NAMES[i]: {"position": q[i], "effort": tau[i]} for i in (2, 0, 1)},
    "names beside": lambda t, q, tau: {"t": t, "joint_names": NAMES[::-1], "state": {"q": q[::-1], "tau": tau[::-1]}},
    "objects": lambda t, q, tau: {"t": t, "joints": [{"name": NAMES[i], "q": q[i], "tau": tau[i]} for i in (2, 0, 1)]},
    "quoted": lambda t, q, tau: {"t": str(t), "q": list(map(str, q)), "tau": tau},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_json_lines(layout, read, run):
    run.check(read(json_lines(LAYOUTS[layout](*sample) for sample in samples(run))), atol=1e-15)


def test_names_in_a_first_record_of_their_own(read, run):
    body = [{"t": t, "q": q[::-1], "tau": tau[::-1]} for t, q, tau in samples(run)]
    run.check(read(json_lines([{"joint_names": NAMES[::-1], "rate": 500}, *body])))


def test_json_that_is_cut_off_or_has_text_for_a_number(read, run):
    text = json_lines(documents(run))
    run.check(log := read(text[:-20]), slice(-1))
    assert "line 75: not a whole record" in log.notices[1]
    with pytest.raises(SysidError, match="line 2: 'oops' is not a number"):
        read(text.replace(repr(run.q[0, 1].item()), '"oops"'))


def test_ros2_topic_echo(read, run):
    text = yaml_echo(documents(run))
    lost = "---\nA message was lost!!!\n\ttotal count change:1\n\ttotal count: 1---\n"
    log = read("WARNING: topic [/joint_states] does not appear to be published yet\n" + text.replace("---\n", lost, 1))
    run.check(log, atol=1e-12)
    run.check(log := read(text[:-10]), slice(-1))
    assert "cut off" in log.notices[1]


def test_rostopic_echo_pads_its_nanoseconds(read, run):
    run.t = run.t + 0.877
    text = yaml_echo(documents(run, ("secs", "nsecs")), flow=None)
    run.check(read(re.sub(r"nsecs: (\d+)", lambda match: f"nsecs: {match[1]:0>9}", text)), atol=1e-12)


def test_aliases_cannot_swell_a_message(read):
    levels = "".join(f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(12))
    with pytest.raises(SysidError, match="at most 10000 values"):
        read(f"a0: &a0 []\n{levels}---\n")


def test_an_arm_that_starts_publishing_late(read, run):
    run.check(read("1699999999,0,,finger_joint,0.01,,\n" * 12_000 + ros2_echo(run)))


def test_a_broken_joint_stops_the_load_only_if_it_is_chosen(read, run, tmp_path):
    text = ros2_echo(run).replace(repr(run.tau[20, 2].item()), "ERR")
    with pytest.raises(SysidError, match=r"line \d+: 'ERR' is not a number"):
        read(text)
    log = read(text, chain(tmp_path, NAMES[:2]))
    assert log.tau.tolist() == run.tau[:, :2].tolist()


def test_an_echo_with_spaces_and_typographic_minus_signs(read, run):
    run.check(read(re.sub(r",-(?=\d)", ",−", ros2_echo(run)).replace(",", ", ")))


def test_a_file_that_changes_between_two_openings(read, run, robot, tmp_path):
    (tmp_path / "run.csv").write_text(json_lines([{"t": 0, "q": [1, 2, 3], "tau": [1, 2, 3]}]))
    assert logged_joints(tmp_path / "run.csv", robot) == tuple(NAMES)
    run.check(read(json_lines(documents(run))))


def test_a_motion_whose_labels_were_retyped(run, robot, tmp_path):
    header = ["TIME", *(f"{name} {what}".title() for what in ("position", "velocity") for name in NAMES)]
    (tmp_path / "motion.csv").write_text(text(header, rows(run.t, run.q, run.qd)))
    assert read_motion(tmp_path / "motion.csv", robot).qd.tolist() == run.qd.tolist()
