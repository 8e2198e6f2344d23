"""Mutate URDFs, model files and stored robots. Each must load into a sound robot or raise a SysidError.

python scripts/fuzz_descriptions.py --count 20000 --seed 1
"""

import json
import random
import re
from collections import Counter
from pathlib import Path

import fuzzing
import numpy as np

from sysid import SysidError, load_robot
from sysid.export import mjcf, urdf
from sysid.files import shipped
from sysid.robot.kinematics import poses
from sysid.robot.record import from_record, to_record
from sysid.robot.robot import Robot

SLOW = 2.0  # s of CPU time
TOKEN = re.compile(r'"[^"\n]*"|[\w.+-]+|\s+|.', re.S)
ODD = [
    *("0", "-1", "1e999", "1e-320", "1e11", "nan", "inf", "9" * 400, "true", "null", "[]", "{}", "[[1]]", "1979-05-27"),
    *(
        '""',
        '"0"',
        '"-1"',
        '"1e300"',
        '"nan"',
        '"0 0 0"',
        '"1e11 0 1e-300"',
        '"2,5"',
        '"${x}"',
        '"90 deg"',
        '"\\u0000"',
    ),
    *('"fixed"', '"prismatic"', '"continuous"', '"floating"', '"world"', '"joint1"', '"link2"', '"a&amp;b"', '"<"'),
    *("<", ">", "&", "\0", "\n", "\r", "é", "<!--", "<![CDATA[", "<?x ?>", "x:", "xmlns", "[" * 50),
]
MODEL = """urdf = "base.urdf"
joints = ["joint1", "joint3", "joint2"]
gravity = [0, 0, -9.8]
limits = { lower = "-90 deg", speed = [1, 2, 3] }
terms = { load = true, spring = { joint1 = false } }
log = { position = "1-3", rate = 500 }
[drives]
motor_side = true
gear = [30, -40, 50]
coupling.joint3.joint2 = 1
zero.joint1 = 0.5
rotor = 0.1
"""
TOOL = """<joint name="grip" type="prismatic"><parent link="link6"/><child link="jaw"/>
<mimic joint="joint1" multiplier="0.1" offset="0.2"/><dynamics damping="1"/></joint>
<link name="jaw"><visual><geometry><mesh filename="package://a/b.stl" scale="1 1 1"/></geometry></visual></link>
<joint name="mount" type="fixed"><parent link="link5"/><child link="tool"/><origin rpy="1.57 0 0"/></joint>
<link name="tool"><inertial><mass value="0.1"/><inertia ixx="1" iyy="1" izz="1"/></inertial></link></robot>"""


def samples(folder: Path) -> list[tuple[str, str]]:
    """Sound files, as (suffix, text)."""
    models = sorted(shipped("models").iterdir())
    urdf = next(path for path in models if path.suffix == ".urdf").read_text().replace("</robot>", TOOL)
    (folder / "base.urdf").write_text(urdf)
    (folder / "base.toml").write_text(MODEL)
    records = [(".json", json.dumps(to_record(load_robot(name)))) for name in ("two-link", str(folder / "base.toml"))]
    return [*((path.suffix, path.read_text()) for path in models), *[(".urdf", urdf), (".toml", MODEL)] * 3, *records]


def mutated(text: str, rng: random.Random) -> str:
    """Mostly a value changed, which leaves the syntax whole and so reaches further into the reader."""
    tokens = TOKEN.findall(text)
    values = [index for index, token in enumerate(tokens) if token[0] in '"-0123456789']
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at = rng.choice(values) if rng.random() < 0.8 else rng.randrange(len(tokens))
        tokens[at] = rng.choice([rng.choice(ODD), rng.choice(ODD), tokens[rng.choice(values)], ""])
    lines = "".join(tokens).split("\n")
    if rng.random() < 0.2:
        lines[rng.randrange(len(lines))] = rng.choice(["", rng.choice(lines)])
    return "\n".join(lines)


def use(path: Path) -> None:
    """Read the file, and do with the robot what later steps do."""
    if path.suffix != ".json":
        robot: Robot = load_robot(path)
    else:
        try:
            record = json.loads(path.read_text(encoding="utf-8"))
        except ValueError as error:
            raise SysidError("not JSON") from error
        robot = from_record(record, str(path))
    record = to_record(robot)
    try:
        again = from_record(json.loads(json.dumps(record, allow_nan=False)), "")
    except SysidError as error:
        raise AssertionError("a robot that loads cannot be stored") from error
    assert to_record(again) == record
    assert np.isfinite(poses(robot, np.ones((1, robot.size)))[1]).all()
    if all(body.inertial.possible for body in robot.bodies if body.link != "jaw"):
        urdf.write(robot, robot, path.with_name("output.urdf"))
        mjcf.write(robot, robot, path.with_name("output.xml"))


def fuzz(count: int, seed: int, folder: Path) -> Counter[str]:
    sound = samples(folder)

    def draw(rng: random.Random) -> tuple[str, str]:
        suffix, text = rng.choice(sound)
        return f"input{suffix}", mutated(text, rng)

    return fuzzing.outcomes_of(draw, use, count, seed, folder, SLOW)


if __name__ == "__main__":
    fuzzing.main(__doc__, fuzz, 5000)
