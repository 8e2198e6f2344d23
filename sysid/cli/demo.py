"""sysid demo: simulate, identify and control a two-link arm."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sysid.cli.terminal import command, show

EXAMPLE = "sysid demo -o demo"


def describe(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="demo", metavar="DIR", help="the folder for its files (default: demo)"
    )


def run(arguments: Namespace) -> int:
    from sysid.report.demo import demo_data, demo_text, write_pictures
    from sysid.validation.demo import demonstrate

    folder = Path(arguments.output)
    demo = demonstrate(folder)
    files = [*demo.files, *write_pictures(demo, folder, [command(*arguments.words)])]
    text = f"{demo_text(demo)}\n\nWrote to {folder}: {' '.join(path.name for path in files)}"
    then = f"open {files[-1]}, then try your own log: sysid identify ROBOT LOG -o fit.json"
    show(text, demo_data(demo) | {"files": list(map(str, files))}, as_json=arguments.json, then=then)
    return 0
