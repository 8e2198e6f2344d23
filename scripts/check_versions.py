"""Run the tests with the lowest versions of the dependencies that pyproject.toml allows, or with the newest.

python scripts/check_versions.py FOLDER
python scripts/check_versions.py FOLDER --newest --python python3.14

FOLDER, outside the checkout, gets the environment, and a second run reuses it. Arguments after `--` go to pytest.
This needs uv (`pip install uv`). PyBullet compiles for some minutes on a Python for which it has no wheel.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def floors() -> dict[str, str]:
    """The lowest version of each package that a user installs, extras included. Test tools are left free."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for extra, lines in project["optional-dependencies"].items() if extra != "dev" for line in lines]
    found = {}
    for line in project["dependencies"] + extras:
        if match := re.fullmatch(r"([\w.-]+)(?:\[.*\])?\s*>=\s*([\w.]+)(?:,.*)?", line):
            found[match[1]] = match[2]
        elif not line.startswith(project["name"]):
            sys.exit(f"pyproject.toml: {line!r} has no lowest version. Write it as name>=version.")
    return found


def run(*command: str | Path, folder: str | Path = ROOT) -> None:
    if status := subprocess.run(command, cwd=folder).returncode:
        sys.exit(f"Failed with status {status}: {' '.join(map(str, command))}")


def install(uv: str, folder: Path, python: str, newest: bool) -> Path:
    """Returns the environment's Python."""
    inside = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not inside.exists():
        run(uv, "venv", "--quiet", "--python", python, folder)
    versions = ["--upgrade"] if newest else [f"{name}=={version}" for name, version in floors().items()]
    run(uv, "pip", "install", "--quiet", "--python", inside, "--editable", f"{ROOT}[dev]", *versions)
    listing = "import sys, importlib.metadata as m; print(*(f'{n} {m.version(n)}' for n in sys.argv[1:]), sep=', ')"
    run(inside, "--version")
    run(inside, "-c", listing, *floors())
    return inside


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--newest", action="store_true", help="the newest versions, in place of the lowest")
    parser.add_argument("--python", default=sys.executable, help="for a new environment (default: this one)")
    parser.add_argument("--quick", action="store_true", help="only simulate and identify the two-link arm")
    parser.add_argument("pytest", nargs="*", help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    folder = arguments.folder.resolve()
    if folder.is_relative_to(ROOT):
        parser.error(f"{folder} is inside the checkout; choose a folder outside it")
    if not (uv := shutil.which("uv")):
        parser.error("uv is not on the PATH; install it with: pip install uv")
    python = install(uv, folder, arguments.python, arguments.newest)
    os.environ["PATH"] = f"{python.parent}{os.pathsep}{os.environ['PATH']}"  # for the tests that run `sysid`
    os.environ["SYSID_CACHE"] = str(folder / "derivations")  # so that this SymPy is the one that derives
    if not arguments.quick:
        run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments.pytest)
        return
    with tempfile.TemporaryDirectory() as scratch:
        run(python, "-m", "sysid", "simulate", "two-link", "-o", "run.csv", folder=scratch)
        run(python, "-m", "sysid", "identify", "two-link", "run.csv", folder=scratch)


if __name__ == "__main__":
    main()
