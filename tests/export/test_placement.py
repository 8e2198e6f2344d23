"""A tilted base and joint zeros reach simulators whose gravity is the usual one."""

import mujoco
import numpy as np
import pytest
from descriptions import pinocchio_torque, random_states, random_urdf
from exact_fits import changed, exact_fit, with_drives
from mjcf_models import chain, mujoco_torque, saved

from sysid import load_robot, write_model
from sysid.dynamics.model import Model
from sysid.dynamics.rigid import Dynamics
from sysid.notices import kinds_of

ON_A_STAND = chain(b='ref="10"').replace("radian", "degree").replace("</worldbody>", "</body></worldbody>")
ON_A_STAND = ON_A_STAND.replace("<worldbody>", '<worldbody><body name="stand" euler="0 20 30">')
DESCRIPTIONS = {
    "planar": lambda folder: "two-link",
    "urdf": lambda folder: random_urdf(folder / "in.urdf", 3, ["fixed", "revolute", "revolute", "revolute"]),
    "mjcf": lambda folder: saved(folder, {"in.xml": ON_A_STAND}),
}


@pytest.mark.parametrize("kind", DESCRIPTIONS)
def test_pinocchio_and_mujoco_give_the_fits_torque_at_the_logged_angles(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    robot = load_robot(DESCRIPTIONS[kind](tmp_path))
    drawn = exact_fit(robot, with_drives(robot, viscous=0.3, coulomb=0.2), noise=1e-3)
    model, states = drawn.posterior.model, random_states(robot.size, 30)
    angles = np.radians([3, -2, 4, 2])[: len(model.dynamics.misalignments)]
    fit = changed(drawn, model=Model(Dynamics(robot, angles), model.drives))
    predicted = fit.predict(*states).mean
    effect = np.linalg.norm(predicted - drawn.predict(*states).mean)

    for name in ("out.urdf", "out.xml"):
        kinds = kinds_of(write_model(fit, name).notices)
        assert "as-built" in kinds and not {"gravity", "plain-model", ""} & set(kinds)
    in_mujoco = mujoco.MjModel.from_xml_path("out.xml")
    assert in_mujoco.opt.gravity == pytest.approx([0, 0, -9.81])
    for torque in (
        pinocchio_torque(tmp_path / "out.urdf", robot.joint_names, states, friction=True),
        mujoco_torque(in_mujoco, robot.joint_names, states),
    ):
        assert np.linalg.norm(torque - predicted) < 0.02 * effect
