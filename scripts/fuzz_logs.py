"""Damage logs of every format at random. Each must give a Log or a SysidError, never a crash, a warning or a hang.

    python scripts/fuzz_logs.py [--seconds 60] [--seed 0] [--only csv]

The samples are the tests' own, so run it in a clone with the dev extra. Inputs that fail are kept, and named.
"""

import argparse
import faulthandler
import random
import shutil
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import log_samples as samples

import sysid
from sysid.logs.read import logged_joints
from sysid.robot.robot import Robot

PATIENCE = 90  # s for one input, after which the run stops with a traceback
PIECES = [
    *(bytes([byte]) for byte in b'\n\r\t ,;|."#%-e0[]()*:/\0\xff'),
    *(word.encode() for word in ["nan", "inf", "1e999", "9" * 30, "9" * 5000, "²", "٣", "time", "q1", "tau", "name0"]),
    *(word.encode() for word in ["[deg]", "(ms)", "_des", "12:30:01", "0001-01-01T00:00+23:00", "," * 300, "\ufeff"]),
]
MAPS = [
    *[{}] * 6,
    {"rate": 100},
    {"time": 1, "position": "2-4", "effort": "5-7"},
    {"time": [1, 2], "position": "q*", "effort": "*"},
    {"position": ["q", 3], "angle_unit": "deg", "time_unit": "ms"},
    {"lines_per_sample": 3, "rate": 10},
]


def originals(folder: Path) -> list[Path]:
    run, plain = samples.recording(samples=12), samples.plain(samples.recording(samples=12))
    texts = {
        "plain": plain,
        "german": "Title\n\n" + plain.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
        "spaces": "# " + plain.replace(",", "  ").replace("time", "time (ms)"),
        "bare": plain.partition("\n")[2],
        "rostopic": samples.rostopic(run),
        "ros2": samples.ros2_echo(run),
    }
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    (folder / "lines.jsonl").write_text(samples.json_lines(samples.documents(run)), encoding="utf-8")
    (folder / "echo.yml").write_text(samples.yaml_echo(samples.documents(run)), encoding="utf-8")
    for suffix, writers in (*samples.WRITERS.items(), *samples.SERVO_WRITERS.items(), ("csv", [samples.list_cells])):
        for write in writers:
            write(folder / f"{write.__name__}.{suffix}", run)
    samples.write_bag(folder / "ros1.bag", run)
    for storage in ("SQLITE3", "MCAP"):
        samples.write_bag(folder / storage, run, storage=storage)
    return sorted(path for path in folder.rglob("*.*") if path.suffix != ".yaml")


def damaged(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([1, 1, 2, 4, 12])):
        start = chance.randrange(1 + min(len(data), chance.choice([60, 400, len(data)])))
        end = start + chance.choice([0, 1, 3, 20, 200])
        piece = chance.choice([b"", chance.choice(PIECES), chance.choice(PIECES), data[start:end] * 2])
        if chance.random() < 0.3:  # of the same length, which gets further into a binary file
            piece = chance.randbytes(chance.choice([1, 1, 4]))
            end = start + len(piece)
        data = data[:start] + piece + (data[end:] if chance.random() < 0.97 else b"")
    return data


def outcome(path: Path, robot: Robot, columns: dict[str, object]) -> str:
    faulthandler.dump_traceback_later(PATIENCE, exit=True)
    try:
        logged_joints(path, robot, columns=columns)
        sysid.read_log(path, robot, columns=columns)
    except sysid.SysidError:
        return "refused"
    except Exception:
        traceback.print_exc(limit=-3)
        return "FAILED"
    finally:
        faulthandler.cancel_dump_traceback_later()
    return "read"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", metavar="SUFFIX", help="fuzz only the files with these endings")
    arguments = parser.parse_args()
    folder, chance = Path(tempfile.mkdtemp(prefix="fuzz-logs-")), random.Random(arguments.seed)
    (folder / "originals").mkdir()
    robot = samples.chain(folder)
    files = [path for path in originals(folder / "originals") if path.suffix[1:] in (arguments.only or path.suffix)]
    print(f"If the process dies, its last input is the newest file in {folder}", flush=True)
    faulthandler.enable()
    warnings.simplefilter("error", RuntimeWarning)
    counts: Counter[str] = Counter()
    end = time.monotonic() + arguments.seconds
    while time.monotonic() < end:
        original, columns = chance.choice(files), chance.choice(MAPS)
        path = folder / f"{counts.total()}-{original.name}"
        path.write_bytes(damaged(original.read_bytes(), chance))
        result = outcome(path, robot, columns)
        counts[result] += 1
        if result == "FAILED":
            print(f"{path} with {columns}", flush=True)
        else:
            path.unlink()
    print(f"{counts.total()} inputs: {counts['read']} read, {counts['refused']} refused, {counts['FAILED']} failed")
    if not counts["FAILED"]:
        shutil.rmtree(folder)
    return int(counts["FAILED"] > 0)


if __name__ == "__main__":
    sys.exit(main())
