"""What a simulated log was made from, kept in a file beside it. No estimator reads it."""

import json
from dataclasses import dataclass, field

from sysid.files import PathLike, write_text
from sysid.robot.record import from_record, to_record
from sysid.robot.robot import Robot
from sysid.simulation.sensors import Sensors, read_sensors
from sysid.simulation.servos import Firmware, has_gains, read_firmware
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
    firmware: Firmware = field(default_factory=Firmware)  # of the servos, if the arm has any


def save_truth(truth: Truth, path: PathLike) -> None:
    write_text(path, truth_text(truth))


def truth_text(truth: Truth) -> str:
    record = {"rate": truth.rate, "seed": truth.seed, "sensors": vars(truth.sensors), "robot": to_record(truth.robot)}
    if has_gains(truth.robot):
        record["firmware"] = vars(truth.firmware)
    text = json.dumps({"format": FORMAT, "version": VERSION, **record}, indent=1, default=lambda array: array.tolist())
    return text + "\n"


def load_truth(path: PathLike) -> Truth:
    advice = "Give the .truth.json file that `sysid simulate` wrote beside the log."
    table = read_versioned(path, FORMAT, VERSION, what="simulation's truth", advice=advice)
    robot = from_record(table.values.get("robot"), str(path))
    sensors = read_sensors(Table(table.values.get("sensors"), f"{path}, sensors"), robot.joint_names, Sensors())
    firmware = read_firmware(table.table("firmware"), Firmware())
    rate = table.number("rate", low=RATES[0], high=RATES[1])
    return Truth(robot, sensors, rate, table.integer("seed", low=0), firmware)
