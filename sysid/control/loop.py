"""The sampled feedback loop of one mode, and which bandwidths it can hold.

Computed torque turns the arm into double integrators. Where the true mass matrix M differs from the law's M̂, each
mode has an eigenvalue of M⁻¹·M̂ as its loop gain, in place of 1. We take the speed to be a difference of positions,
and the torque to come one tick late and be held for a tick: two ticks of delay in all.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sysid.errors import SysidError

DEFAULT_RATE = 1000.0  # Hz
DELAY = 2.0  # ticks, in the feedback
LEAST_MARGIN = 1.5  # the loop gain that a loop must be able to stand
_GENTLE = 5.0  # Hz: below the first resonance of most geared arms
_SLOWEST, _FASTEST = 1e-3, 1e6  # Hz


@dataclass(frozen=True)
class Loop:
    """Critically damped at the natural frequency `bandwidth`, and run at `rate`, both in Hz."""

    rate: float
    bandwidth: float

    @staticmethod
    def checked(rate: float = DEFAULT_RATE, bandwidth: float | None = None) -> Loop:
        """The default bandwidth is 5 Hz, or a fiftieth of the rate if that is less."""
        for name, value in (("rate", rate), ("bandwidth", bandwidth)):
            if value is not None and not _SLOWEST <= value <= _FASTEST:
                raise SysidError(f"The {name} must be between {_SLOWEST:g} and {_FASTEST:.0f} Hz, and not {value:g}.")
        loop = Loop(float(rate), min(_GENTLE, rate / 50) if bandwidth is None else float(bandwidth))
        if loop.gain_margin < LEAST_MARGIN:
            ticks = next(ticks for ticks in range(2, 100) if Loop(ticks, 1).gain_margin >= LEAST_MARGIN)
            raise SysidError(
                f"A loop at {rate:g} Hz with a tick of delay cannot hold a bandwidth of {loop.bandwidth:g} Hz: it "
                f"would ring or diverge. Lower --bandwidth to {_down(rate / ticks):g}, or raise --rate to "
                f"{math.ceil(loop.bandwidth * ticks)}."
            )
        return loop

    @property
    def stiffness(self) -> float:
        """ω², in 1/s²."""
        return (2 * math.pi * self.bandwidth) ** 2

    @property
    def damping(self) -> float:
        """2·ω, in 1/s."""
        return 4 * math.pi * self.bandwidth

    @cached_property
    def gain_margin(self) -> float:
        """The loop is stable for every gain between 0 and this. It is 0 if there is none."""
        angle = np.linspace(1e-4, math.pi / 2, 8000)  # of a tick
        z, kp, kd = np.exp(1j * angle), self.stiffness / self.rate**2, self.damping / self.rate
        response = (kp + kd * (1 - 1 / z)) * (z + 1) / (2 * z * (z - 1) ** 2)
        crossing = int(np.argmax(response.imag > 0))  # where the phase passes −180°
        return float(1 / abs(response[crossing])) if crossing else 0.0

    @property
    def delay_margin(self) -> float:
        """The further delay, in s, at which the loop of a perfect model starts to diverge."""
        crossover = math.sqrt(2 + math.sqrt(5))  # in units of ω
        return math.atan(2 * crossover) / (crossover * self.damping / 2) - DELAY / self.rate


def _down(value: float) -> float:
    """Rounded down to three digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.floor(value / unit) * unit
