"""The loop that the fuzzers of descriptions and of fits share."""

import argparse
import random
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from sysid import SysidError

Draw = Callable[[random.Random], tuple[str, str]]  # gives a file's name and its text


def outcomes_of(
    draw: Draw, use: Callable[[Path], object], count: int, seed: int, folder: Path, slow: float
) -> Counter[str]:
    """How often each outcome came. An input that crashes, or takes over `slow` seconds, is kept in `folder`."""
    rng, outcomes = random.Random(seed), Counter[str]()
    for number in range(count):
        name, text = draw(rng)
        path, start = folder / name, time.process_time()
        path.write_text(text, encoding="utf-8")
        try:
            with warnings.catch_warnings(action="error"):
                use(path)
            outcome = "loaded"
        except SysidError:
            outcome = "refused"
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            outcome = f"{type(error).__name__} in {frame.name}: {str(error)[:60]}"
        outcome = "slow" if time.process_time() - start > slow else outcome
        if outcome not in ("loaded", "refused", *outcomes):
            print(outcome, path.rename(folder / f"fault{number}-{name}"))
        outcomes[outcome] += 1
    return outcomes


def main(description: str | None, fuzz: Callable[[int, int, Path], Counter[str]], count: int) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--count", type=int, default=count)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    found = fuzz(arguments.count, arguments.seed, Path(tempfile.mkdtemp(prefix="fuzz-")))
    print(dict(found))
    sys.exit(not set(found) <= {"loaded", "refused"})
