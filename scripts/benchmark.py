"""Time `sysid identify` and its kernels, beside the plain script in textbook.py. Run it on a quiet machine.

python scripts/benchmark.py [--long] [--minutes M] [--repeats N]

A command's time is the wall time of a whole new process, the least of the repeats, with the log in the system's file
cache. Its memory is the peak resident size of its largest process. The logs go in a temporary folder; with --long
they take over a gigabyte. It runs on Linux and macOS.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import timeit
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pinocchio
import pyarrow
import pyarrow.csv
import pybullet_data

import sysid
from sysid.arrays import Array
from sysid.parallel import cores
from sysid.robot.formats.urdf.writer import plain_urdf
from sysid.robot.robot import Robot

RATE = 1000  # Hz
PERIOD = 20  # s, of the motion
SYSID = (sys.executable, "-m", "sysid")
TEXTBOOK = (sys.executable, Path(__file__).with_name("textbook.py"))
READ = (sys.executable, "-c", "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1])")
DERIVE = """
import sys, time
from sysid import derive, load_robot
robot, start = load_robot(sys.argv[1]), time.perf_counter()
derive(robot)
print(time.perf_counter() - start)
"""
# A child's peak memory starts from its parent's, so a small process stands between this one and the command.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
Row = tuple[str, str, str, str]


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def row(self, what: str, remark: str = "") -> Row:
        return what, f"{self.seconds:.2f} s", f"{self.megabytes:.0f} MB", remark


def output_of(*command: str | Path, **environment: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(f"A timed command failed with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def cost_of(*command: str | Path, repeats: int) -> Cost:
    runs = np.array([output_of(sys.executable, "-c", STOPWATCH, *command).split() for _ in range(repeats)], float)
    return Cost(runs[:, 0].min(), runs[:, 1].max() * (1 if sys.platform == "darwin" else 1024) / 1e6)


def two_armed(arm: Robot) -> Robot:
    """Two of the arm on one base, leaning apart."""
    joints, bodies = [], []
    for side, sign in (("left_", 1), ("right_", -1)):
        start, lean = len(bodies), pinocchio.rpy.rpyToMatrix(-0.5 * sign, 0.0, 0.0)
        joints += [replace(joint, name=side + joint.name) for joint in arm.joints]
        for body in arm.bodies:
            place = {"parent": body.parent + start}
            if body.parent < 0:
                place = {"rotation": lean @ body.rotation, "translation": np.array([0, 0.3 * sign, 0])}
            names = {"link": side + body.link, "joint": side + body.joint}
            bodies.append(replace(body, coordinate=body.coordinate + start, **names, **place))
    return replace(arm, name="two arms", joints=tuple(joints), bodies=tuple(bodies), coupling=np.eye(len(joints)))


def pinocchio_model(robot: Robot) -> pinocchio.Model:
    model = pinocchio.buildModelFromXML(plain_urdf(robot))
    model.gravity.linear = robot.gravity
    return model


def periodic_motion(size: int) -> Array:
    """One period of q, q̇ and q̈, (3, samples, joints): harmonics up to 1.15 Hz."""
    rng, t = np.random.default_rng(0), np.arange(PERIOD * RATE) / RATE
    pace = 2 * np.pi / PERIOD * np.array([1, 2, 3, 5, 8, 13, 17, 23])[:, None]
    amplitudes = 0.3 / np.maximum(pace, 0.8) * np.exp(2j * np.pi * rng.random((len(pace), size)))
    waves = np.exp(1j * t[:, None] * pace.T)
    return np.array([(waves @ (amplitudes * (1j * pace) ** order)).real for order in range(3)])


def write_log(path: Path, robot: Robot, seconds: float) -> Path:
    """Pinocchio's torque with friction, period after period, with fresh noise and six decimals."""
    model, motion, rng = pinocchio_model(robot), periodic_motion(robot.size), np.random.default_rng(1)
    data, (q, qd, _) = model.createData(), motion
    tau = np.array([pinocchio.rnea(model, data, *state).copy() for state in zip(*motion, strict=True)])
    size = np.maximum(tau.std(axis=0), 0.02 * tau.std(axis=0).max())
    tau += size * (0.1 * qd + 0.1 * np.sign(qd))
    names = ["time", *(f"{name}_{signal}" for signal in ("position", "effort") for name in robot.joint_names)]
    count = round(seconds * RATE)
    with pyarrow.csv.CSVWriter(path, pyarrow.schema([(name, pyarrow.float64()) for name in names])) as writer:
        for start in range(0, count, len(q)):
            t = (start + np.arange(len(q))) / RATE
            rows = np.column_stack([t, rng.normal(q, 2e-5), rng.normal(tau, 0.02 * size)])[: count - start]
            writer.write(pyarrow.table(list(rows.round(6).T), names=names))
    return path


