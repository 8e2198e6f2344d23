"""sysid controller"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from sysid.cli.arguments import comma_separated, read_fit
from sysid.cli.fit_options import add_ignore_option
from sysid.cli.terminal import show, warn
from sysid.files import check_output
from sysid.tables import figure, table
from sysid.wording import listed

if TYPE_CHECKING:
    from sysid.control.controller import Controller
    from sysid.control.write import WrittenController

EXAMPLE = "sysid controller fit.json -o arm.py\nsysid controller fit.json -o arm.c --rate 500 --bandwidth 4 --single"
_OBSERVER_KEY = "The observer reports a contact when the external torque passes the threshold."


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("fit", metavar="FIT", help="a file from sysid identify")
    add("-o", "--output", required=True, metavar="FILE", help="arm.py, or arm.c, which comes with arm.h")
    add(
        "--rate",
        type=float,
        metavar="HZ",
        help="how often the control loop runs (default: 1000, or the rate of servos' logs)",
    )
    add(
        "--bandwidth",
        type=float,
        metavar="HZ",
        help="the closed loop's natural frequency (default: 5, or a fiftieth of the rate if that is less)",
    )
    add("--no-gravity", action="store_true", help="leave gravity out of the laws, for a robot that adds it itself")
    add("--no-friction", action="store_true", help="leave friction out of the laws, for a robot that compensates it")
    add(
        "--deadband",
        type=float,
        metavar="RAD",
        help="raise the gains of the joints that friction could hold further than this from their goal",
    )
    add(
        "--max-torque-rate",
        type=float,
        metavar="V",
        help="add limit_rate, which keeps a torque's change within this many N·m/s",
    )
    add("--single", action="store_true", help="write C in single precision, for a microcontroller")
    add("--torque", action="store_true", help="for a fit of servos, write the laws of torque and not their commands")
    add_ignore_option(parser)


def run(arguments: Namespace) -> int:
    from sysid.cli.inverse_summary import show_inverse
    from sysid.control.write import WrittenInverse, write_controller

    check_output(arguments.output, [arguments.fit])
    written = write_controller(
        read_fit(arguments.fit),
        arguments.output,
        rate=arguments.rate,
        bandwidth=arguments.bandwidth,
        gravity=not arguments.no_gravity,
        friction=not arguments.no_friction,
        deadband=arguments.deadband,
        max_torque_rate=arguments.max_torque_rate,
        single=arguments.single,
        torque=arguments.torque,
        inputs=[arguments.fit],
        ignore=comma_separated(arguments.ignore),
    )
    warnings = written.warnings
    for message in warnings:
        warn(f"warning: {message}")
    if isinstance(written, WrittenInverse):
        show_inverse(written, as_json=arguments.json)
        return 0
    show(_text(written), {**_data(written), "warnings": warnings}, as_json=arguments.json, then=_next(written))
    return 0


def _text(written: WrittenController) -> str:
    controller, loop, robustness = written.controller, written.controller.loop, written.robustness
    unstable = robustness.unstable["control"].share
    stability = f"unstable on {unstable:.0%} of" if unstable else "stable on all"
    rows = [
        (joint.name, figure(1e3 * error), figure(1e3 * bound), f"m{joint.position_unit}")
        for joint, error, bound in zip(controller.arm.joints, robustness.error, robustness.error_bound, strict=True)
    ]
    left_out = [name for name, kept in (("gravity", controller.gravity), ("friction", controller.friction)) if not kept]
    without = f", without {' or '.join(left_out)}" if left_out else ""
    raised = ", before --deadband" if controller.added["control"].kp.any() else ""
    return "\n".join(
        [
            f"Wrote {' and '.join(map(str, written.paths))}{without}. "
            f"Inverse dynamics takes {controller.operations['inverse_dynamics']} operations.",
            f"The loop runs at {loop.rate:g} Hz with a bandwidth of {loop.bandwidth:g} Hz. Its gain margin is "
            f"{loop.gain_margin:.1f}, and its delay margin {1e3 * loop.delay_margin:.2g} ms{raised}.",
            "",
            f"Control is {stability} {robustness.arms} arms drawn from the fit's uncertainty.",
            "Their RMS tracking error, without sensor noise:",
            table(("joint", "median", "95th percentile", "unit"), rows, "<>>"),
            "",
            "At rest under control, in the worst pose. Friction can hold a joint its dead band away from the goal.",
            _resting_table(controller),
            _OBSERVER_KEY if controller.observer else "There is no observer, since the logs had no torque.",
            *_raised_gains(controller),
        ]
    )


def _resting_table(controller: Controller) -> str:
    observer, arm = controller.observer, controller.arm
    thresholds = observer.threshold_at_rest(arm.coupling) if observer else [None] * arm.size
    holding = controller.holding["control"]
    rows = [
        (
            joint.name,
            f"{figure(stiffness)} {joint.torque_unit}/{joint.position_unit}",
            f"{figure(1e3 * deadband)} m{joint.position_unit}",
            "-" if threshold is None else f"{figure(threshold)} {joint.torque_unit}",
        )
        for joint, stiffness, deadband, threshold in zip(
            controller.arm.joints, holding.stiffness, holding.deadband, thresholds, strict=True
        )
    ]
    return table(("joint", "stiffness", "dead band", "contact threshold"), rows, "<>>>")


def _raised_gains(controller: Controller) -> list[str]:
    if controller.deadband is None:
        return []
    names = [name for name, kp in zip(controller.arm.joint_names, controller.added["control"].kp, strict=True) if kp]
    if not names:
        return ["--deadband raised no gain of control."]
    frequency = controller.holding["control"].frequency
    return [
        f"--deadband raised the gains of {listed(names)}.",
        f"The quickest mode is now at {frequency:.0f} Hz. Speed filters and resonances must be well above that.",
    ]


def _data(written: WrittenController) -> dict[str, object]:
    controller, loop = written.controller, written.controller.loop
    holding, observer = controller.holding["control"], controller.observer
    return {
        "output": "torque",
        "files": [str(path) for path in written.paths],
        "joints": controller.arm.joint_names,
        **asdict(loop),
        "gain_margin": loop.gain_margin,
        "delay_margin": loop.delay_margin,
        "gravity": controller.gravity,
        "friction": controller.friction,
        "max_torque_rate": controller.max_torque_rate,
        "stiffness": holding.stiffness,
        "deadband": holding.deadband,
        "contact_threshold": observer.threshold_at_rest(controller.arm.coupling) if observer else None,
        "kp": controller.kp,
        "kd": controller.kd,
        "limits": controller.limits,
        "operations": controller.operations,
        **asdict(written.robustness),
    }


def _next(written: WrittenController) -> str:
    from sysid.control.c import prefix_of

    path, rate = written.paths[0], written.controller.loop.rate
    if written.controller.model.with_state:
        owner = "DriveState." if path.suffix == ".py" else f"{prefix_of(path)}_state_"
        call = f"{owner}advance and {owner}control"
    else:
        call = "control" if path.suffix == ".py" else f"{prefix_of(path)}_control"
    if written.controller.max_torque_rate is not None:
        call += ", then limit_rate," if path.suffix == ".py" else f", then {prefix_of(path)}_limit_rate,"
    return f"call {call} from {path.name} at {rate:g} Hz, first on a slow motion and with the stop button in reach."
