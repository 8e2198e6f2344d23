"""The array type of the whole package, and the size of a signal."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def rms(signals: ArrayLike) -> Array:
    """Of each column."""
    return np.sqrt(np.mean(np.square(signals), axis=0))
