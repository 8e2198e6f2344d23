"""Time the generated C inverse dynamics against Pinocchio's C++, side by side on one core.

    python scripts/benchmark_controller.py [URDF]

The default is PyBullet's KUKA iiwa. Every link's inertial is disturbed, so that no base parameter is zero, and every
joint gets friction, which Pinocchio is spared. Needs `cc` and the `dev` extra.
"""

import argparse
import ctypes
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pinocchio
import pybullet_data

import sysid
from sysid.control import c
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.drives.drive import Drive
from sysid.dynamics.states import typical_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.rotations import turn

STATES, ROUNDS = 20_000, 25
LOOP = """#include "arm.h"
void repeat(int count, const double *state, double *tau)
{
    for (int k = 0; k < count; k++, state += 3*ARM_JOINTS, tau += ARM_JOINTS)
        arm_inverse_dynamics(state, state + ARM_JOINTS, state + 2*ARM_JOINTS, tau);
}
"""


def as_identified(robot):
    rng = np.random.default_rng(0)

    def disturbed(body):
        rotation = turn(np.ones(3) / np.sqrt(3), rng.uniform(0.1, 0.3, 1))[0]
        return replace(body, inertial=body.inertial.moved(rotation, rng.normal(0, 0.01, 3)))

    joints = tuple(replace(joint, drive=Drive(viscous=0.3, coulomb=0.4)) for joint in robot.joints)
    return replace(robot, bodies=tuple(map(disturbed, robot.bodies)), joints=joints)


def compiled(controller, folder):
    for path, text in {**c.files(controller, folder / "arm.c"), folder / "loop.c": LOOP}.items():
        path.write_text(text, encoding="utf-8")
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "arm.c", "loop.c", "-o", "arm.so", "-lm"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "arm.so"))


def nanoseconds(function):
    start = time.process_time()
    function()
    return (time.process_time() - start) / STATES * 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("urdf", nargs="?", default=f"{pybullet_data.getDataPath()}/kuka_iiwa/model.urdf")
    urdf = parser.parse_args().urdf
    arm, model = as_identified(sysid.load_robot(urdf)), pinocchio.buildModelFromUrdf(urdf)
    if model.nq != arm.size:
        parser.error("the URDF must have no continuous or mimic joints")
    controller, states = controller_of(arm, Loop.checked()), typical_states(arm, STATES)
    packed, tau = np.hstack(states), np.empty((STATES, arm.size))
    pool, columns = pinocchio.ModelPool(model, 1), [np.asfortranarray(x.T) for x in states]
    with tempfile.TemporaryDirectory() as folder:
        library = compiled(controller, Path(folder))
        rivals = (
            lambda: library.repeat(STATES, packed.ctypes, tau.ctypes),
            lambda: pinocchio.rneaInParallel(1, pool, *columns),
        )
        ours, theirs = np.min([[nanoseconds(rival) for rival in rivals] for _ in range(ROUNDS)], axis=0)
    moving = (np.abs(states[1]) > 0.02).all(axis=1)
    np.testing.assert_allclose(tau[moving], inverse_dynamics(arm, *states[:, moving]), atol=1e-8)
    print(f"{arm.name}: {arm.size} joints, {controller.operations['inverse_dynamics']} operations")
    print(f"generated C  {ours:6.0f} ns a call")
    print(f"Pinocchio    {theirs:6.0f} ns a call, {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    main()
