"""The sampled feedback loop of one mode, and which bandwidths it can hold.

Computed torque turns the arm into double integrators. Where the true mass matrix M differs from the law's M̂, each
mode has an eigenvalue of M⁻¹·M̂ as its loop gain, in place of 1. We take the speed to be a difference of positions,
and the torque to come one tick late and be held for a tick: two ticks of delay in all.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError

DEFAULT_RATE = 1000.0  # Hz
DELAY = 2.0  # ticks, in the feedback
LEAST_GAIN_MARGIN = 1.5  # so that an arm with two thirds of the model's inertia is still stable
_DEFAULT_BANDWIDTH = 5.0  # Hz: below the first resonance of most geared arms
_DEFAULT_TICKS = 50  # the fewest in a period of the default bandwidth, which leaves a gain margin near 3
_SLOWEST, _FASTEST = 1e-3, 1e6  # Hz
_PHASES = np.linspace(1e-4, math.pi / 2, 8000)  # rad a tick, at which the loop's phase crossover is sought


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
        if bandwidth is None:
            bandwidth = min(_DEFAULT_BANDWIDTH, rate / _DEFAULT_TICKS)
        loop = Loop(float(rate), float(bandwidth))
        if loop.gain_margin < LEAST_GAIN_MARGIN:
            ticks = _least_ticks()
            raise SysidError(
                f"A loop at {rate:g} Hz with a tick of delay cannot hold a bandwidth of {loop.bandwidth:g} Hz: it "
                f"would ring or diverge. Lower --bandwidth to {_rounded_down(rate / ticks):g}, or raise --rate to "
                f"{math.ceil(loop.bandwidth * ticks)}."
            )
        return loop

    @staticmethod
    def fastest(rate: float) -> Loop:
        return Loop(rate, rate / _least_ticks())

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
        z = np.exp(1j * _PHASES)
        pd_law = self.stiffness / self.rate**2 + self.damping / self.rate * (1 - 1 / z)
        held_double_integrator = (z + 1) / (2 * (z - 1) ** 2)
        response = pd_law * held_double_integrator / z
        crossing = int(np.argmax(response.imag > 0))  # where the phase passes −180°
        return float(1 / abs(response[crossing])) if crossing else 0.0

    @property
    def delay_margin(self) -> float:
        """The further delay, in s, at which the loop of a perfect model starts to diverge."""
        crossover = math.sqrt(2 + math.sqrt(5))  # in units of ω
        phase_margin = math.atan(2 * crossover)
        return phase_margin / (crossover * 2 * math.pi * self.bandwidth) - DELAY / self.rate

    def fastest_growth(self, mass: Array, stiffness: Array, damping: Array) -> tuple[Array, Array]:
        """For any gains K and D on arms with the mass matrices M, each (poses, joints, joints) or one for all.

        Returns the factor by which the least stable mode grows in a tick, (poses,), and how far each joint moves in
        that mode, (poses, joints). With the tick h, the errors e follow

            e[k+1] − 2·e[k] + e[k−1] = h²/2 · M⁻¹·(τ[k] + τ[k−1]),    τ[k+1] = −K·e[k] − D·(e[k] − e[k−1])/h
        """
        half_mobility = np.linalg.inv(mass) / (2 * self.rate**2)
        by_position, by_speed = half_mobility @ stiffness, half_mobility @ damping * self.rate
        size = mass.shape[-1]
        unit = np.broadcast_to(np.eye(size), mass.shape)
        transition = np.tile(np.eye(4 * size, k=-size), (len(mass), 1, 1))
        transition[:, :size] = np.concatenate([2 * unit, -unit - by_position - by_speed, -by_position, by_speed], -1)
        factors, modes = np.linalg.eig(transition)
        poses, largest = np.arange(len(mass)), np.abs(factors).argmax(axis=1)
        return np.abs(factors[poses, largest]), np.abs(modes[poses, :size, largest])


@cache
def _least_ticks() -> int:
    """In a period of the bandwidth, for the least gain margin."""
    return next(ticks for ticks in range(2, 100) if Loop(ticks, 1).gain_margin >= LEAST_GAIN_MARGIN)


def _rounded_down(value: float) -> float:
    """To three digits."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 2)
    return math.floor(value / unit) * unit
