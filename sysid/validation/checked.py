"""A fit against one log."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import History
from sysid.dynamics.torque import ModelTorque, torque_of
from sysid.estimation.intervals import TorquePrediction
from sysid.estimation.records import Outlier
from sysid.identification.fit import Fit
from sysid.logs.log import Log
from sysid.signals.rest import denoised_states
from sysid.validation.log_history import log_history
from sysid.validation.score import Score, score

_MOST_SAMPLES = 10_000  # that are held against the band


@dataclass(frozen=True, eq=False)
class Checked:
    fit: Fit
    name: str  # of the log
    score: Score
    outliers: tuple[Outlier, ...] = ()  # what the fit left out of it, if it is one of the fit's own logs

    @cached_property
    def description(self) -> Score:
        """Of the description as it stands."""
        return self.score.rival(torque_of(self.fit.robot))

    @cached_property
    def inside(self) -> Array:
        """(2, joints): how many raw samples lie in the 95% band for a measurement, and how many were tried."""
        some = slice(None, None, 1 + len(self.score.t) // _MOST_SAMPLES)
        low, high = self.predict(some).interval(noise=True)
        raw, usable = self.score.signals.joined("raw")[some], self.score.usable[some]
        return np.sum([usable & (low <= raw) & (raw <= high), usable], axis=1)

    @cached_property
    def _states(self) -> tuple[Array, Array, Array]:
        return denoised_states(self.score.signals)

    def states(self, samples: slice) -> tuple[Array, Array, Array]:
        """q, q̇ and q̈, without the encoder noise that would drown the prediction of a single sample."""
        q, qd, qdd = self._states
        return q[samples], qd[samples], qdd[samples]

    @cached_property
    def history(self) -> History:
        """The memory of the fit's drive terms along the whole log, with the omitted ones, and the log's channels."""
        return log_history(self.fit.posterior.with_omitted, self.score.signals, *self._states, averaged=False)

    def predict(self, samples: slice) -> TorquePrediction:
        return self.fit.posterior.predict_with(*self.states(samples), self.history[samples])


class Touched(NamedTuple):
    """The contacts without which a log would pass."""

    times: tuple[tuple[float, float], ...]  # in s from the first stamp, with a margin for the filter
    error: float  # over all the joints, without those times


class LogScore(NamedTuple):
    """What is kept of a `Checked`, whatever the log's length."""

    name: str
    sha256: str
    fitted: bool  # the fit has used some of its samples, so its score flatters
    seconds: float  # in motion
    joint_seconds: Array  # (joints,): that were scored
    cutoff: float  # Hz
    lag: float  # s
    squares: Array  # as `Score.squares`
    description: Array  # the same for the description
    inside: Array  # as `Checked.inside`
    notices: tuple[str, ...]
    touched: Touched | None = None  # where contacts are why the log fails


def check_log(fit: Fit, log: Log, *, cutoff: float | None = None) -> Checked:
    """The band is `cutoff` in Hz, or the one that the fit was told to use, or else is chosen from the motion."""
    torque = ModelTorque(fit.posterior.model, fit.posterior.mean)
    scored = score(fit.robot, log, torque, cutoff=fit.settings.cutoff if cutoff is None else cutoff)
    outliers = next((own.outliers for own in fit.logs if own.outliers and own.sha256 == log.sha256), ())
    return Checked(fit, log.name, scored, outliers)
