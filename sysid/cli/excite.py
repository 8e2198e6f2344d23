"""sysid excite"""

from __future__ import annotations

from argparse import Action, ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sysid.cli.arguments import check_outputs, comma_separated, read_fit, robot_help
from sysid.cli.terminal import command, show, warn
from sysid.errors import SysidError
from sysid.files import replacing

if TYPE_CHECKING:
    from sysid.excitation.designed_motion import Design

EXAMPLE = """sysid excite two-link -o motion.csv
sysid excite arm.urdf -o motion.yaml --rate 100 --max-speed 1.5 --floor 0 --plot motion.png
sysid excite so101.xml -o commands.csv --servos --max-speed 3 --floor 0
sysid excite arm.urdf -o more.csv --prior fit.json --lower elbow=-1.2 --box 0.4 -1 0 0.5 1 2"""

PER_JOINT = {
    "lower": "the lowest position, in rad or m",
    "upper": "the highest position",
    "max_speed": "in rad/s or m/s",
    "max_acceleration": "in rad/s² or m/s² (default: the description's, or a gentle one, which is shown)",
    "max_jerk": "in rad/s³ or m/s³ (default: the description's, or the acceleration limit in 0.2 s)",
    "max_torque": "in N·m or N",
    "start": "the pose to start and end at (default: zero or mid-travel, or a clear pose near it); "
    "JOINT=VALUE also places a joint that is held",
    "noise": "of one torque sample, in N·m or N (default: the prior's, or else the same on all joints)",
}
PLAIN = ("duration", "rate", "seed", "margin", "floor", "boxes", "parameters", "payload", "link", "iterations", "slow")
_OF_TORQUE = ("parameters", "payload", "link", "noise")


