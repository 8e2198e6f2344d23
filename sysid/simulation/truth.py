"""What a simulated log was made from, kept in a file beside it. No estimator reads it."""

import json
from dataclasses import dataclass

from sysid.errors import SysidError
from sysid.files import PathLike, write_text
from sysid.robot.record import from_record, to_record
from sysid.robot.robot import Robot
from sysid.simulation.sensors import Sensors, read_sensors
from sysid.toml import Table, read_text

FORMAT = "robot-sysid truth"
VERSION = 1
SIZE_LIMIT = 64 * 2**20
RATES = (1.0, 20_000.0)  # Hz


@dataclass(frozen=True, eq=False)
class Truth:
    robot: Robot  # the arm that was simulated, with its drives and any payload
    sensors: Sensors
    rate: float  # Hz
    seed: int


def save_truth(truth: Truth, path: PathLike) -> None:
    record = {"rate": truth.rate, "seed": truth.seed, "sensors": vars(truth.sensors), "robot": to_record(truth.robot)}
    text = json.dumps({"format": FORMAT, "version": VERSION, **record}, indent=1, default=lambda array: array.tolist())
    write_text(path, text + "\n")


def load_truth(path: PathLike) -> Truth:
    advice = "Give the .truth.json file that `sysid simulate` wrote beside the log."
    try:
        record = json.loads(read_text(path, limit=SIZE_LIMIT, what="truth file"))
    except (ValueError, RecursionError) as error:
        raise SysidError(f"{path}: this is damaged, or is not JSON ({error}). {advice}") from error
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise SysidError(f"{path}: this is not a simulation's truth. {advice}")
    table = Table(record, str(path))
    table.version(VERSION)
    robot = from_record(record.get("robot"), str(path))
    sensors = read_sensors(Table(record.get("sensors"), f"{path}, sensors"), robot.joint_names, Sensors())
    return Truth(robot, sensors, table.number("rate", low=RATES[0], high=RATES[1]), table.integer("seed", low=0))
