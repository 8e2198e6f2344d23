"""A program that writes a MATLAB file's arrays to stdout, as .npz.

SciPy's parser trusts the sizes that a file states, so a damaged one can crash it or fill the memory. It therefore
runs in a process of its own.
"""

import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.io

_MAX_DEPTH = 16  # of structures inside structures
_OPAQUE = np.zeros(1, "V1")  # stands for what cannot be read, such as a string array


def _arrays(name: str, value: object, depth: int) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        for field, item in value.items():
            yield from _arrays(f"{name}.{field}", item, depth + 1)
    elif isinstance(value, list) and name.endswith("signals") and depth < _MAX_DEPTH:  # of a Simulink scope
        for number, item in enumerate(value, 1):
            yield from _arrays(f"{name}({number})", item, depth + 1)
    elif isinstance(value, str):
        yield name, np.array([value])
    elif type(value) is np.ndarray and not value.dtype.hasobject:
        yield name, value
    elif type(value) is np.ndarray and all(isinstance(item, str) for item in value.flat):
        yield name, value.astype(str)
    elif isinstance(value, scipy.io.matlab.MatlabOpaque) and "s0" in (value.dtype.names or ()) and name == "/None":
        yield "/" + bytes(value["s0"].flat[0]).decode(), _OPAQUE  # where older SciPy keeps the variable's name
    elif isinstance(value, np.ndarray | list):
        yield name, _OPAQUE


def _convert(path: str) -> None:
    with suppress(ImportError, ValueError, OSError):  # not every system has this limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**28 + 200 * os.path.getsize(path),) * 2)
    with open(path, "rb") as file:
        variables = scipy.io.loadmat(file, simplify_cells=True)
    # A leading slash keeps the names apart from savez's own keywords.
    arrays = dict(
        pair for name, value in variables.items() if name[:2] != "__" for pair in _arrays(f"/{name}", value, 0)
    )
    if all(array is _OPAQUE for array in arrays.values()) and "__function_workspace__" in variables:
        raise ValueError("only MATLAB can open a table or a timeseries, so save plain arrays or use writetable")
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    sys.stdout.buffer.write(archive.getbuffer())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    try:
        _convert(sys.argv[1])
    except Exception as error:
        sys.exit(str(error) or type(error).__name__)
