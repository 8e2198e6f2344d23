"""Units as headers spell them, and their factors to SI."""

import math
import re
import unicodedata


def _spelt(factors: dict[str, float]) -> dict[str, float]:
    return {spelling: factor for spellings, factor in factors.items() for spelling in spellings.split()}


TIME = _spelt(
    {
        "s sec secs second seconds sek": 1.0,
        "ms msec msecs milli millis millisec millisecond milliseconds": 1e-3,
        "us usec usecs micros microsec microsecond microseconds": 1e-6,
        "ns nsec nsecs nanos nanosec nanosecs nanosecond nanoseconds": 1e-9,
        "min minutes": 60.0,
    }
)
ANGLE = _spelt(
    {
        "rad rads radian radians": 1.0,
        "mrad": 1e-3,
        "deg degs degree degrees ° grad": math.pi / 180,
        "mdeg": math.pi / 180e3,
        "rev revs revolutions turn turns rotations": math.tau,
    }
)
LENGTH = _spelt({"m meter meters metre metres": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "inch inches": 0.0254})
TORQUE = _spelt(
    {
        "nm newtonmeter newtonmeters newtonmetre newtonmetres": 1.0,
        "ncm": 1e-2,
        "mnm nmm": 1e-3,
        "knm": 1e3,
        "kgfcm kgcm": 0.0980665,
        "kgfm": 9.80665,
        "lbfft lbft ftlb ftlbf ftlbs": 1.3558179483314004,
        "lbfin lbin inlb inlbf inlbs": 0.1129848290276167,
        "ozin inoz ozfin": 0.007061551814226043,
    }
)
FORCE = _spelt({"n newton newtons": 1.0, "kn": 1e3, "lbf": 4.4482216152605})
CURRENT = _spelt({"a amp amps ampere amperes": 1.0, "ma": 1e-3})
# Only the drive's data sheet can convert these.
RAW = _spelt({"count counts cnt cnts tick ticks steps pulses inc lsb % ‰ pct percent permille pwm v mv volts": 1.0})

FACTORS = TIME | ANGLE | LENGTH | TORQUE | FORCE | CURRENT | RAW


def unit_key(text: str) -> str:
    """The spelling that the tables use: "N·m" gives "nm", and "µs" gives "us"."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).lower().replace("μ", "u")
    return re.sub(r"[\s·⋅*._-]", "", text)
