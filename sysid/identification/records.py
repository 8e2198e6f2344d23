"""What a Fit keeps about how it came to be."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import Term
from sysid.logs.effort import Caveat

METHODS = ("bayes", "ridge", "ls")


@dataclass(frozen=True)
class Settings:
    method: str = "bayes"
    known: Mapping[str, float | tuple[float, float]] = field(default_factory=dict)  # a value, or bounds
    assume: str | None = None
    terms: Mapping[str, bool] = field(default_factory=dict)  # the user's choices, as "rotor" or "rotor2"
    cutoff: float | None = None  # Hz: the band to fit, where it is not chosen from the motion
    ignore: tuple[str, ...] = ()  # the kinds of finding that do not stop the fit


class Activity(NamedTuple):
    """Root mean squares of the logs, each (joints,). They set the units in which a drive term is small or large."""

    torque: Array
    speed: Array
    acceleration: Array


class LogRecord(NamedTuple):
    name: str
    sha256: str  # of its samples
    samples: int
    seconds: float  # that were used
    rate: float  # Hz
    cutoff: float  # Hz: the band that was fitted
    lag: float  # s: how late the torque is
    lag_std: float
    notices: tuple[str, ...]  # which columns were taken, and what was dropped or down-weighted
    caveats: tuple[Caveat, ...] = ()  # as `Log.caveats`


class Choice(NamedTuple):
    """One line of the model comparison."""

    term: Term
    evidence: float  # the log of the Bayes factor for having it, given the other choices
    kept: bool
    reason: str  # "evidence", "always", "given", or "aliased" if no log could tell it from the rigid bodies


class Scores(NamedTuple):
    """Errors ‖τ − τ̂‖/‖τ‖ in the fitted band: one for each joint, then one over all the joints."""

    training: tuple[float, ...]
    held_out: tuple[float, ...]  # on blocks of time that were left out of the fit in turn
    description: tuple[float, ...]  # of the description as it stands


@dataclass(frozen=True, eq=False)
class Likelihood:
    """What the logs say apart from any prior: −2·log p(logs | w) = ‖factor·w − target‖² + a constant.

    w is the base parameters, then one weight for each of `terms`. The noise's correlation and the lag are allowed
    for. On a real arm the model's own error repeats, so that the logs tell less than they seem to: for intervals on
    the true values, divide that sum of squares by `dispersion`.
    """

    terms: tuple[Term, ...]
    factor: Array  # (rows, weights), with at most as many rows as weights; it may lack rank
    target: Array  # (rows,)
    dispersion: float = 1.0

    def restricted(self, terms: tuple[Term, ...]) -> "Likelihood":
        """With every other term's weight at zero. Nothing is known of a term that was not tried."""
        rigid, factor = self.factor.shape[1] - len(self.terms), np.pad(self.factor, [(0, 0), (0, 1)])
        columns = [*range(rigid), *(rigid + self.terms.index(term) if term in self.terms else -1 for term in terms)]
        return Likelihood(terms, factor[:, columns], self.target, self.dispersion)

    def widened(self) -> "Likelihood":
        """The one for intervals on the true values."""
        return Likelihood(self.terms, self.factor / self.dispersion**0.5, self.target / self.dispersion**0.5)
