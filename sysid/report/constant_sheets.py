"""The torque constants that a weighed load gave: a table, and the lines for a model file."""

import json

from sysid.identification.fit import Fit
from sysid.report.sheet import Sheet


def constant_sheet(fit: Fit) -> Sheet:
    estimates = fit.posterior.constant_estimates.values()
    rows = [(own.remark, own.unit, *own.cells(), own.source) for own in estimates]
    return Sheet(("joint", "unit", "torque constant", "95% interval", "source"), rows, "<<>>")


def constant_key(fit: Fit) -> str:
    """What the table means, and what to do with `model_lines`."""
    words = "A unit is one of the logged effort: an ampere, for a current. The fit reads this arm's logs with these. "
    if any(joint.torque_constant is None for joint in fit.robot.joints):
        words += "A model file's constants spare columns that are named as torques, as these are, so rename them. "
    return f"{words}To keep them, put this in the model file:"


def model_lines(fit: Fit) -> str:
    """As TOML. A key is quoted as in JSON."""
    estimates = fit.posterior.constant_estimates.values()
    lines = ["[drives.torque_constant]"]
    for name, own in zip(fit.robot.joint_names, estimates, strict=True):
        remark = "  # only a guess: the load did not determine it" if own.source == "prior" else ""
        lines.append(f"{json.dumps(name, ensure_ascii=False)} = {own.value:.5g}{remark}")
    return "\n".join(lines)
