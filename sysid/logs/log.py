"""A recording."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.errors import SysidError
from sysid.logs import stamps
from sysid.logs.effort import Caveat, EffortConversion, caveats_among
from sysid.logs.stretches import Stretches, checked_range
from sysid.notices import Notice
from sysid.wording import counted

COMMAND = "command"  # the channel of a position servo's goals


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Log:
    """Samples as they were recorded, in SI units: not resampled or filtered, and perhaps with NaN or bad stamps.

    It has the torque `tau`, the `command` of position servos, both, or neither, as for an arm that swings freely.
    """

    t: Array  # (samples,), s
    q: Array  # (samples, joints), rad or m
    tau: Array | None  # (samples, joints), N·m or N
    name: str  # for messages: the path, if it came from a file
    channels: Mapping[str, Array]  # other signals by name, each (samples, joints)
    notices: tuple[str, ...]  # which columns were taken, and what was left out
    stretches: Stretches | None  # what `between` and `without` have kept; None for a whole recording
    conversion: EffortConversion | None  # set by `read_log`

    def __init__(
        self,
        t: ArrayLike,
        q: ArrayLike,
        tau: ArrayLike | None = None,
        *,
        command: ArrayLike | None = None,
        name: str = "log",
        channels: Mapping[str, ArrayLike] | None = None,
        notices: tuple[str, ...] = (),
        stretches: Stretches | None = None,
        conversion: EffortConversion | None = None,
    ) -> None:
        store = partial(object.__setattr__, self)
        store("name", name)
        store("notices", notices)
        store("stretches", stretches)
        store("conversion", conversion)
        store("t", self._numbers("t", t))
        store("q", self._signal("q", q))
        store("tau", None if tau is None else self._signal("tau", tau))
        self._check_shapes()
        store("channels", self._checked_channels({} if channels is None else channels, command))

    @property
    def command(self) -> Array | None:
        """The positions asked of the servos, (samples, joints), in rad or m. Each is held until the next stamp."""
        return self.channels.get(COMMAND)

    @property
    def caveats(self) -> tuple[Caveat, ...]:
        """Where the columns' names say that `tau` is not a measured torque."""
        return caveats_among(self.notices)

    @property
    def torque(self) -> Array:
        """`tau`, for whatever cannot do without it."""
        if self.tau is None:
            held = "positions" if self.command is None else "positions and commands"
            raise SysidError(
                f"{self.name}: this needs the joints' torque, and the log has only {held}. Record the torque or "
                "motor current too, or choose its columns with --effort."
            )
        return self.tau

    def between(self, start: float | None = None, end: float | None = None) -> Log:
        """The samples from `start` up to `end`, in seconds from the first stamp of the whole recording.

        The stamps stay as they were, unless the clock was set back: then it goes on after a pause of a second.
        """
        start, end = checked_range(start, end, self.name)
        log, stretches = self._on_one_clock()
        return log._keeping(stretches.between(start, end))

    def without(self, start: float | None, end: float | None) -> Log:
        """All the samples but those that `between` would keep. Nothing is ever interpolated across the cut."""
        start, end = checked_range(start, end, self.name)
        log, stretches = self._on_one_clock()
        if start > stretches.length:
            raise SysidError(
                f"{self.name}: there is nothing to exclude from {start:g} s on, since the log lasts "
                f"{stretches.length:g} s. Count the seconds from its first stamp."
            )
        return log._keeping(stretches.without(start, end))

    @property
    def sha256(self) -> str:
        """Of the samples, so that a recording is known again under any name and in any format.

        The command counts only where there is no torque: stored fits know such logs by their torque alone.
        """
        digest = hashlib.sha256()
        torques = () if self.tau is None else self.tau.T
        for column in (self.t, *self.q.T, *torques):
            digest.update(np.ascontiguousarray(column, "<f8").data)
        for name in sorted(self.channels):
            if name == COMMAND and self.tau is not None:
                continue
            digest.update(name.encode() + b"\0")
            for column in self.channels[name].T:
                digest.update(np.ascontiguousarray(column, "<f8").data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        return f"Log({self.name!r}, {len(self.t)} samples, {self.q.shape[1]} joints)"

    def _numbers(self, what: str, values: ArrayLike) -> Array:
        try:
            return np.asarray(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise SysidError(f"{self.name}: {what} must be an array of numbers ({error}).") from error

    def _signal(self, what: str, values: ArrayLike) -> Array:
        """A vector stands for the one column of a single joint."""
        numbers = self._numbers(what, values)
        return numbers[:, None] if numbers.ndim == 1 else numbers

    def _check_shapes(self) -> None:
        sound = self.t.ndim == 1 and self.q.ndim == 2 and len(self.q) == len(self.t)
        if self.tau is None and not sound:
            raise SysidError(
                f"{self.name}: t must be (samples,), and q (samples, joints); "
                f"they are {self.t.shape} and {self.q.shape}."
            )
        if self.tau is not None and not (sound and self.tau.shape == self.q.shape):
            raise SysidError(
                f"{self.name}: t must be (samples,), and q and tau both (samples, joints); "
                f"they are {self.t.shape}, {self.q.shape} and {self.tau.shape}."
            )

    def _checked_channels(self, given: Mapping[str, ArrayLike], command: ArrayLike | None) -> dict[str, Array]:
        if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
            raise SysidError(f'{self.name}: channels must be a dictionary by name, such as {{"temperature": array}}.')
        if command is not None:
            given = {**given, COMMAND: command}
        channels = {name: self._signal(f"the channel {name!r}", values) for name, values in given.items()}
        for name, values in channels.items():
            if values.shape != self.q.shape:
                raise SysidError(
                    f"{self.name}: the channel {name!r} must be (samples, joints) like q, which is {self.q.shape}; "
                    f"it is {values.shape}."
                )
        return channels

    def _on_one_clock(self) -> tuple[Log, Stretches]:
        """The rows that have a place in time, and the stretches that they make up."""
        if self.stretches is not None:
            return self, self.stretches
        t, resets = stamps.mended(self.t)
        sound = np.isfinite(t)
        if not sound.any():
            raise SysidError(f"{self.name}: it has no usable stamps, so no time can be chosen. Check its time column.")
        notices = list(self.notices)
        if resets:
            notices.append(stamps.reset_notice(resets))
        if not sound.all():
            notices.append(
                Notice("wild-stamps", f"Dropped {counted(np.sum(~sound), 'row')} with a missing or wild stamp.")
            )
        first, last = float(np.nanmin(t)), float(np.nanmax(t))
        return replace(self, t=t, notices=tuple(notices)), Stretches(self.sha256, first, last - first)

    def _keeping(self, stretches: Stretches) -> Log:
        kept = stretches.index(self.t) >= 0
        if not kept.any():
            raise SysidError(
                f"{self.name}: no samples are left in the chosen times. They count in seconds from the first stamp, "
                f"and the whole log lasts {stretches.length:g} s."
            )
        channels = {name: values[kept] for name, values in self.channels.items()}
        tau = None if self.tau is None else self.tau[kept]
        return replace(self, t=self.t[kept], q=self.q[kept], tau=tau, channels=channels, stretches=stretches)
