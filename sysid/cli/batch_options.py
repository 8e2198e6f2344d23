"""The options of `sysid identify` for many logs."""

from argparse import ArgumentParser, ArgumentTypeError


def add_batch_options(parser: ArgumentParser) -> None:
    """Adds `jobs`, `scheduler`, `skip_bad` and `each` to the arguments."""
    group = parser.add_argument_group("many logs")
    place = group.add_mutually_exclusive_group()
    place.add_argument(
        "--jobs", type=_count, metavar="N", help="processes to work in (default: one a core, where that saves time)"
    )
    place.add_argument("--scheduler", metavar="ADDRESS", help="work on a Dask cluster, as in tcp://127.0.0.1:8786")
    group.add_argument("--skip-bad", action="store_true", help="go on without the logs that cannot be used")
    group.add_argument("--each", action="store_true", help="fit each log apart, and compare their parameters")


def _count(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) >= 1):
        raise ArgumentTypeError(f"give a whole number of at least 1, and not {text!r}")
    return int(text)
