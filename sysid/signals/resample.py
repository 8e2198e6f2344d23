"""From uneven stamps to an even grid."""

import numpy as np

from sysid.arrays import Array


def linear(t: Array, x: Array, grid: Array) -> Array:
    """For torque, whose noise a higher order would amplify. `x` is (joints, samples)."""
    left = (np.searchsorted(t, grid, side="right") - 1).clip(0, len(t) - 2)
    share = ((grid - t[left]) / (t[left + 1] - t[left])).clip(0, 1)
    return np.take(x, left, axis=1) * (1 - share) + np.take(x, left + 1, axis=1) * share


def cubic(t: Array, x: Array, grid: Array) -> Array:
    """For position, which will be differentiated. The four points lie about as far apart as the middle two."""
    if len(t) == len(grid) and np.abs(t - grid).max() < 1e-9:
        return x
    left = (np.searchsorted(t, grid, side="right") - 1).clip(1, len(t) - 3)
    width = 0.6 * (t[left + 1] - t[left])
    before = np.minimum(np.searchsorted(t, t[left] - width, side="right") - 1, left - 1).clip(0)
    after = np.maximum(np.searchsorted(t, t[left + 1] + width), left + 2).clip(max=len(t) - 1)
    nodes = (before, left, left + 1, after)
    offsets = [t[node] - grid for node in nodes]
    total = np.zeros((len(x), len(grid)))
    for i, node in enumerate(nodes):
        total += np.take(x, node, axis=1) * np.prod([d / (d - offsets[i]) for k, d in enumerate(offsets) if k != i], 0)
    return total


def is_even(t: Array, q: Array) -> bool:
    """Whether a piece was sampled evenly. Its stamps may say so, or its positions, (joints, some samples of it).

    A logger that stamps each sample on arrival adds jitter that the sampling never had.
    """
    step, worst = (t[-1] - t[0]) / (len(t) - 1), 0.0
    for start in range(0, len(t), 2**16):
        part = t[start : start + 2**16]
        worst = max(worst, float(np.abs(part - t[0] - step * np.arange(start, start + len(part))).max()))
    if worst < 2e-3 * step:
        return True
    if worst > max(2 * step, 0.01):
        return False
    own = t[middle(len(t))]
    by_stamp = cubic(own, q, np.linspace(own[0], own[-1], len(own)))
    return bool(np.std(np.diff(q, 4)) < 0.7 * np.std(np.diff(by_stamp, 4)))


def middle(count: int, size: int = 8000) -> slice:
    start = max(0, (count - size) // 2)
    return slice(start, min(start + size, count))
