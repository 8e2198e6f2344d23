import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from descriptions import random_states, random_urdf

from sysid import SysidError, load_robot
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.record import from_record, to_record

MODEL = 'urdf = "arm.urdf"\n[drives]\ntorque_constant = 3\nstribeck = 0.2\ncoupling.j2.j1 = 1\n[log]\nrate = 500'


def stored(robot):
    return json.loads(json.dumps(to_record(robot), allow_nan=False))


def test_round_trip(tmp_path):
    random_urdf(tmp_path / "arm.urdf", 0, ["continuous", "prismatic", "revolute"], extra={3: '<mimic joint="j1"/>'})
    (tmp_path / "arm.toml").write_text(MODEL)
    for name in ("two-link", tmp_path / "arm.urdf", tmp_path / "arm.toml"):
        robot, states = load_robot(name), random_states(2)
        again = from_record(stored(robot), "fit.json")
        assert (again.joints, again.source, again.lengths) == (robot.joints, robot.source, robot.lengths)
        assert stored(again) == stored(robot)
        assert np.array_equal(inverse_dynamics(again, *states), inverse_dynamics(robot, *states))


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record.pop("gravity"),
        lambda record: record["bodies"].pop(),
        lambda record: record["bodies"][0].update(parent=1),
        lambda record: record["bodies"][0].update(axis=[0, 0, 2]),
        lambda record: record["bodies"][1].update(rotation=[[1, 0, 0]] * 3),
        lambda record: record["bodies"][1]["inertial"].__setitem__(0, float("nan")),
        lambda record: record["joints"][0]["drive"].update(viscous="0"),
        lambda record: record.update(lengths=[9, 9]),
        lambda record: record.update(coupling=[[0, 0], [0, 0]]),
    ],
)
def test_damage_is_refused(damage):
    record = stored(load_robot("two-link"))
    damage(record)
    with pytest.raises(SysidError, match=r"fit\.json: the file is damaged"):
        from_record(record, "fit.json")


def test_mutated_descriptions_load_or_are_refused(tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "fuzz_descriptions.py"))
    outcomes = script["fuzz"](300, 0, tmp_path)
    assert set(outcomes) - {"slow"} == {"loaded", "refused"}
