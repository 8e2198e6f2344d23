"""A fit file's `motion`, which only a fit to motion has."""

import math

import numpy as np

from sysid.arrays import Array
from sysid.estimation.motion_record import CommandExcerpts, Contact, MotionRecord, PositionErrors
from sysid.toml import Table


def read_motion_record(record: Table, joints: int) -> MotionRecord | None:
    if record.values.get("motion") is None:
        return None
    table = record.table("motion")
    spreads = {"band": table.array("band", (joints, 2)), "noise": table.array("noise", (joints,))}
    for name, spread in spreads.items():
        if spread.min() < 0:
            raise table.wrong(name, "without negative spreads")
    return MotionRecord(
        errors=PositionErrors(*(_errors(table.table("errors"), name, joints) for name in PositionErrors._fields)),
        horizon=table.number("horizon", positive=True),
        band=spreads["band"],
        noise=spreads["noise"],
        saw_torque=table.flag("saw_torque"),
        scale_known=table.flag("scale_known"),
        contacts=tuple(_contact(row, joints) for row in table.tables("contacts")),
        excerpts=_excerpts(table.table("excerpts"), joints) if table.values.get("excerpts") else None,
    )


def _excerpts(table: Table, joints: int) -> CommandExcerpts:
    commands = table.values.get("commands")
    if not (isinstance(commands, list) and commands and isinstance(commands[0], list) and len(commands[0]) > 1):
        raise table.wrong("commands", "a list of excerpts, each of two or more commands")
    return CommandExcerpts(
        step=table.number("step", low=1e-3, high=60),
        starts=table.array("starts", (len(commands), 2 * joints)),
        commands=table.array("commands", (len(commands), len(commands[0]), joints)),
    )


def _errors(table: Table, name: str, joints: int) -> Array:
    """One that does not exist is stored as null."""
    values = table.values.get(name)
    if not isinstance(values, list) or len(values) != joints:
        raise table.wrong(name, f"a list of {joints} numbers")
    return np.array([Table({name: value}, table.where).number(name, math.nan, low=0) for value in values])


def _contact(row: Table, joints: int) -> Contact:
    return Contact(
        row.text("log"), row.integer("joint", low=0, high=joints - 1), row.number("start"), row.number("end")
    )
