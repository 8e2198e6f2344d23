"""Identify a robot arm's dynamics from logged motion.

The names in `__all__`, `sysid.plots` and `sysid.regression` are the public interface, as docs/python.md lists it. Each
is imported when it is first used, so that `import sysid` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sysid.errors import SysidError
from sysid.version import __version__

if TYPE_CHECKING:
    from sysid.contacts.find_contacts import find_contacts
    from sysid.control.write import write_controller
    from sysid.dynamics.forward import forward_dynamics
    from sysid.dynamics.rigid import derive
    from sysid.dynamics.torque import inverse_dynamics
    from sysid.excitation.design import design_motion
    from sysid.excitation.servo_design import design_commands
    from sysid.export.write_model import write_model
    from sysid.identification.fit import Fit, load_fit
    from sysid.identification.identify import identify
    from sysid.logs.log import Log
    from sysid.logs.read import read_log, read_logs
    from sysid.payload.identify_payload import identify_payload
    from sysid.report.page import write_report
    from sysid.robot.load import load_robot
    from sysid.simulation.run import simulate
    from sysid.simulation.truth import load_truth
    from sysid.validation.checked import check_log
    from sysid.validation.validate import validate

__all__ = [
    "Fit",
    "Log",
    "SysidError",
    "__version__",
    "check_log",
    "derive",
    "design_commands",
    "design_motion",
    "find_contacts",
    "forward_dynamics",
    "identify",
    "identify_payload",
    "inverse_dynamics",
    "load_fit",
    "load_robot",
    "load_truth",
    "read_log",
    "read_logs",
    "simulate",
    "validate",
    "write_controller",
    "write_model",
    "write_report",
]

_HOMES = {
    "Fit": "identification.fit",
    "Log": "logs.log",
    "check_log": "validation.checked",
    "derive": "dynamics.rigid",
    "design_commands": "excitation.servo_design",
    "design_motion": "excitation.design",
    "find_contacts": "contacts.find_contacts",
    "forward_dynamics": "dynamics.forward",
    "identify": "identification.identify",
    "identify_payload": "payload.identify_payload",
    "inverse_dynamics": "dynamics.torque",
    "load_fit": "identification.fit",
    "load_robot": "robot.load",
    "load_truth": "simulation.truth",
    "read_log": "logs.read",
    "read_logs": "logs.read",
    "simulate": "simulation.run",
    "validate": "validation.validate",
    "write_controller": "control.write",
    "write_model": "export.write_model",
    "write_report": "report.page",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"sysid has no {name!r}; it has {', '.join(__all__)}")
    return getattr(import_module(f"sysid.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
