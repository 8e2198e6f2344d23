"""A recording."""

from __future__ import annotations

import hashlib
from dataclasses import KW_ONLY, dataclass

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Samples as they were recorded, in SI units: not resampled or filtered, and perhaps with NaN or bad stamps."""

    t: Array  # (samples,), s
    q: Array  # (samples, joints), rad or m
    tau: Array  # (samples, joints), N·m or N
    _: KW_ONLY
    name: str = "log"  # for messages: the path, if it came from a file
    notices: tuple[str, ...] = ()  # which columns were taken, and what was left out

    def __post_init__(self) -> None:
        for field in ("t", "q", "tau"):
            try:
                values = np.asarray(getattr(self, field), dtype=float)
            except (TypeError, ValueError) as error:
                raise SysidError(f"{self.name}: {field} must be an array of numbers ({error}).") from error
            object.__setattr__(self, field, values[:, None] if field != "t" and values.ndim == 1 else values)
        if self.t.ndim != 1 or self.q.ndim != 2 or self.q.shape != self.tau.shape or len(self.q) != len(self.t):
            raise SysidError(
                f"{self.name}: t must be (samples,), and q and tau both (samples, joints); "
                f"they are {self.t.shape}, {self.q.shape} and {self.tau.shape}."
            )

    @property
    def sha256(self) -> str:
        """Of the samples, so that a recording is known again under any name and in any format."""
        digest = hashlib.sha256()
        for column in (self.t, *self.q.T, *self.tau.T):
            digest.update(np.ascontiguousarray(column, "<f8").data)
        return digest.hexdigest()

    def __repr__(self) -> str:
        return f"Log({self.name!r}, {len(self.t)} samples, {self.q.shape[1]} joints)"
