"""MATLAB files up to version 7, with their structures. Version 7.3 is HDF5."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from sysid.logs.column_map import ColumnMap
from sysid.logs.named_arrays import ArrayTable, in_memory
from sysid.logs.table import Table, parsing

_KIND = "a MATLAB file"
_CHILD = Path(__file__).with_name("matlab_child.py")


def open_matlab(path: Path, options: ColumnMap) -> Table:
    with parsing(str(path), _KIND), np.load(io.BytesIO(_converted(path)), allow_pickle=False) as archive:
        return ArrayTable(str(path), _KIND, [a for name in archive for a in in_memory(name[1:], archive[name])])


def _converted(path: Path) -> bytes:
    patience = 30 + path.stat().st_size / 1e6  # s
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread counts against the child's memory
    try:
        child = subprocess.run(
            [sys.executable, "-P", _CHILD, path], capture_output=True, timeout=patience, env=environment, check=False
        )
    except subprocess.TimeoutExpired:
        raise ValueError(f"the parser did not finish in {patience:.0f} s") from None
    if child.returncode:
        raise ValueError(child.stderr.decode(errors="replace").strip() or "it crashed the parser")
    return child.stdout
