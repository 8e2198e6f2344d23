"""Whether an error of torque comes from the logged positions, whose noise two differentiations amplify."""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.signals.filters import correlate, low_pass
from sysid.validation.score import Score

_REACH = 3  # of the filter, in half periods of its cutoff
_UNMATCHED = 4.0  # times the measured torque's power: a prediction with as much follows something that is not there
_MOST = 0.5  # of the error's power


class PositionNoise(NamedTuple):
    frequency: float  # Hz: half the cutoff
    error: float  # ‖τ − τ̂‖/‖τ‖ over all the joints, below that frequency


def position_noise(score: Score) -> PositionNoise | None:
    """None, unless most of the error is in the upper half of the band, where only the prediction has any power.

    An effect that the model lacks is the other way round: it is in the measured torque, and not in the predicted one.
    """
    signals = score.signals
    series = np.array([score.measured - score.predicted, score.measured, score.predicted]) * score.usable

    def below(stride: int) -> Array:
        padded = np.pad(series.transpose(0, 2, 1), [(0, 0), (0, 0), (_REACH * stride,) * 2])
        return correlate(padded, low_pass(stride, _REACH)) * score.usable.T

    band, slow = below(signals.stride), below(2 * signals.stride)
    error, slow_error, slow_torque = (np.sum(part**2) for part in (band[0], slow[0], slow[1]))
    _, fast_measured, fast_predicted = np.sum((band - slow) ** 2, axis=(1, 2))
    if slow_error >= (1 - _MOST) * error or fast_predicted <= _UNMATCHED * fast_measured:
        return None
    return PositionNoise(signals.cutoff / 2, float(np.sqrt(slow_error / slow_torque)))
