"""Install the package as users do, from a wheel and from a git URL, and run it away from the checkout.

    python scripts/check_install.py [wheel] [git]

Both ways take what is committed. Each gets a fresh environment with the base dependencies alone, all from wheels, so
that nothing is compiled. The commands that need no PyBullet are run without it. Then the `sim` extra is added, which
compiles where PyBullet has no wheel, and `sysid demo` is run.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
WAYS = ("wheel", "git")
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")

STORED = CHECKOUT / "tests" / "stored" / "v1"
WITHOUT_PYBULLET = (
    ("identify", STORED / "model.toml", STORED / "run.csv", "-o", "fit.json", "--report", "fit.html"),
    ("export", "fit.json", "-o", "arm.urdf"),
    ("controller", "fit.json", "-o", "arm.c"),
    ("payload", "fit.json", STORED / "run.csv"),
)


def run(*words: object, folder: Path) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["SYSID_CACHE"] = str(folder / "cache")
    command = list(map(str, words))
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        sys.exit(f"{shlex.join(command)} ended with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def build_wheel(python: Path, folder: Path) -> Path:
    run("git", "clone", "--quiet", CHECKOUT, "clone", folder=folder)
    run(python, *PIP, "wheel", "--no-deps", "--wheel-dir", "dist", folder / "clone", folder=folder)
    (wheel,) = (folder / "dist").glob("*.whl")
    return wheel


def check(way: str, folder: Path) -> str:
    venv.create(folder / "env", with_pip=True)
    programs = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    python = programs / "python"
    source = build_wheel(python, folder) if way == "wheel" else f"git+{CHECKOUT.as_uri()}"
    run(python, *PIP, "install", "--only-binary", ":all:", source, folder=folder)

    home = Path(run(python, "-c", "import sysid; print(sysid.__file__)", folder=folder).strip())
    if not home.resolve().is_relative_to((folder / "env").resolve()):
        sys.exit(f"{way}: sysid was imported from {home}, and not from the new environment.")
    run(python, *PIP, "uninstall", "--yes", "pybullet", folder=folder)
    for words in WITHOUT_PYBULLET:
        run(programs / "sysid", *words, folder=folder)

    run(python, *PIP, "install", "robot-sysid[sim]", folder=folder)  # the one that is installed
    start = time.perf_counter()
    run(programs / "sysid", "demo", "-o", "out", folder=folder)
    seconds = time.perf_counter() - start
    plots = [path for path in (folder / "out").rglob("*") if path.suffix in (".png", ".svg")]
    if not plots:
        sys.exit(f"{way}: the demo saved no plots.")
    return f"{way}: the demo ran in {seconds:.0f} s and saved {len(plots)} plots."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ways", nargs="*", metavar="WAY", help="wheel or git (default: both)")
    ways = parser.parse_args().ways or WAYS
    if not set(ways) <= set(WAYS):
        parser.error("the ways are wheel and git")
    for way in ways:
        with tempfile.TemporaryDirectory() as folder:
            print(check(way, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
