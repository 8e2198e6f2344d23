"""How well generated controllers track on the geared arm in PyBullet, with and without the gears' terms.

    python scripts/geared_tracking.py

Roughness is the RMS change in torque from one tick to the next, which chatter would raise.
"""

import numpy as np

import sysid
from sysid.control import python
from sysid.control.controller import controller_of
from sysid.control.loop import Loop
from sysid.simulation.plant import Plant
from sysid.simulation.reference import random_motion
from sysid.simulation.sensors import Encoders
from sysid.tables import table
from sysid.validation.closed_loop import follow, law_of

GEAR_TERMS = ("presliding", "sublinear", "angle", "ripple")


def main():
    robot, run, loop = sysid.load_robot("three-joint"), sysid.simulate("three-joint-geared"), Loop.checked()
    fits = [sysid.identify(robot, run.log, terms=terms) for terms in (dict.fromkeys(GEAR_TERMS, False), {})]
    plain, geared, true = (python.module(controller_of(arm, loop)) for arm in (*(f.arm for f in fits), run.truth.robot))
    laws = {
        "without the terms": plain["control"],
        "with them, no state": geared["control"],
        "with them and the state": law_of(geared),
        "the true arm's": law_of(true),
    }
    motion, rows = random_motion(run.truth.robot, 5, loop.rate, 5), []
    with Plant(run.truth.robot, rate=loop.rate) as plant:
        for name, law in laws.items():
            trial = follow(plant, law, motion, Encoders(run.truth.sensors, 1))
            rows.append((name, f"{1e3 * trial.overall:.2f}", f"{np.diff(trial.effort, axis=0).std():.2f}"))
    print(table(("control", "RMS error, mrad", "roughness, N·m"), rows, "<>>"))


if __name__ == "__main__":
    main()
