"""The entry point: picks a command, and turns errors into one message and an exit status.

A command is a module with `EXAMPLE`, `describe(parser)` and `run(arguments) -> exit status`. Only the chosen one is
imported, and it imports what is heavy inside `run`, so that help comes at once.
"""

import argparse
import atexit
import gc
import os
import shlex
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import takewhile

from sysid import progress
from sysid.cli.arguments import built_in_names
from sysid.cli.terminal import ProgressLine, prepare_streams, warn, write_message, write_result
from sysid.cli.termination import Terminated, stoppable
from sysid.errors import SysidError
from sysid.version import __version__

COMMANDS = {
    "demo": "simulate, identify and control a two-link arm",
    "derive": "print an arm's regressor, base parameters and equations of motion",
    "excite": "design a safe, informative motion to record",
    "simulate": "record a noisy log in PyBullet, with its truth",
    "identify": "fit an arm's dynamics to logs",
    "validate": "score a fit on other logs, or against a simulation's truth",
    "payload": "weigh a tool or load",
    "contacts": "find when something touched the arm, where and how hard",
    "controller": "write a standalone controller in Python or C",
    "export": "write a fit as URDF or MJCF",
}
_LISTS = ("--known", "--with", "--without", "--ignore", "--time", "--position", "--effort")


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(
        prog="sysid",
        description="Identify a robot arm's dynamics from logged motion.",
        epilog=f"built-in robots:\n  {', '.join(built_in_names())}\n\n"
        "example:\n  sysid identify arm.urdf run.csv -o fit.json",
        formatter_class=style,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"robot-sysid {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(
            name, help=summary, description=description, formatter_class=style, allow_abbrev=False
        )
        if name == chosen:
            module = import_module(f"sysid.cli.{name}")
            module.describe(command)
            command.add_argument("--json", action="store_true", help="print the result as JSON alone")
            command.epilog = "example:\n  " + module.EXAMPLE.replace("\n", "\n  ")
            command.set_defaults(run=module.run)
    return parser


def _parsed(words: list[str]) -> argparse.Namespace:
    parser = _parser(words[0])
    arguments, strays = parser.parse_known_args(words)
    for place, option in enumerate(words):
        items = list(takewhile(lambda word: not word.startswith("-"), words[place + 1 :]))
        if option == "--known":  # a second value would pass for a log
            items = [item for item in items if "=" in item and not os.path.exists(item)]
        if option in _LISTS and len(items) > 1 and (option == "--known" or items[-1] in strays):
            joined = shlex.quote(",".join(item.strip(",") for item in items))
            parser.error(f"{option} takes commas between its values, and no spaces: {option} {joined}")
    if strays:
        parser.error(f"unrecognized arguments: {' '.join(strays)}")
    return arguments


def main(words: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if words is None else words)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # see `parallel.single_threaded`; it also loads sooner
    atexit.register(gc.freeze)  # the last collection would take a tenth of a second, to free what exit frees
    prepare_streams()
    try:
        with stoppable():
            return _run(words)
    except SysidError as error:
        warn(f"error: {error}")
        return 2
    except MemoryError:
        warn("error: out of memory. Split a long log into several files, or use fewer --jobs.")
        return 2
    except OSError as error:  # such as a full disk under a library's temporary file
        warn(f"error: {error}")
        return 2
    except KeyboardInterrupt as stop:
        warn("Stopped.")
        return stop.status if isinstance(stop, Terminated) else 130
    finally:
        write_message("")  # what argparse or a library could not print would fail again at exit, with status 120


def _run(words: list[str]) -> int:
    try:
        arguments = _parsed(words or ["--help"])
    except SystemExit:  # argparse prints help without a flush
        write_result("")
        raise
    arguments.words = words
    line = ProgressLine()
    progress.listen(line if sys.stderr.isatty() else None)
    try:
        return int(arguments.run(arguments))
    finally:
        progress.listen(None)
        line.clear()
