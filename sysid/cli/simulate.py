"""sysid simulate: record a noisy log in PyBullet, with its truth."""

from __future__ import annotations

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sysid.cli.arguments import built_in_names, check_outputs, comma_separated, robot_help
from sysid.cli.fit_options import add_ignore_option
from sysid.cli.terminal import command, show, warn
from sysid.files import shipped
from sysid.tables import table

if TYPE_CHECKING:
    from sysid.robot.robot import Robot
    from sysid.simulation.run import Run

EXAMPLE = """sysid simulate two-link -o run.csv --seed 1
sysid simulate arm.urdf -o run.csv --motion motion.csv
sysid simulate fit.json -o run.csv"""


def describe(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shipped_only = sorted({path.stem for path in shipped("sim").glob("*.toml")}.difference(built_in_names()))
    sources = f"a scenario file, a fit, or {robot_help()}. More scenarios: {', '.join(shipped_only)}"
    add("scenario", metavar="ROBOT|SCENARIO|FIT", help=sources)
    add("-o", "--output", required=True, metavar="LOG.csv", help="the truth goes beside it, as LOG.truth.json")
    add("--motion", metavar="FILE", help="follow this motion, as from `sysid excite` (default: a random one)")
    add("--seed", type=int, metavar="N", help="of the motion and the noise; the true arm stays the same")
    add("--joints", nargs="+", metavar="NAME", help="move these; the others are locked at zero")
    add("--servos", action="store_true", help="give an arm typical position servos, and log commands but no torque")
    add_ignore_option(parser)


def run(arguments: argparse.Namespace) -> int:
    from sysid.simulation.as_logged import recording_paths
    from sysid.simulation.run import input_files, simulate
    from sysid.simulation.scenario import load_scenario

    scenario = load_scenario(arguments.scenario, joints=arguments.joints and comma_separated(arguments.joints))
    robot = scenario.description
    inputs = input_files(scenario, arguments.motion)
    check_outputs(inputs, log=arguments.output)
    log, truth = recording_paths(arguments.output, inputs)  # before the work
    ignore = comma_separated(arguments.ignore)
    result = simulate(scenario, motion=arguments.motion, seed=arguments.seed, servos=arguments.servos, ignore=ignore)
    result.save(log)

    for notice in (*robot.notices, *result.notices):
        warn(notice)
    if robot.transmission:
        warn("The log is in the logger's units, before the model file's gears, signs and zeros are applied.")
    data = {"log": str(log), "truth": str(truth), **_figures(result), "notices": result.notices}
    show(_text(result, data), data, as_json=arguments.json, then=_next(robot, log))
    return 0


def _figures(result: Run) -> dict[str, Any]:
    states, truth = result.states, result.truth
    joints = {
        name: {
            "lowest": states.q[:, j].min(),
            "highest": states.q[:, j].max(),
            "top_speed": abs(states.qd[:, j]).max(),
            "top_effort": abs(result.torque[:, j]).max(),
            "tracking_error": result.tracking_error[j],
        }
        for j, name in enumerate(truth.robot.joint_names)
    }
    duration = float(states.t[-1] - states.t[0])
    return {"samples": len(states.t), "duration": duration, "rate": truth.rate, "seed": truth.seed, "joints": joints}


def _text(result: Run, data: dict[str, Any]) -> str:
    robot = result.truth.robot
    rows = [
        [
            joint.name,
            f"{joint.position_unit}, {joint.torque_unit}",
            *(f"{round(value, 12) + 0.0:#.3g}".rstrip(".") for value in data["joints"][joint.name].values()),
        ]
        for joint in robot.joints
    ]
    driven = "" if result.log.command is None else " with position servos"
    header = ["joint", "units", "lowest", "highest", "top speed", "top effort", "RMS tracking error"]
    return (
        f"Simulated {robot.name}{driven} for {data['duration']:.4g} s at {data['rate']:g} Hz, "
        f"with seed {data['seed']}.\n\n"
        f"{table(header, rows, '<<>>>>>')}\n\n"
        f"Wrote {data['samples']} samples to {data['log']}, and the true arm to {data['truth']}."
    )


def _next(robot: Robot, log: Path) -> str:
    from sysid.simulation.as_logged import column_overrides

    source = Path(robot.source.path)
    if source.parent == shipped("models").absolute():
        source = Path(source.stem)
    elif source.is_relative_to(Path.cwd()):
        source = source.relative_to(Path.cwd())
    overrides = column_overrides(log, robot)
    options = [word for key, value in overrides.items() for word in (f"--{key.replace('_', '-')}", value)]
    if options:
        warn(f"The model file's [log] table is for another layout. Read this log with: {shlex.join(map(str, options))}")
    return command("identify", source, log, *options, "-o", "fit.json")
