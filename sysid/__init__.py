"""Identify a robot arm's dynamics from logged motion.

The names in `__all__` and `sysid.regression` are the public interface. Each is imported when it is first used,
so that `import sysid` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sysid.errors import SysidError
from sysid.version import __version__

if TYPE_CHECKING:
    from sysid.dynamics.rigid import derive
    from sysid.identification.fit import Fit
    from sysid.identification.identify import identify
    from sysid.identification.payload import identify_payload
    from sysid.identification.storage import load_fit
    from sysid.logs.log import Log
    from sysid.logs.read import read_log
    from sysid.robot.load import load_robot

__all__ = [
    "Fit",
    "Log",
    "SysidError",
    "__version__",
    "derive",
    "identify",
    "identify_payload",
    "load_fit",
    "load_robot",
    "read_log",
]

_HOMES = {
    "Fit": "identification.fit",
    "Log": "logs.log",
    "derive": "dynamics.rigid",
    "identify": "identification.identify",
    "identify_payload": "identification.payload",
    "load_fit": "identification.storage",
    "load_robot": "robot.load",
    "read_log": "logs.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"sysid has no {name!r}; it has {', '.join(__all__)}")
    return getattr(import_module(f"sysid.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
