"""Sampled arms as two CSV tables: a row for each arm, and a row for the range of each value."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.consistency.link_values import INERTIA_ENTRIES
from sysid.drives.drive import DriveParameter
from sysid.drives.table import MJCF_ATTRIBUTES
from sysid.export.links import LinkSharing
from sysid.logs.csv_writer import column_label
from sysid.robot.formats.mjcf.compiler import compile_model
from sysid.robot.formats.mjcf.document import Document
from sysid.robot.formats.mjcf.tree import link_inertials
from sysid.robot.formats.urdf.reader import read_tree
from sysid.robot.inertial import Inertial
from sysid.robot.robot import Robot

_ENDS = (0.025, 0.975)
_OF_LINK = {"mass": "kg", **{f"com_{axis}": "m" for axis in "xyz"}}
_OF_LINK |= {f"i{axes}": "kg·m²" for axes in ("xx", "yy", "zz", "xy", "xz", "yz")}  # in the order of MJCF's fullinertia
# A drive's values, with MuJoCo's names where it has one.
_OF_JOINT = {**MJCF_ATTRIBUTES, "offset": "offset", "kp": "kp", "kd": "kv", "delay": "delay"}
_OF_JOINT |= {"command_offset": "command_offset", "torque_limit": "torque_limit"}


class Range(NamedTuple):
    """Of one value. 95% of the arms that are drawn lie from `low` to `high`."""

    part: str  # a link or a joint
    quantity: str
    unit: str
    value: float  # of the identified arm, as it is exported
    low: float
    high: float

    @property
    def column(self) -> str:
        return column_label(self.part, self.quantity)


class SampleTable(NamedTuple):
    ranges: tuple[Range, ...]
    samples: Array  # (arms, ranges)

    def samples_text(self) -> str:
        return _csv([own.column for own in self.ranges], ([_spelled(value) for value in row] for row in self.samples))

    def ranges_text(self) -> str:
        rows = ([own.column, own.unit, *map(_spelled, (own.value, own.low, own.high))] for own in self.ranges)
        return _csv(["parameter", "unit", "value", "low", "high"], rows)


def sample_table(identified: Robot, samples: Sequence[Robot]) -> SampleTable:
    """Links are the description's, in their own frames. One that stays as described is left out."""
    nominal = _nominal_links(identified)
    sharing, arms = LinkSharing(identified, nominal), [identified, *samples]
    links = [sharing.inertials(arm) for arm in arms]
    columns: dict[tuple[str, ...], Array] = {}
    for link in links[0]:
        table = np.array([_ten(own[link]) for own in links])
        if not np.allclose(table, _ten(nominal[link]), rtol=1e-9, atol=1e-15):
            columns |= {(link, *quantity): values for quantity, values in zip(_OF_LINK.items(), table.T, strict=True)}
    if identified.lengths is not None:
        for body, lengths in zip(identified.bodies, np.array([arm.lengths for arm in arms]).T, strict=True):
            columns[body.link, "length", "m"] = lengths
    for motor, joint in enumerate(identified.joint_names):
        for law, quantity in _OF_JOINT.items():
            values = np.array([getattr(arm.joints[motor].drive, law) for arm in arms])
            if values.any():
                columns[joint, quantity, identified.drive_unit(DriveParameter(law, motor))] = values
    ranges = (Range._make([*key, float(x[0]), *np.quantile(x[1:], _ENDS).tolist()]) for key, x in columns.items())
    return SampleTable(tuple(ranges), np.column_stack(list(columns.values()))[1:])


def _nominal_links(robot: Robot) -> dict[str, Inertial]:
    source = robot.source
    if source.mjcf:
        return link_inertials(compile_model(Document(source, source.mjcf_path)).model)
    if source.urdf:
        return {body.link: body.inertial for body in read_tree(source.urdf, source.urdf_path).bodies}
    return {body.link: Inertial(np.zeros(10)) for body in robot.bodies}


def _ten(inertial: Inertial) -> Array:
    return np.array([inertial.mass, *inertial.centre, *inertial.inertia[INERTIA_ENTRIES]])


def _spelled(value: float) -> str:
    """With enough digits that a thin link stays physically consistent."""
    return f"{value + 0.0:.10g}"


def _csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
