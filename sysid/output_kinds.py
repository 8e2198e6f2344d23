"""Fits, motions and simulated logs share their suffixes with recordings, so each replaces only its own kind."""

from pathlib import Path

from sysid.files import PathLike, opening, would_be_lost

_SMALLEST_LOG = 1000  # bytes: a smaller file holds no recording


def check_same_kind(kind: str, path: PathLike) -> None:
    """Refuse to write a "fit", "motion", "torque" or "log" over a file that is something else."""
    found = opening(path)
    if len(found) < _SMALLEST_LOG:
        return
    header = found.partition(b"\n")[0]
    if kind == "fit" and b'"robot-sysid fit"' not in found:
        raise would_be_lost(path, "is not a fit")
    if kind == "motion" and not _is_designed(header):
        raise would_be_lost(path, "is not a designed motion")
    if kind == "torque" and b"_external" not in header:
        raise would_be_lost(path, "is not an external torque")
    if kind == "log" and not Path(path).with_suffix(".truth.json").is_file():
        raise would_be_lost(path, "has no truth beside it, so it may be a real recording")


def _is_designed(header: bytes) -> bool:
    states = b"_acceleration" in header and b"_effort" not in header
    commands = header.startswith(b"time,") and header.count(b"_command") == header.count(b",")
    return states or commands or header.startswith(b"joint_names:")
