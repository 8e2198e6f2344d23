"""Identify six real rigs through the command line, and score each fit on data that it has not seen.

python scripts/rigs.py DATA [RIG ...]

DATA has a folder for each rig, as in docs/results.md. Other scripts may import `RIGS` and `Bench`.
"""

import argparse
import contextlib
import io
import shutil
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.signal import butter, sosfiltfilt

import sysid
from sysid.arrays import Array
from sysid.cli.main import main as command_line
from sysid.dynamics.torque import inverse_dynamics
from sysid.robot.robot import Robot
from sysid.tables import table
from sysid.validation.score import TorqueModel, pooled_errors, score

MODELS = Path(__file__).with_suffix("")


class Part(NamedTuple):
    """Some samples of a log that is spread over the text files of its rig's folder."""

    start: int
    stop: int


class Rig(NamedTuple):
    title: str
    model: str  # a file in scripts/rigs, or a URDF in the rig's folder, or a built-in name
    train: tuple[str | Part, ...]  # a name is that of a file in the rig's folder, and "." is the folder
    test: tuple[str | Part, ...]
    band: float  # Hz, in which every model is scored
    files: tuple[tuple[str, int, int], ...] = ()  # for a Part: each file, its header lines, and its lines a sample


def _measured(*numbers: int) -> tuple[str, ...]:
    return tuple(f"measured/trajectory_{number:02}.csv" for number in numbers)


_PANDA = tuple((f"exciting_traj_{name}.txt", 0, n) for name, n in (("time", 1), ("positions", 7), ("torques", 7)))
_TX40 = (("pos_read_data.csv", 1, 1), ("curr_data.csv", 1, 1))
_TIAGO = (("tiago_position.csv", 1, 1), ("tiago_effort.csv", 1, 1))
RIGS = {
    "pendulum": Rig("Pendulum", "pendulum", ("ddp.csv",), ("direct_collocation.csv",), 4.0),
    "double-pendulum": Rig("Double pendulum", "double_pendulum.urdf", _measured(1, 2, 3), _measured(4, 5, 11), 4.0),
    "tx40": Rig("Stäubli TX40", "tx40.toml", (Part(0, 25_000),), (Part(25_000, 45_000),), 10.0, _TX40),
    "panda": Rig("Franka Panda", "panda.toml", (Part(0, 14_000),), (Part(14_000, 20_544),), 3.0, _PANDA),
    "lwr4": Rig("KUKA LWR4+", "kuka_lwr4.urdf", ("measurements_1.npz",), ("measurements_2.npz",), 3.0),
    "tiago": Rig("PAL TIAGo", "tiago.toml", (Part(0, 5_600),), (Part(5_600, 8_022),), 1.0, _TIAGO),
}
TRAINING = {"tx40": (Part(500, 37_500), 20.0), "panda": (Part(0, 20_544), 5.0)}  # what is fitted, and a cutoff in Hz


class Bench:
    """A rig laid out in a scratch folder as its user would have it, with the model file beside the URDF."""

    def __init__(self, name: str, data: Path, scratch: Path) -> None:
        self.rig, self.source, self.folder = RIGS[name], data / name, scratch / name
        if not self.source.is_dir():
            raise sysid.SysidError(f"{self.source} is missing. docs/results.md says where to get it.")
        self.folder.mkdir(parents=True, exist_ok=True)
        for file in (*self.source.glob("*.urdf"), *MODELS.glob(self.rig.model)):
            shutil.copyfile(file, self.folder / file.name)
        self.model = str(self.folder / self.rig.model) if Path(self.rig.model).suffix else self.rig.model
        self.robot = sysid.load_robot(self.model)

    def path(self, log: str | Part) -> Path:
        """A Part is written out first: the same files with fewer lines."""
        if isinstance(log, str):
            return self.source / log
        folder = self.folder / f"{log.start}-{log.stop}"
        folder.mkdir(exist_ok=True)
        for name, header, each in self.rig.files:
            lines = (self.source / name).read_bytes().splitlines(keepends=True)
            (folder / name).write_bytes(b"".join(lines[:header] + lines[header:][log.start * each : log.stop * each]))
        return folder

    def read(self, logs: Sequence[str | Part]) -> list[sysid.Log]:
        return [sysid.read_log(self.path(log), self.robot) for log in logs]

    def identify(self, logs: Sequence[str | Part]) -> sysid.Fit:
        """By `sysid identify`, with no options."""
        output, said = self.folder / "fit.json", io.StringIO()
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            status = command_line(["identify", self.model, *(str(self.path(log)) for log in logs), "-o", str(output)])
        if status:
            raise sysid.SysidError(said.getvalue())
        return sysid.load_fit(output)


