"""The units of a LeRobot data set, which it does not state.

LeRobot gives an angle in degrees, or normalised from −100 to 100 over the travel that was found when the arm was
calibrated. Either is zero in the middle of that travel. Its own arms' grippers always run from 0, shut, to 100.
"""

import json
import math
import re
from collections.abc import Iterable
from pathlib import Path

from sysid.errors import SysidError
from sysid.files import read_text
from sysid.logs.column_map import NORMALISED, ColumnMap
from sysid.logs.column_table import Scale, parsing
from sysid.notices import Notice
from sysid.robot.robot import Joint
from sysid.wording import listed

COUNTS = 4096  # a turn, of the Feetech STS and Dynamixel X servos in these arms
_OWN_ARMS = re.compile(r"(bi_)?(so[-_]?10[01]|so_|koch|lekiwi|omx|moss)")  # by robot_type
_FILE_LIMIT = 2**20  # bytes
_USUAL_PLACE = "~/.cache/huggingface/lerobot/calibration/robots"


class LeRobotUnits:
    def __init__(self, folder: Path, robot_type: str, options: ColumnMap) -> None:
        self._folder, self._unit, self._file = folder, options.angle_unit, options.calibration
        self._is_own_arm = bool(_OWN_ARMS.match(robot_type))

    def notices(self, names: Iterable[str]) -> list[str]:
        """From the names of the data set's values."""
        if not (self._is_own_arm and any(name.startswith("main_") for name in names)):
            return []
        words = (
            "Names that begin with main_ are from LeRobot's older calibration, whose zeros are not in mid-travel. "
            "Unless the description was made for it, give each joint's zero and sign under [drives] in a model file."
        )
        return [Notice("old-calibration", words)]

    def scale(self, name: str, joint: Joint) -> Scale | None:
        """For the value called `name`. None where the unit that the user gave is all there is to it."""
        motor = name.removesuffix(".pos")
        in_percent = self._unit == NORMALISED or (self._is_own_arm and self._unit != "rad")
        if joint.kind == "revolute" and not self._unit:
            raise SysidError(
                f"{self._folder}: a LeRobot data set does not say the unit of its angles. Give --angle-unit deg if it "
                f"was recorded with use_degrees, or --angle-unit {NORMALISED} --calibration FILE if its angles run "
                "from -100 to 100 over each joint's travel, or --angle-unit rad."
            )
        if motor.endswith("gripper") and in_percent:
            return self._gripper(motor, joint)
        if joint.kind == "revolute" and self._unit == NORMALISED:
            notice = f"Converted the normalised angles with {self._file}, at {COUNTS} counts a turn."
            return Scale(self._travel(motor) / 200, 0.0, notice, most=100.0)
        return None

    def _gripper(self, motor: str, joint: Joint) -> Scale:
        lower, upper = joint.limits.lower, joint.limits.upper
        if self._file and joint.kind == "revolute":
            travel, source = self._travel(motor), "its calibrated travel"
            lower = lower if math.isfinite(lower) else 0.0
        else:
            travel, source = upper - lower, "its range in the description"
        if not math.isfinite(travel):
            raise SysidError(
                f"{self._folder}: {motor} runs from 0 to 100 over a travel that the description does not give. Give "
                "its lower and upper under [limits] in a model file, or leave it out with --joints."
            )
        span = f"{lower:.3g} to {lower + travel:.3g} {joint.position_unit}"
        return Scale(travel / 100, lower, f"Took 0 to 100 of {motor} for {span}, {source}.")

    def _travel(self, motor: str) -> float:
        """In rad."""
        if not self._file:
            raise SysidError(
                f"{self._folder}: normalised angles mean nothing without each joint's travel. Give --calibration "
                f"with the follower arm's file, which LeRobot keeps under {_USUAL_PLACE}."
            )
        with parsing(self._file, "JSON"):
            motors = json.loads(read_text(self._file, limit=_FILE_LIMIT, what="calibration"))
        entry = motors.get(motor) if isinstance(motors, dict) else None
        if not isinstance(entry, dict):
            known = listed(motors, 12) if isinstance(motors, dict) and motors else "nothing"
            raise SysidError(f"{self._file}: it has no motor {motor!r}, but {known}. Give this arm's calibration.")
        low, high = entry.get("range_min"), entry.get("range_max")
        if type(low) is not int or type(high) is not int or not 0 < high - low <= COUNTS:
            raise SysidError(
                f"{self._file}: {motor} must have a range_min, and a range_max at most {COUNTS} counts above it. "
                "Give the file that LeRobot wrote."
            )
        return (high - low) * math.tau / COUNTS
