"""MATLAB files up to version 7, with their structures. Version 7.3 is HDF5."""

import io
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np

from sysid.logs.column_map import ColumnMap
from sysid.logs.column_table import ColumnTable, parsing
from sysid.logs.named_arrays import ArrayTable
from sysid.logs.packed import MB, Allowance
from sysid.logs.stored import in_memory

_KIND = "a MATLAB file"
_HEADER = 128  # bytes, of which the last two give the byte order
_COMPRESSED = 15  # the type of a compressed element
_CHILD = Path(__file__).with_name("matlab_child.py")


def open_matlab(path: Path, options: ColumnMap) -> ColumnTable:
    with parsing(str(path), _KIND), np.load(io.BytesIO(_converted(path)), allow_pickle=False) as archive:
        return ArrayTable(path, _KIND, [a for name in archive for a in in_memory(name[1:], archive[name])])


def _check_unpacked_size(path: Path) -> None:
    """Version 7 compresses each variable on its own, and does not state how large it was."""
    allowance = Allowance(path)
    with open(path, "rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER)[-2:])
        while order and len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(order + "II", tag)
            end = file.tell() + size
            unpacker = zlib.decompressobj()
            while kind == _COMPRESSED and (packed := file.read(min(MB // 64, end - file.tell()))):
                allowance.spend(len(unpacker.decompress(packed)))
            file.seek(end)


def _converted(path: Path) -> bytes:
    _check_unpacked_size(path)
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
