"""How the noise differs from row to row: where it is larger, which rows are outliers, and a raw sample's scatter."""

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import Model
from sysid.signals.filters import widened
from sysid.signals.prepare import Signals
from sysid.signals.rest import denoised_states

_ONE_SIGMA = 0.683  # the share of a Gaussian within one standard deviation
_FAR = 5.0  # standard deviations, which noise reaches once in two million rows
_MOST_OUTLIERS = 0.4  # of a joint's rows: with more, it is the model that is wrong
_THRESHOLD = 4.0  # the log likelihood ratio that an uneven noise needs
_TAILS = 8  # degrees of freedom of the Student's t by which those are compared
_GROWTHS_WITH_LOAD = np.array([0, 0.5, 1, 2, 4])[:, None]  # at the mean load, over the noise at none
_GROWTHS_AT_REVERSALS = np.array([0, 2, 4, 8, 16])[:, None]
_RAW_GROWTHS = np.array([0, 0.25, 0.5, 1, 2, 4, 8])[:, None]  # as those with load, for raw samples
_RAW_CLIP = 3.0  # standard deviations, beyond which a raw sample counts no more
_ROWS_COMPARED, _SAMPLES_COMPARED = 2000, 4000


def robust_std(residual: Array) -> float:
    return float(np.quantile(np.abs(residual), _ONE_SIGMA))


def relative_noise(residual: Array, load: Array, reversal: Array) -> Array:
    """Each row's noise next to the usual one. It may grow with the `load`, and where friction reverses.

    All are (rows,), and `reversal` is about 1 at a reversal. The likelihood is Student's, so outliers do not count.
    """
    by_load = 1 + _GROWTHS_WITH_LOAD * np.abs(load) / (np.abs(load).mean() + 1e-12)
    at_reversals = np.hypot(1, _GROWTHS_AT_REVERSALS * reversal)
    some = slice(None, None, 1 + len(residual) // _ROWS_COMPARED)
    scale = np.ones(len(residual))
    for shapes in (at_reversals, by_load):
        scaled = np.abs(residual[some] / (scale * shapes)[:, some])
        costs = _student_costs(scaled) + np.log(shapes[:, some]).sum(axis=1)
        costs[1:] += _THRESHOLD
        scale *= shapes[np.argmin(costs)]
    return scale / np.median(scale)


def _student_costs(errors: Array) -> Array:
    """−log likelihood of each row of `errors` under Student's t, at the scale that suits that row."""
    scales = np.quantile(errors, _ONE_SIGMA, axis=1, keepdims=True) + 1e-30
    for _ in range(3):  # of the EM algorithm
        weighted_squares = (_TAILS + 1) / (1 + _TAILS * (scales / (errors + 1e-30)) ** 2)
        scales *= np.sqrt(np.mean(weighted_squares, axis=1, keepdims=True)) + 1e-30
    return np.sum(np.log(scales) + (_TAILS + 1) / 2 * np.log1p((errors / scales) ** 2 / _TAILS), axis=1)


def outliers(z: Array, usable: Array) -> Array:
    """Rows far out, with their flanks, (rows, joints). A push that shows at two joints acts on the others too."""
    size = np.abs(z.T) * usable.T
    far = widened(size > _FAR, 2) & widened(size > _FAR / 2, 1)
    far |= far.sum(axis=0) >= 2
    far &= usable.T
    few = far.sum(axis=1) < _MOST_OUTLIERS * usable.sum(axis=0)
    return (far & few[:, None]).T


def raw_noise(model: Model, values: Array, signals: Signals) -> Array:
    """(joints, 2): a standard deviation a + b·|torque|, sized so that 1.96 of it hold 95% of the raw samples.

    They are taken as they were logged, so what the lag makes of them counts as noise.
    """
    raw = signals.joined("raw")
    some = slice(None, None, 1 + len(raw) // _SAMPLES_COMPARED)
    states = denoised_states(signals)
    history = model.history(*states, signals.joined("t"), signals.channels)
    q, qd, qdd = (x[some] for x in states)
    predicted = model.torque(q, qd, qdd, values, history[some])
    errors = np.abs(raw[some] - predicted)
    return np.array([_raw_law(*joint) for joint in zip(errors.T, np.abs(predicted).T, strict=True)])


def _raw_law(error: Array, torque: Array) -> tuple[float, float]:
    usual_torque = torque.mean() + 1e-12
    shapes = 1 + _RAW_GROWTHS * torque / usual_torque
    sizes = np.quantile(error / shapes, 0.95, axis=1, keepdims=True) / 1.96 + 1e-12
    stds = sizes * shapes
    costs = np.sum(np.log(stds) + np.minimum(error / stds, _RAW_CLIP) ** 2 / 2, axis=1)
    costs[1:] += _THRESHOLD
    best = np.argmin(costs)
    return float(sizes[best, 0]), float(sizes[best, 0] * _RAW_GROWTHS[best, 0] / usual_torque)
