"""An export in words, for the terminal."""

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.states import typical_states
from sysid.dynamics.torque import inverse_dynamics
from sysid.export.exported_arms import STATES
from sysid.export.losses import Loss
from sysid.export.sample_table import Range
from sysid.export.write_model import Export
from sysid.identification.fit import Fit
from sysid.notices import kinds_of
from sysid.report.link_sheet import link_key, link_sheet
from sysid.report.sheet import Sheet, figure, percent, wrapped
from sysid.wording import listed

_SHOWN = ("damping", "frictionloss", "armature", "kp", "delay")  # of a joint's ranges
_LEAST_TORQUE = 1e-4  # N·m or N: a smaller error is the rounding of a file's numbers


def export_text(fit: Fit, export: Export) -> str:
    folded = ["The file's inertias are larger, by the rotors."] if "rotors-folded" in kinds_of(export.notices) else []
    parts = [wrapped(_headline(export)), f"{link_sheet(fit).text()}\n{wrapped(link_key(fit), *folded)}"]
    if export.ranges:
        parts.append(f"95% of such arms have, in SI units:\n{_range_sheet(fit, export.ranges).text()}")
    parts.append(_motion_costs(fit, export) if export.motion else _torque_sheet(fit, export).text())
    return "\n\n".join(parts)


def _headline(export: Export) -> str:
    first, last = export.paths[0], export.paths[-1]
    if export.ranges:
        return f"Wrote randomised arms to {first}, and their ranges to {last}. Every link is physically consistent."
    files = str(first) if first == last else f"{len(export.paths)} sampled arms, {first} to {last}"
    held = "" if export.losses or export.folded else f" {export.format} holds every term of this fit."
    return f"Wrote {files}. Every link is physically consistent.{held}"


def _holder(export: Export) -> str:
    """A table has what MJCF has."""
    return "MJCF" if export.ranges else export.format


def _torque_sheet(fit: Fit, export: Export) -> Sheet:
    states = typical_states(fit.robot, STATES)
    of_arm, of_fit = inverse_dynamics(fit.arm, *states), fit.predict(*states).mean
    rows = [_loss_row(fit, f"{_holder(export)} cannot hold {loss.what}", loss, of_arm) for loss in export.losses]
    rows += [_loss_row(fit, loss.what, loss, of_fit) for loss in (export.constraints, export.total)]
    return Sheet(("over the joints' whole travel", "torque error", "RMS", "worst joint"), rows, "<>>")


def _loss_row(fit: Fit, what: str, loss: Loss, torque: Array) -> list[str]:
    """`torque` is (states, joints): that of which the loss is a share."""
    joint = fit.robot.joint_names.index(loss.joint)
    size = loss.error * float(np.sqrt(np.mean(torque[:, joint] ** 2)))
    rms = figure(size) if size >= _LEAST_TORQUE else f"<{_LEAST_TORQUE:g}"
    return [what, percent(loss.error), f"{rms} {fit.robot.joints[joint].torque_unit}", loss.joint]


def _motion_costs(fit: Fit, export: Export) -> str:
    words = "These are mean errors of position, on the logs' commands."
    if export.folded:
        words = f"{_holder(export)} cannot hold {listed(export.folded)}, so the other values were refitted. {words}"
    rows = []
    for joint, loss in zip(fit.robot.joints, export.motion, strict=True):
        errors = (f"{1e3 * loss.error:.2f}", figure(1e3 * loss.fit_error))
        rows.append([joint.name, *(f"{error} m{joint.position_unit}" for error in errors)])
    sheet = Sheet(("joint", "the export against the fit", "the fit against held-out logs"), rows, "<>>")
    return f"{wrapped(words)}\n{sheet.text()}"


def _range_sheet(fit: Fit, ranges: tuple[Range, ...]) -> Sheet:
    cells = {(own.part, own.quantity): f"{own.low:.3g}–{own.high:.3g}" for own in ranges}
    rows = [[name, *(cells.get((name, quantity), "") for quantity in _SHOWN)] for name in fit.robot.joint_names]
    return Sheet(("joint", *_SHOWN), rows).trimmed()
