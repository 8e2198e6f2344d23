"""What `sysid controller` prints for a fit of servos."""

from sysid.cli.terminal import show
from sysid.control.c import prefix_of
from sysid.control.write import WrittenInverse
from sysid.tables import figure, table


def show_inverse(written: WrittenInverse, *, as_json: bool) -> None:
    inverse, motion, path = written.controller, written.fit.posterior.motion, written.paths[0]
    assert motion
    errors, before = motion.errors.held_out, motion.errors.command
    rows = [
        (joint.name, figure(1e3 * lead), figure(1e3 * without), figure(1e3 * error), f"m{joint.position_unit}")
        for joint, lead, without, error in zip(inverse.arm.joints, inverse.leads, before, errors, strict=True)
    ]
    lines = [
        f"Wrote {' and '.join(map(str, written.paths))}: the servos' inverse model, to run at {inverse.rate:g} Hz.",
        "The mean tracking error will be no less than the fit's own error, on motions like the logs:",
        "",
        table(("joint", "looks ahead, ms", "error as logged", "at best", "unit"), rows, "<>>>"),
    ]
    data = {
        "output": "command",
        "files": [str(own) for own in written.paths],
        "joints": inverse.arm.joint_names,
        "rate": inverse.rate,
        "leads": inverse.leads,
        "error": errors,
        "logged_error": before,
        "warnings": written.warnings,
    }
    call = "command" if path.suffix == ".py" else f"{prefix_of(path)}_command"
    then = f"send what {call} in {path.name} gives in place of the reference, first on a slow motion."
    show("\n".join(lines), data, as_json=as_json, then=then)
