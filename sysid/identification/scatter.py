"""How far single raw torque samples lie from the model."""

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import Model
from sysid.signals.prepare import Signals
from sysid.signals.rest import denoised_states

_SAMPLES = 4000
_GROWTHS = np.array([0, 0.25, 0.5, 1, 2, 4, 8])[:, None]


def scatter_of(model: Model, weights: Array, signals: Signals) -> Array:
    """(joints, 2): a standard deviation a + b·|torque|, sized so that 1.96 of it hold 95% of the samples.

    They are taken as they were logged, so what the lag makes of them counts as noise.
    """
    raw = signals.joined("raw")
    some = slice(None, None, 1 + len(raw) // _SAMPLES)
    q, qd, qdd = (x[some] for x in denoised_states(signals))
    predicted = model.torque(q, qd, qdd, weights)
    return np.array([_law(*pair) for pair in zip(np.abs(raw[some] - predicted).T, np.abs(predicted).T, strict=True)])


def _law(error: Array, torque: Array) -> tuple[float, float]:
    usual = torque.mean() + 1e-12
    shapes = 1 + _GROWTHS * torque / usual
    sizes = np.quantile(error / shapes, 0.95, axis=1, keepdims=True) / 1.96 + 1e-12
    misfit = np.sum(np.log(sizes * shapes) + np.minimum(error / (sizes * shapes), 3) ** 2 / 2, axis=1)
    best = np.argmin(misfit + 4 * (_GROWTHS[:, 0] > 0))
    return float(sizes[best, 0]), float(sizes[best, 0] * _GROWTHS[best, 0] / usual)