def whole_commands(folder: Path, arm: Robot, minutes: float, long: bool, repeats: int) -> Iterator[Row]:
    timed = partial(cost_of, repeats=repeats)

    def identify(description: str | Path, seconds: float) -> Cost:
        robot = sysid.load_robot(description)
        sysid.derive(robot)  # into the cache
        log = write_log(folder / "log.csv", robot, seconds)
        return timed(*SYSID, "identify", description, log, "-o", folder / f"{robot.size}.json")

    urdf, log, ours = folder / "7.urdf", folder / "log.csv", identify(folder / "7.urdf", 60 * minutes)
    size = f"{minutes:g} minutes at {RATE} Hz, {log.stat().st_size / 1e6:.0f} MB of CSV"
    yield ours.row(f"`sysid identify`, {arm.size} joints", size)
    for what, command in (
        ("The plain script", (*TEXTBOOK, urdf, log)),
        ("The plain script, on every tenth sample", (*TEXTBOOK, urdf, log, "10")),
        ("Only reading the file, with pyarrow", (*READ, log)),
    ):
        cost = timed(*command)
        yield cost.row(what, f"{cost.seconds / ours.seconds:.2f} times our time")
    others = [("2 joints", "two-link", 1), ("two arms of 7 joints", folder / "14.urdf", 1)]
    for what, description, length in others + [("7 joints, ten times the log", urdf, 10)] * long:
        cost = identify(description, 60 * minutes * length)
        yield cost.row(f"`sysid identify`, {what}", f"{cost.seconds / ours.seconds:.2f} times the first row")
    yield identify("two-link", 20).row("`sysid identify`, 2 joints, 20 seconds")
    yield timed(*SYSID, "--help").row("`sysid --help`")


def kernels(fit: sysid.Fit, count: int, repeats: int) -> Iterator[Row]:
    def seconds(function: object) -> float:
        return min(timeit.repeat(function, number=1, repeat=repeats))

    def by_pinocchio() -> None:
        for k, state in enumerate(zip(*motion, strict=True)):
            out[k] = pinocchio.computeJointTorqueRegressor(model, data, *state)

    size, model, dynamics = fit.robot.size, pinocchio_model(fit.robot), sysid.derive(fit.robot)
    data, motion = model.createData(), periodic_motion(size)
    out = np.zeros((motion.shape[1], size, 10 * size))
    ours, theirs = (1e6 * seconds(call) / len(out) for call in (partial(dynamics.regressor, *motion), by_pinocchio))
    yield f"The regressor, {size} joints", f"{ours:.2f} µs", "", "for each state"
    yield "Pinocchio's, called from Python", f"{theirs:.2f} µs", "", f"{theirs / ours:.1f} times our time"

    predict = partial(fit.predict, *np.random.default_rng(0).uniform(-2, 2, (3, count, size)))
    tracemalloc.start()
    torque, peak = predict(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    remark = f"{peak / (torque.mean.nbytes + torque.std.nbytes):.2f} times the memory of its result"
    yield Cost(seconds(predict), peak / 1e6).row(f"`fit.predict`, {count:,} states", remark)


def derivations(folder: Path, repeats: int) -> Iterator[Row]:
    for size in (7, 14):
        caches = [str(folder / f"cache-{size}-{k}") for k in range(repeats)]
        for what, remark in (("afresh", "with the import of SymPy"), ("from the cache", "")):
            times = [output_of(sys.executable, "-c", DERIVE, folder / f"{size}.urdf", SYSID_CACHE=c) for c in caches]
            yield f"Deriving {size} joints {what}", f"{min(map(float, times)):.2f} s", "", remark


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    name = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    versions = f"Python {platform.python_version()}, NumPy {np.__version__}, Pinocchio {pinocchio.__version__}"
    return f"{name}, {cores()} cores, {memory:.0f} GiB, {platform.system()}; {versions}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--minutes", type=float, default=10.0, metavar="M", help="the log's length (default: 10)")
    add("--states", type=int, default=1_000_000, metavar="N", help="to predict at (default: a million)")
    add("--repeats", type=int, default=3, metavar="N", help="of each measurement (default: 3)")
    add("--long", action="store_true", help="also identify a log ten times as long")
    arguments = parser.parse_args()
    if not min(arguments.minutes, arguments.states, arguments.repeats) > 0:
        parser.error("the minutes, states and repeats must be positive")

    def show(rows: Iterator[Row]) -> None:
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        folder, arm = Path(scratch), sysid.load_robot(Path(pybullet_data.getDataPath(), "kuka_iiwa", "model.urdf"))
        os.environ["SYSID_CACHE"] = str(folder / "cache")
        for robot in (arm, two_armed(arm)):
            (folder / f"{robot.size}.urdf").write_text(plain_urdf(robot), encoding="utf-8")
        print(f"{hardware()}\n\n| what | time | peak memory | |\n| --- | ---: | ---: | --- |")
        show(whole_commands(folder, arm, arguments.minutes, arguments.long, arguments.repeats))
        show(kernels(sysid.load_fit(folder / "7.json"), arguments.states, arguments.repeats))
        show(derivations(folder, arguments.repeats))


if __name__ == "__main__":
    main()
