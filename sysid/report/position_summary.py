"""How well a fit to motion simulates its own logs and others, in words and as plain data."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion_record import MotionRecord
from sysid.report.position_sheets import small_unit, thousandths
from sysid.report.sheet import duration, figure
from sysid.robot.robot import Robot
from sysid.validation.position_check import SERVO_HORIZON, PositionScore, pooled
from sysid.wording import counted

_FIELDS = ("errors", "command", "description", "inside", "untouched")


def compared(robot: Robot, error: float, where: str, command: float, description: float) -> str:
    """An error of position beside its rivals', which are NaN where there are none."""
    rivals = {"the nominal model has": description, "the command itself has": command}
    known = [f"{words} {thousandths(size)}" for words, size in rivals.items() if not np.isnan(size)]
    against = f", where {' and '.join(known)}" if known else ""
    return f"{thousandths(error)} {small_unit(robot)} error {where}{against}."


def held_out_words(robot: Robot, motion: MotionRecord) -> str:
    errors = motion.errors
    overall = compared(
        robot, errors.held_out.mean(), "on held-out motion", errors.command.mean(), errors.description.mean()
    )
    return overall + _worst_joint(robot, errors.held_out)


def _worst_joint(robot: Robot, errors: Array) -> str:
    """A sentence after a space, or nothing for a single joint. `errors` is (joints,)."""
    if robot.size == 1:
        return ""
    worst = int(np.argmax(errors / [joint.large_move for joint in robot.joints]))
    joint = robot.joints[worst]
    return f" The worst joint is {joint.name}, with {thousandths(errors[worst])} m{joint.position_unit}."


def scored_words(robot: Robot, scores: Sequence[PositionScore]) -> str:
    logs = Path(scores[0].name).name if len(scores) == 1 else counted(len(scores), "log")
    error, command, description = (pooled(scores, field)[-1] for field in _FIELDS[:3])
    overall = compared(robot, error, f"on the motion of {logs}", command, description)
    return overall + _worst_joint(robot, pooled(scores, "errors")[:-1])


def method_words(robot: Robot, scores: Sequence[PositionScore]) -> Iterator[str]:
    """How the logs were simulated, and how the band held."""
    if np.isnan(scores[0].command[-1]):
        horizon = figure(float(np.mean([score.horizon for score in scores])))
        how = f"for {horizon} s at a time, each from the start that suits it best"
    else:
        how = f"from its commands alone, for up to about {SERVO_HORIZON:g} s at a time"
    yield (
        f"The arm was simulated {how}. Errors are mean absolute ones, and the 95% band holds "
        f"{pooled(scores, 'inside')[-1]:.1%} of the samples."
    )
    if seconds := sum(score.contact_seconds for score in scores):
        yield (
            f"For {duration(seconds)} something seems to hold or push a joint. Outside that time the error is "
            f"{thousandths(pooled(scores, 'untouched')[-1])} {small_unit(robot)}, which the verdict goes by."
        )


def scores_data(scores: Sequence[PositionScore]) -> dict[str, Any]:
    """Errors are in rad or m."""
    logs = [{name: value for name, value in score._asdict().items() if name != "still"} for score in scores]
    return {"objective": "motion", "logs": logs, **{field: pooled(scores, field) for field in _FIELDS}}
