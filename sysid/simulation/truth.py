"""What a simulated log was made from, kept in a file beside it. No estimator reads it."""

import json
from dataclasses import dataclass

from sysid.files import PathLike, write_text
from sysid.robot.record import from_record, to_record
from sysid.robot.robot import Robot
from sysid.simulation.sensors import Sensors, read_sensors
from sysid.toml import Table
from sysid.versioned import read_versioned

FORMAT = "robot-sysid truth"
VERSION = 2
RATES = (1.0, 20_000.0)  # Hz


@dataclass(frozen=True, eq=False)
class Truth:
    robot: Robot  # the arm that was simulated, with its drives and any payload
    sensors: Sensors
    rate: float  # Hz
    seed: int


def save_truth(truth: Truth, path: PathLike) -> None:
    write_text(path, truth_text(truth))


def truth_text(truth: Truth) -> str:
    record = {"rate": truth.rate, "seed": truth.seed, "sensors": vars(truth.sensors), "robot": to_record(truth.robot)}
    text = json.dumps({"format": FORMAT, "version": VERSION, **record}, indent=1, default=lambda array: array.tolist())
    return text + "\n"


def load_truth(path: PathLike) -> Truth:
    advice = "Give the .truth.json file that `sysid simulate` wrote beside the log."
    table = read_versioned(path, FORMAT, VERSION, what="simulation's truth", advice=advice)
    robot = from_record(table.values.get("robot"), str(path))
    sensors = read_sensors(Table(table.values.get("sensors"), f"{path}, sensors"), robot.joint_names, Sensors())
    return Truth(robot, sensors, table.number("rate", low=RATES[0], high=RATES[1]), table.integer("seed", low=0))
