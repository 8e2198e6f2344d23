"""Efforts that are not numbers at all, or whose sign was lost in decoding a register."""

from collections.abc import Iterator

import numpy as np

from sysid.arrays import Array
from sysid.errors import Finding, Message
from sysid.logs.log import Log
from sysid.robot.robot import Robot
from sysid.signals.dead import TINY, denormal_words

_WORD_BITS = (8, 16, 32)
_SIGN_BITS = (7, 10, 11, 15, 31)  # Dynamixel's and Feetech's load has its sign in bit 10, and Feetech's current in 15
_MOST_SAMPLES = 200_000  # that are looked at, so that the work does not grow with the log
_LEVELS = 8  # distinct readings near zero; with fewer, the effort may simply be switched on and off
_LEAST_SHARE = 0.005  # of the samples on either side of the wrap; fewer are glitches
_STEP_ERROR = 0.03  # of the size of a count, which is measured from rounded text
_NEAR_ZERO = 0.15  # of the wrap: how close to zero the readings must come from both sides


def missing_efforts(robot: Robot, log: Log) -> Iterator[Finding]:
    """A joint whose effort is NaN throughout, or efforts that are all denormal. Either leaves nothing to fit."""
    if log.tau is None:
        return
    sizes = np.array([np.fmax.reduce(np.abs(column)) for column in log.torque.T])
    if np.isnan(sizes).any():
        joints = tuple(robot.joint_names[j] for j in np.flatnonzero(np.isnan(sizes)))
        message = Message(
            log.name,
            f"the effort of {', '.join(joints)} is NaN in every sample. Check that the driver reports "
            "effort, choose other columns with --effort, or fit the other joints with --joints.",
        )
        yield Finding("dead", joints, message)
    elif 0 < sizes.max() < TINY:
        message = Message(
            log.name,
            f"every effort is dead: {denormal_words(sizes.max())}. Check that the driver reports effort, "
            "or choose other columns with --effort.",
        )
        yield Finding("dead", robot.joint_names, message)


def wrapped_efforts(robot: Robot, log: Log) -> Iterator[Finding]:
    """Efforts that never change sign, and leap by a power of two counts where they should."""
    if log.tau is None:
        return
    every = 1 + len(log.t) // _MOST_SAMPLES
    for joint, column in zip(robot.joint_names, log.torque[::every].T, strict=True):
        values = column[np.isfinite(column)]
        if values.size and (values.min() >= 0 or values.max() <= 0) and (words := _wrap(np.abs(values))):
            yield Finding("encoding", (joint,), Message(log.name, f"the effort of {joint} {words}"))


def _wrap(values: Array) -> str:
    """The cause and the remedy if these readings, none of them negative, are wrapped. Otherwise nothing."""
    levels = np.unique(values)
    low_levels = levels[levels < levels[-1] / 2]
    if len(low_levels) < _LEVELS:
        return ""
    steps = np.diff(low_levels)
    count = float(np.mean(steps[steps < 1.5 * steps.min()]))  # one count of the register, in the log's unit
    for bits in _WORD_BITS:
        wrap = 2.0**bits * count
        negative = values >= wrap / 2
        fits = (1 - _NEAR_ZERO) * wrap < levels[-1] < (1 + _STEP_ERROR) * wrap
        if fits and _is_mended(values, values - wrap * negative, negative, wrap):
            return (
                f"is a signed {bits}-bit integer that was read as unsigned: it leaps to {levels[-1]:.6g} where it "
                f"should pass below zero. Read the register as int{bits}, or subtract 2^{bits} counts "
                f"({wrap:.6g}) from the values above half of that."
            )
    for bit in _SIGN_BITS:
        wrap = 2.0**bit * count
        negative = values >= (1 - _STEP_ERROR) * wrap
        fits = negative.any() and values[negative].min() < (1 + _NEAR_ZERO) * wrap and levels[-1] < 2 * wrap
        if fits and _is_mended(values, np.where(negative, wrap - values, values), negative, wrap):
            return (
                f"is in sign-magnitude form, as a servo's load register is, and was read as unsigned: bit {bit} is its "
                f"sign. Replace each value x from 2^{bit} counts ({wrap:.6g}) up with {wrap:.6g} - x."
            )
    return ""


def _is_mended(values: Array, decoded: Array, negative: Array, wrap: float) -> bool:
    """Whether the readings leap between the two halves, and the decoded ones pass through zero there instead."""
    if not _LEAST_SHARE < negative.mean() < 1 - _LEAST_SHARE:
        return False
    crossing = negative[1:] != negative[:-1]
    leap, step = (np.median(np.abs(np.diff(x)[crossing])) for x in (values, decoded))
    return bool(leap > wrap / 2 and step < leap / 2)