def describe(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("robot", metavar="ROBOT", help=robot_help())
    add("-o", "--output", required=True, metavar="FILE", help="motion.csv, or motion.yaml for a ROS JointTrajectory")
    add("--joints", nargs="+", metavar="NAME", help="move these, and hold the others (default: all but a gripper's)")
    add("--servos", action="store_true", help="design commands for position servos (default: if --prior has servos)")
    add("--duration", type=float, metavar="S", help="of the motion (default: 20, or 60 for servos)")
    add("--rate", type=float, metavar="HZ", help="of the controller that will play it (default: 1000, or 50)")
    add("--slow", type=float, metavar="N", help="the same motion, N times slower, for a first trial on the arm")
    add("--plot", metavar="FILE", help="draw the motion against its limits, as .png, .pdf or .svg")
    add("--animation", metavar="FILE", help="draw the moving arm, as .gif")
    add("--seed", type=int, metavar="N", help="another seed gives another motion (default: 0)")
    add("--iterations", type=int, metavar="N", help="of the optimiser (default: 600, or 150 for servos)")

    add = parser.add_argument_group("what to learn (default: the torque over the workspace)").add_argument
    add("--parameters", nargs="+", metavar="NAME", help="these parameters, as sysid identify names them")
    add("--payload", type=float, metavar="KG", help="a load that weighs at most this")
    add("--link", metavar="NAME", help="that carries the load (default: the last)")
    add("--prior", metavar="FIT", help="what this earlier fit left unknown")

    add = parser.add_argument_group("room, in metres in the base frame").add_argument
    add("--floor", type=float, metavar="Z", help="stay above this height (default: no floor)")
    corners = ("X1", "Y1", "Z1", "X2", "Y2", "Z2")
    add("--box", dest="boxes", action="append", nargs=6, type=float, metavar=corners, help="stay out; may be repeated")

    add = parser.add_argument_group("joints: one number for all, one for each, or JOINT=VALUE for some").add_argument
    for name, words in PER_JOINT.items():
        add(f"--{name.replace('_', '-')}", nargs="+", action=_PerJoint, metavar="V", help=words)
    add("--margin", type=float, metavar="SHARE", help="of every limit that is left unused (default: 0.05)")


class _PerJoint(Action):
    """Numbers become a list and JOINT=VALUE a dictionary. A repeat adds joints, and never drops a limit in silence."""

    def __call__(self, parser: ArgumentParser, namespace: Namespace, words: Any, option: str | None = None) -> None:
        earlier, pairs = getattr(namespace, self.dest), [word.rpartition("=") for word in words]
        named = {bool(sign) for _, sign, _ in pairs} | ({isinstance(earlier, dict)} if earlier else set())
        try:
            values = [(name, float(number.replace("−", "-"))) for name, _, number in pairs]
        except ValueError:
            parser.error(f"{option}: cannot read {' '.join(words)!r}. Give plain SI numbers like 1.5, spaces between.")
        if named == {False} and not earlier:
            setattr(namespace, self.dest, [number for _, number in values])
        elif named == {True} and len(dict(together := [*(earlier or {}).items(), *values])) == len(together):
            setattr(namespace, self.dest, dict(together))
        else:
            parser.error(f"{option} sets a joint twice, or mixes numbers with JOINT=VALUE. Give each joint one value.")


def run(arguments: Namespace) -> int:
    from sysid.estimation.posterior import has_servos
    from sysid.excitation.design import design_motion
    from sysid.excitation.servo_design import design_commands
    from sysid.report.design_summary import as_data, as_text
    from sysid.robot.load import load_robot

    prior = read_fit(arguments.prior) if arguments.prior else None
    joints = comma_separated(arguments.joints) if arguments.joints else None
    robot = load_robot(arguments.robot, joints=joints)
    inputs = [*robot.source.files, arguments.prior or ""]
    check_outputs(inputs, motion=arguments.output, plot=arguments.plot, animation=arguments.animation)
    options = {name: value for name in (*PER_JOINT, *PLAIN) if (value := getattr(arguments, name)) is not None}
    for notice in robot.notices:
        warn(notice)
    if arguments.servos or (prior and has_servos(prior.posterior)):
        if foreign := [f"--{name}" for name in _OF_TORQUE if name in options]:
            raise SysidError(f"{foreign[0]} is about a logged torque, and does not apply to servos. Leave it out.")
        result: Design = design_commands(robot, joints=joints, prior=prior, **options)
    else:
        result = design_motion(robot, joints=joints, prior=prior, **options)
    for notice in result.notices:
        warn(notice)
    _write(result, arguments)
    outputs = [name for name in (arguments.output, arguments.plot, arguments.animation) if name]
    text = f"Wrote {', '.join(outputs)}. {as_text(result)}"
    show(text, {"files": outputs, **as_data(result)}, as_json=arguments.json, then=_next(result, arguments))
    return 0


def _write(result: Design, arguments: Namespace) -> None:
    result.save(arguments.output)
    if arguments.plot:
        from sysid.report.motion_plots import plot_motion

        with replacing(arguments.plot) as scratch:
            plot_motion(result).savefig(scratch, format=Path(arguments.plot).suffix[1:].lower(), dpi=110)
    if arguments.animation:
        from sysid.report.animation import save_animation

        with replacing(arguments.animation) as scratch:
            save_animation(result, scratch)


def _next(result: Design, arguments: Namespace) -> str:
    from sysid.robot.load import load_robot

    path, names = Path(arguments.output), result.envelope.robot.joint_names
    care = "from the start pose, with the stop button in reach"
    if result.slow > 1:
        return f"play it {care}. If all is well, play and record the one without --slow."
    trial = command(*_without_outputs(arguments), "--slow", 4, "-o", path.with_stem(f"{path.stem}-slow"))
    advice = f"it goes close to the arm's limits, so run it slowly first, {care}:\n  {trial}"
    if path.suffix.lower() != ".csv" or any(result.held.values()):  # a simulation holds its joints at zero
        return advice
    joints = ("--joints", *names) if arguments.joints or names != load_robot(arguments.robot).joint_names else ()
    log = path.with_name(f"{path.stem}-rehearsal.csv")
    return f"{advice}\nOr rehearse it in simulation:\n  " + command(
        "simulate", arguments.robot, "--motion", path, "-o", log, *joints
    )


def _without_outputs(arguments: Namespace) -> list[str]:
    """The command's words, less those that a slow trial replaces."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-o", "--output", "--plot", "--animation", "--slow")
    return parser.parse_known_args(arguments.words)[1]
