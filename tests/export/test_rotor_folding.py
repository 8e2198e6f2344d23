"""Hidden rotors in an exported file, as Pinocchio and MuJoCo read it."""

import mujoco
import numpy as np
import pinocchio
import pytest
from geared_arms import HEAVY_ROTORS, URDF, geared_fit, geared_log, pinocchio_torque
from known_arms import make_log

from sysid import identify, load_robot, write_model

STATES = np.random.default_rng(0).uniform(-2, 2, (3, 40, 6))


def exported(fit, folder):
    export = write_model(fit, folder / "arm.urdf")
    return export, pinocchio.buildModelFromUrdf(str(folder / "arm.urdf"))


def assert_sane(model, fit):
    """Consistent links, with the masses and centres of the identified arm."""
    for link, body in zip(list(model.inertias)[1:], fit.arm.bodies, strict=True):
        moments = np.linalg.eigvalsh(link.inertia)
        assert moments[0] + moments[1] > moments[2]
        assert [link.mass, *link.lever] == pytest.approx([body.inertial.mass, *body.inertial.centre], abs=1e-8)


def rotors_in(model):
    """The inertia that each joint has beyond the true links', and the largest torque that this leaves unexplained."""
    extra = pinocchio_torque(model, *STATES) - pinocchio_torque(pinocchio.buildModelFromUrdf(str(URDF)), *STATES)
    rotors = np.sum(extra * STATES[2], axis=0) / np.sum(STATES[2] ** 2, axis=0)
    return rotors, np.abs(extra - rotors * STATES[2]).max()


def test_a_urdf_holds_the_hidden_rotors_and_says_that_it_drops_the_others(tmp_path):
    export, model = exported(geared_fit(), tmp_path)
    rotors, unexplained = rotors_in(model)
    assert rotors == pytest.approx([*HEAVY_ROTORS[:2], 0, 0, 0, 0], abs=0.02) and unexplained < 0.05
    assert_sane(model, geared_fit())
    assert any("now hold all of" in notice and "is dropped" in notice for notice in export.notices)
    assert "rotor inertia" in [loss.what for loss in export.losses]


def test_a_rotor_is_folded_only_as_far_as_the_link_before_can_pay(tmp_path):
    """A ring of 3 about the second axis has 1.5 about the first, where there is little more than 0.5 to give up."""
    fit = identify(load_robot("six-joint"), geared_log(rotors=np.array([0.5, 3, 0, 0, 0, 0])))
    export, model = exported(fit, tmp_path)
    rotors, unexplained = rotors_in(model)
    assert rotors[0] == pytest.approx(0.5, abs=0.02) and 1.0 < rotors[1] < 1.2 and unexplained < 0.05
    assert_sane(model, fit)
    share = rotors[1] / fit.arm.joints[1].drive.rotor
    assert any(f"{share:.0%} of {fit.robot.joint_names[1]}'s" in notice for notice in export.notices)


def test_an_arm_without_rotors_loses_nothing(tmp_path):
    fit = identify(load_robot("six-joint"), geared_log(rotors=np.zeros(6), heavier={1: 1.3, 2: 1.3, 3: 1.3}))
    assert fit.arm.joints[0].drive.rotor > 1e-3  # the heavier links may as well be that
    export, model = exported(fit, tmp_path)
    assert "rotor inertia" not in [loss.what for loss in export.losses]
    inertial = [STATES[0], 0 * STATES[1], STATES[2]]  # at rest, so that friction does not enter
    assert pinocchio_torque(model, *inertial) == pytest.approx(fit.predict(*inertial).mean, abs=5e-3)
    assert_sane(model, fit)


def test_a_planar_arms_first_rotor_joins_j1(tmp_path):
    fit = identify(load_robot("two-link"), make_log(), known={"m1": 1.9, "m2": 1.25, "rotor1": 0.02})
    _, model = exported(fit, tmp_path)
    assert model.inertias[1].inertia[2, 2] == pytest.approx(fit.arm.bodies[0].inertial.inertia[2, 2] + 0.02, rel=1e-4)


def test_mjcf_holds_the_rotors_themselves(tmp_path):
    write_model(geared_fit(), tmp_path / "arm.xml")
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "arm.xml"))
    assert model.dof_armature == pytest.approx(HEAVY_ROTORS, rel=0.1)
    assert model.body_mass[-6:] == pytest.approx([body.inertial.mass for body in geared_fit().robot.bodies], rel=0.1)
