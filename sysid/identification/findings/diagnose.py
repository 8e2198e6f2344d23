"""What shows only when a log is fitted."""

from sysid.errors import Finding
from sysid.identification.calibration import Calibration

_LATE = 0.05  # s


def diagnose(name: str, calibration: Calibration) -> tuple[Finding, ...]:
    """The findings of one log's own fit."""
    if abs(calibration.lag) < _LATE:
        return ()
    message = f"{name}: the torque lags the position by {1000 * calibration.lag:.0f} ms. Log both with one clock."
    return (Finding("lag", (), message),)
