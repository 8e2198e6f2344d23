"""Which rows are noisier than the others, and which are so far out that something else acted on the arm."""

import numpy as np

from sysid.arrays import Array
from sysid.signals.filters import widened

_FAR = 5.0  # standard deviations
_HURDLE = 4.0  # the log likelihood ratio that an uneven noise needs


def robust_spread(residual: Array) -> float:
    return float(np.quantile(np.abs(residual), 0.683))


def uneven_noise(residual: Array, load: Array, reversal: Array) -> Array:
    """Each row's noise next to the usual one. It may grow with the `load`, and where friction reverses.

    All are (rows,), and `reversal` is about 1 at a reversal. The likelihood is Student's, so pushes do not count.
    """
    by_load = 1 + np.array([0, 0.5, 1, 2, 4])[:, None] * np.abs(load) / (np.abs(load).mean() + 1e-12)
    at_reversals = np.hypot(1, np.array([0, 2, 4, 8, 16])[:, None] * reversal)
    scale = np.ones(len(residual))
    for shapes in (at_reversals, by_load):
        some = slice(None, None, 1 + len(residual) // 2000)
        z = np.abs(residual[some] / (scale * shapes)[:, some])
        spreads = np.quantile(z, 0.683, axis=1, keepdims=True) + 1e-30
        for _ in range(3):
            spreads *= np.sqrt(np.mean(9 / (1 + 8 * (spreads / (z + 1e-30)) ** 2), axis=1, keepdims=True)) + 1e-30
        misfit = np.sum(np.log(spreads * shapes[:, some]) + 4.5 * np.log1p((z / spreads) ** 2 / 8), axis=1)
        scale *= shapes[np.argmin(misfit + _HURDLE * (np.arange(len(shapes)) > 0))]
    return scale / np.median(scale)


def pushes(z: Array, usable: Array) -> Array:
    """Rows far out, with their flanks, (rows, joints). A push that shows at two joints acts on the others too."""
    size = np.abs(z.T) * usable.T
    far = widened(size > _FAR, 2) & widened(size > _FAR / 2, 1)
    far |= far.sum(axis=0) >= 2
    far &= usable.T
    return (far & (far.sum(axis=1) < 0.4 * usable.sum(axis=0))[:, None]).T
