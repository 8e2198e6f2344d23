"""An array in a file, known by its name and shape before it is loaded."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array

OPAQUE = "V"  # the kind of an object that only its own program can read


class Stored(NamedTuple):
    name: str
    shape: tuple[int, ...]
    kind: str  # NumPy's letter for its type
    load: Callable[[], Array]
    unit: str = ""
    owner: str = ""  # the array that it is an attribute of
    clock: "Stored | None" = None  # the times of its samples, if it has its own


def in_memory(name: str, array: Array) -> Iterator[Stored]:
    """An array, or each of its fields."""
    for field in array.dtype.names or ():
        yield from in_memory(f"{name}.{field}" if name else field, array[field])
    if not array.dtype.names:
        yield Stored(name, array.shape, array.dtype.kind, partial(np.asarray, array))


def opaque(name: str) -> Stored:
    return Stored(name, (1,), OPAQUE, partial(np.zeros, 1))
