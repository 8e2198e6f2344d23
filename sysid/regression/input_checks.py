"""The checks that every estimator makes of what it is given."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.errors import SysidError


def array(name: str, values: ArrayLike, *shape: int | None) -> Array:
    """Finite floats of the given shape, in which None is any length."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        result = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise SysidError(f"{name} must be an array of real numbers ({error}).") from error
    if result.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, result.shape, strict=True)):
        raise SysidError(f"{name} must have the shape {str(shape).replace('None', 'any')}, not {result.shape}.")
    if not np.isfinite(result).all():
        place = np.argwhere(~np.isfinite(result))[0].tolist()
        raise SysidError(f"{name}{place} is not finite. Drop or mend such values first.")
    return result


def problem(phi: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """Φ as (rows, columns) and y as (rows,)."""
    phi = array("phi", phi, None, None)
    if not phi.size:
        raise SysidError(f"phi needs at least one row and one column; its shape is {phi.shape}.")
    return phi, array("y", y, len(phi))


def positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise SysidError(f"{name} must be positive and finite, not {value}. Leave it out to have it estimated.")


def held_out(folds: Iterable[ArrayLike], rows: int) -> list[Array]:
    """Each fold as row numbers, without the empty ones."""
    result = [fold for fold in map(np.asarray, folds) if fold.size]
    valid = all(f.ndim == 1 and f.dtype.kind in "iu" and f.min() >= 0 and f.max() < rows for f in result)
    if not (result and valid) or any(len(np.unique(fold)) == rows for fold in result):
        raise SysidError(
            f"folds must be a list of arrays of row numbers from 0 to {rows - 1}, each of which leaves some rows "
            "to fit. k_fold and block_folds make such lists."
        )
    return result
