"""sysid derive"""

import sys
from argparse import ArgumentParser, Namespace

from sysid.cli.arguments import comma_separated, robot_help
from sysid.cli.terminal import command, show, warn, write_result
from sysid.tables import printable

EXAMPLE = "sysid derive two-link\nsysid derive arm.urdf --joints shoulder elbow --latex"


def describe(parser: ArgumentParser) -> None:
    parser.add_argument("robot", metavar="ROBOT", help=robot_help())
    parser.add_argument(
        "--joints", nargs="+", metavar="NAME", help="these, in this order; the others are locked at zero"
    )
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--latex", action="store_true", help="print the equations as LaTeX, for amsmath")
    form.add_argument("--program", action="store_true", help="print the regressor as straight-line Python")


def run(arguments: Namespace) -> int:
    from sysid.dynamics.formulas import equations_of
    from sysid.dynamics.rigid import derive
    from sysid.report import derivation_text
    from sysid.robot.load import load_robot

    robot = load_robot(arguments.robot, joints=arguments.joints and comma_separated(arguments.joints))
    for notice in robot.notices:
        warn(notice)
    dynamics = derive(robot)
    equations = equations_of(dynamics)
    data = derivation_text.derivation_data(dynamics, equations)
    joints = ["--joints", *robot.joint_names] if arguments.joints else []
    then = command("excite", arguments.robot, *joints, "-o", "motion.csv")
    if arguments.latex:
        text = data["latex"] = derivation_text.derivation_latex(dynamics, equations)
    elif arguments.program:
        text = data["program"] = derivation_text.derivation_program(dynamics)
    else:
        text = derivation_text.derivation_text(dynamics, equations, ascii_only=not _can_print("θ̈φ"))
    if (arguments.latex or arguments.program) and not arguments.json:  # stdout must stay a valid source file
        write_result(f"{text}\n\n{'%' if arguments.latex else '#'} Next: {printable(then)}\n")
    else:
        show(text, data, as_json=arguments.json, then=then)
    return 0


def _can_print(text: str) -> bool:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "replace").decode(encoding) == text
