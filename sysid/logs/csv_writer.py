"""Our own CSV: `time`, then a column for each joint and signal, as in `<joint>_position` and `<joint>_effort`."""

import csv
import io
from collections.abc import Sequence

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.files import PathLike, replacing
from sysid.tables import printable

_BLOCK = 1 << 16  # rows


def column_label(joint: str, quantity: str) -> str:
    """One line of text, which a spreadsheet does not take for a formula."""
    guard = "'" if joint.lstrip().startswith(("=", "+", "-", "@")) else ""
    return f"{guard}{printable(joint)}_{quantity}".strip()


def write_csv(
    path: PathLike,
    joint_names: Sequence[str],
    t: Array,
    *,
    position: Array | None = None,
    velocity: Array | None = None,
    acceleration: Array | None = None,
    effort: Array | None = None,
    command: Array | None = None,
    external: Array | None = None,
) -> None:
    """Write `t`, (samples,), and signals, (samples, joints), in SI units and with every digit."""
    import pyarrow
    import pyarrow.csv

    signals = {
        "position": position,
        "velocity": velocity,
        "acceleration": acceleration,
        "effort": effort,
        "command": command,
        "external": external,
    }
    labels, columns = ["time"], [np.asarray(t, dtype=float)]
    for quantity, values in signals.items():
        if values is None:
            continue
        if np.shape(values) != (len(t), len(joint_names)):
            raise ValueError(f"{quantity} must be {(len(t), len(joint_names))}, not {np.shape(values)}")
        labels += [column_label(joint, quantity) for joint in joint_names]
        columns += list(np.asarray(values, dtype=float).T)
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(labels)
    with replacing(path) as scratch, open(scratch, "wb") as file:
        file.write(header.getvalue().encode())
        for start in range(0, len(t), _BLOCK):
            block = pyarrow.table([column[start : start + _BLOCK] for column in columns], names=labels)
            pyarrow.csv.write_csv(block, file, pyarrow.csv.WriteOptions(include_header=False))
            progress.report(f"writing {path}", min(1.0, (start + _BLOCK) / len(t)))
