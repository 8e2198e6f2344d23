"""Guessed capsules are thinned only where the description itself contradicts them."""

import pytest
from excitation_arms import joint, write

import sysid
from sysid.excitation.gaps import gap_meter
from sysid.excitation.limits import envelope_of
from sysid.excitation.scene import ROOM, scene_of
from sysid.notices import kinds_of

LONG, FATTEST = 0.5, 0.1  # m


def stout_arm(folder, short, *, shape=""):
    """A straight arm whose second link is `short`, and whose inertias suggest the fattest capsules."""
    inertial = '<inertial><origin xyz="0 0 0.2"/><mass value="1"/><inertia ixx=".03" iyy=".03" izz=".02"/></inertial>'
    links = [f'<link name="l{k}">{inertial}{shape}</link>' for k in range(1, 4)]
    places = ("0 0 0", f"0 0 {LONG}", f"0 0 {short}")
    joints = [joint(f"j{k}", "revolute", f"l{k}", f"l{k + 1}", place, "0 1 0") for k, place in enumerate(places)]
    return sysid.load_robot(write(folder, '<link name="l0"/>', *links, *joints))


def radii(robot, **limits):
    """Of the first and third links, as they are checked against each other and against the floor."""
    with gap_meter(robot) as gauge:
        pairs = scene_of(envelope_of(robot, **limits), gauge, -1.0, ()).pairs
    named = {(link.name, other.name): (link, other) for link, other in pairs}
    return [*(shape.radius for shape in named["l3", "l1"]), named["l3", "the floor"][0].radius]


def test_a_pair_is_thinned_just_until_the_zero_pose_is_clear(tmp_path):
    assert radii(stout_arm(tmp_path, 0.21)) == pytest.approx([(0.21 - ROOM) / 2] * 2 + [FATTEST], abs=1e-3)


def test_a_pair_that_is_clear_at_zero_keeps_its_size_however_often_it_touches(tmp_path):
    assert radii(stout_arm(tmp_path, 0.22), lower=[-1, -0.1, -0.1]) == pytest.approx([FATTEST] * 3)


def test_a_zero_pose_outside_the_limits_is_no_evidence(tmp_path):
    assert radii(stout_arm(tmp_path, 0.21), lower=[0.2, -2.6, -2.6]) == pytest.approx([FATTEST] * 3)


def test_described_shapes_are_never_thinned(tmp_path):
    capsule = '<collision><origin xyz="0 0 0.25"/><geometry><capsule radius="0.1" length="0.5"/></geometry></collision>'
    assert radii(stout_arm(tmp_path, 0.21, shape=capsule)) == pytest.approx([FATTEST] * 3)


def test_the_user_is_told_and_every_notice_has_a_kind(tmp_path):
    design = sysid.design_motion(stout_arm(tmp_path, 0.21), duration=2, rate=50, iterations=0)
    assert any("thinner capsules" in note and "l3 with l1" in note for note in design.notes)
    assert "default-limit" in kinds_of(design.notices)
    assert all(kinds_of(design.notices))