def with_friction(robot: Robot, logs: list[sysid.Log], band: float) -> TorqueModel:
    """The description, plus each motor's viscous and Coulomb friction by least squares."""
    described = partial(inverse_dynamics, robot)

    def columns(qd: Array) -> Array:
        speed = (qd @ robot.coupling.T)[:, None]
        return np.concatenate([speed * robot.coupling.T, np.sign(speed) * robot.coupling.T], axis=2)

    scores = [score(robot, log, described, cutoff=band, lag=0.0) for log in logs]
    phi = np.concatenate([columns(s.speed)[s.usable] for s in scores])
    weights = np.linalg.lstsq(phi, np.concatenate([(s.measured - s.predicted)[s.usable] for s in scores]))[0]
    return lambda q, qd, qdd: described(q, qd, qdd) + columns(qd) @ weights


def held_out_errors(bench: Bench) -> list[float]:
    """Of the description, the description with friction, and our fit. Each is scored at the lag that suits it."""
    rig, robot = bench.rig, bench.robot
    fit, tests = bench.identify(rig.train), bench.read(rig.test)
    models = (
        partial(inverse_dynamics, robot),
        with_friction(robot, bench.read(rig.train), rig.band),
        partial(fit.posterior.model.torque, values=fit.posterior.mean),
    )
    return [float(pooled_errors(score(robot, x, m, cutoff=rig.band).squares for x in tests)[-1]) for m in models]


def training_error(bench: Bench, part: Part, cutoff: float) -> float:
    """Against the low-passed torque of every fitted sample, with no time shift, and none of our signal processing."""
    fit, (log,) = bench.identify([part]), bench.read(["."])
    t = np.linspace(log.t[0], log.t[-1], len(log.t))
    rate, fitted = 1 / (t[1] - t[0]), slice(*part)
    low_pass = butter(4, cutoff, fs=rate, output="sos")
    even = (np.column_stack([np.interp(t, log.t, column) for column in x.T]) for x in (log.q, log.torque))
    q, tau = (sosfiltfilt(low_pass, x, axis=0, padlen=round(2 * rate / cutoff)) for x in even)
    qd = np.gradient(q, t, axis=0)
    error = tau - fit.predict(q, qd, np.gradient(qd, t, axis=0), t=t).mean
    return float(np.linalg.norm(error[fitted]) / np.linalg.norm(tau[fitted]))


def row(name: str, data: Path, scratch: Path) -> list[str]:
    bench = Bench(name, data, scratch)
    training = f"{training_error(bench, *TRAINING[name]):.2%}" if name in TRAINING else ""
    return [bench.rig.title, f"{bench.rig.band:g} Hz", *(f"{error:.1%}" for error in held_out_errors(bench)), training]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("rigs", nargs="*", metavar="RIG", help=f"some of {', '.join(RIGS)} (default: all)")
    arguments = parser.parse_args()
    if strangers := set(arguments.rigs) - set(RIGS):
        parser.error(f"unknown rig {min(strangers)!r}; choose from {', '.join(RIGS)}")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            rows = [row(name, arguments.data, Path(scratch)) for name in arguments.rigs or RIGS]
        except sysid.SysidError as error:
            parser.exit(2, f"{error}\n")
    print(table(("rig", "band", "description", "with friction", "our fit", "on training data"), rows, "<>>>>>"))


if __name__ == "__main__":
    main()
