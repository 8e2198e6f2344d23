"""The check that every motion must pass. It sees only samples, and knows nothing of splines or penalties."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import Model, blocks
from sysid.excitation.clearances import Clearances
from sysid.excitation.constraints import Constraints
from sysid.excitation.gaps import Floor, GapMeter
from sysid.excitation.limits import OPTIONS, ROUNDING, Envelope

FAR = 0.1  # m: a wider gap is not measured


class Torque(NamedTuple):
    """The torque that the arm is expected to need, with its payload."""

    model: Model
    parameters: Array

    def at(self, q: Array, qd: Array, qdd: Array) -> Array:
        return self.model.torque(q, qd, qdd, self.parameters)

    def holding(self, q: Array) -> Array:
        """What it takes to set off from each pose in the harder direction, (poses, joints)."""
        up, down = (self.at(q, np.full(q.shape, speed), 0 * q) for speed in (1e-9, -1e-9))
        return np.where(np.abs(up) > np.abs(down), up, down)


class Breach(NamedTuple):
    """The worst way in which a motion is unsafe."""

    message: str
    option: str  # that sets the limit in the way
    samples: Array  # of int: the worst of each stretch in which a limit of torque or clearance is broken


@dataclass(frozen=True, eq=False)
class Inspector:
    envelope: Envelope
    torque: Torque
    clearances: Clearances
    gauge: GapMeter
    constraints: Constraints

    def values(self, t: Array, states: Array) -> Array:
        """Each of `QUANTITIES`, (5, samples, joints), from the times and (q, q̇, q̈), (3, samples, joints)."""
        jerk = np.diff(states[2], axis=0, append=states[2, -1:]) / (t[1] - t[0])
        return np.concatenate([states, [jerk, self.torque.at(*states)]])

    def breach(self, t: Array, states: Array) -> Breach | None:
        envelope, values = self.envelope, self.values(t, states)
        excess = np.nan_to_num(np.abs(envelope.usage(values)), nan=np.inf) - (1 - envelope.margin)
        if excess.max() > ROUNDING:
            quantity, sample, joint = map(int, np.unravel_index(excess.argmax(), excess.shape))
            words = envelope.excess(quantity, joint, values[quantity, sample, joint])
            return Breach(f"at {t[sample]:.2f} s, {words}", OPTIONS[quantity], _peaks(excess[4].max(axis=1)))
        return self._constraint(t, states, values[4]) or self._collision(t, states[0])

    def least_gap(self, q: Array) -> tuple[float, str]:
        """In m, and between what. It is infinite if nothing that is checked comes within `FAR`."""
        pairs, least, between = self.clearances.pairs, np.inf, ""
        for block in (slice(None, None, max(len(q) // 200, 1)), *blocks(len(q))):  # a first look lowers the bar
            for close in self.gauge.closer(pairs, q[block], np.full(len(pairs), min(least, FAR))):
                if close.gaps.min() < least and self.clearances.required[1, close.pair] > 0:
                    least, between = close.gaps.min(), " and ".join(shape.name for shape in pairs[close.pair])
        return float(least), between

    def _constraint(self, t: Array, states: Array, torque: Array) -> Breach | None:
        if not self.constraints.rows:
            return None
        excess = np.vstack([self.constraints.excess(states[:, block], torque[block]) for block in blocks(len(t))])
        excess = np.nan_to_num(excess, nan=np.inf)
        if excess.max() <= ROUNDING:
            return None
        sample, row = map(int, np.unravel_index(excess.argmax(), excess.shape))
        words = self.constraints.words(row, excess[sample, row])
        return Breach(f"at {t[sample]:.2f} s, {words}", "the description's limits", _peaks(excess.max(axis=1)))

    def _collision(self, t: Array, q: Array) -> Breach | None:
        clearances, away = self.clearances, self.clearances.away(q)[0]
        lack, gaps, culprits = np.zeros(len(q)), np.zeros(len(q)), np.zeros(len(q), int)
        for block in blocks(len(q), 16384):
            for close in self.gauge.closer(clearances.pairs, q[block], clearances.required[1]):
                samples = block.start + close.samples
                short = np.interp(away[samples], [0, 1], clearances.required[:, close.pair]) - close.gaps
                worse = short > lack[samples]
                samples = samples[worse]
                lack[samples], gaps[samples], culprits[samples] = short[worse], close.gaps[worse], close.pair
        if not lack.any():
            return None
        sample = lack.argmax()
        link, other = clearances.pairs[culprits[sample]]
        words = (
            f"at {t[sample]:.2f} s, the gap between {link.name} and {other.name} is "
            f"{100 * gaps[sample]:.1f} cm, and must be at least {100 * (gaps + lack)[sample]:.1f} cm"
        )
        option = "--floor" if isinstance(other, Floor) else "--box" if other.obstacle else "--start"
        return Breach(words, option, _peaks(lack))


def _peaks(excess: Array) -> Array:
    """The local maxima above zero."""
    around = np.pad(excess, 1, constant_values=-np.inf)
    return np.flatnonzero((excess > 0) & (excess >= around[:-2]) & (excess > around[2:]))
