"""What a log's column names say about its effort, where that is not a measured torque."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from sysid.arrays import Array
from sysid.notices import kinds_of


class Caveat(StrEnum):
    """The kinds of the notices that say so. The values are stored in a fit's file."""

    CURRENT = "current"  # the columns say so, and no torque constant has converted it
    PERHAPS_CURRENT = "perhaps-current"  # this robot's drivers are known to publish current as effort
    COMMAND = "command"  # what the controller asked for


class EffortConversion(NamedTuple):
    """What `read_log` did to a log's effort, so that it can be done again with other torque constants."""

    matrix: Array  # (joints, joints): τ = matrix @ the logged effort
    of_torque: tuple[bool, ...]  # whether each column is named as a torque


WARNINGS = {
    Caveat.CURRENT: "The effort is motor current, so the masses and inertias are not in kg and kg·m².",
    Caveat.PERHAPS_CURRENT: "The effort may be motor current, which Universal Robots drivers publish under that name.",
    Caveat.COMMAND: "The effort is a command, which may differ from what the joints delivered.",
}


def caveats_among(notices: Iterable[str]) -> tuple[Caveat, ...]:
    kinds = kinds_of(notices)
    return tuple(caveat for caveat in Caveat if caveat in kinds)
