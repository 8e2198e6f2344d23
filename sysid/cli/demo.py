"""sysid demo: simulate, identify and control a two-link arm."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sysid.backups import back_up
from sysid.cli.terminal import command, show
from sysid.files import check_output, read_bytes, undone_on_failure

EXAMPLE = "sysid demo -o demo"

_LARGEST_REPORT = 2**27  # bytes


def describe(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", default="demo", metavar="DIR", help="the folder for its files (default: demo)"
    )


def run(arguments: Namespace) -> int:
    from sysid.report.demo import PICTURES, REPORT, demo_data, demo_text, write_pictures
    from sysid.validation.demo import FILES, demonstrate

    folder = Path(arguments.output)
    paths = [folder / name for name in (*FILES, *PICTURES, REPORT)]
    _make_room(paths, folder / REPORT)
    with undone_on_failure(*paths, folder, *folder.parents):
        demo = demonstrate(folder)
        files = [*demo.files, *write_pictures(demo, folder, [command(*arguments.words)])]
    text = f"{demo_text(demo)}\n\nWrote to {folder}: {' '.join(path.name for path in files)}"
    then = f"open {files[-1]}, then try your own log: sysid identify ROBOT LOG -o fit.json"
    show(text, demo_data(demo) | {"files": list(map(str, files))}, as_json=arguments.json, then=then)
    return 0


def _make_room(paths: list[Path], report: Path) -> None:
    """Back up all but the files of an earlier demo, whose report names the command that wrote it."""
    page = read_bytes(report, limit=_LARGEST_REPORT, what="report") if report.is_file() else b""
    is_repeat = f"<code>{command('demo')}".encode() in page
    for path in paths:
        check_output(path)
        if not is_repeat:
            back_up(path, "was not from an earlier demo")
