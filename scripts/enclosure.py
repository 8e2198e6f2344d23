"""Show on real arms that the arms which `sysid export --randomise` writes move about the real one.

python scripts/enclosure.py DATA [RIG ...] [--plot FILE]

DATA has a folder for each rig, as in docs/results.md. Each is identified from some logs. MuJoCo then runs the
exported files on the commands or torques of the others: a servo arm through each whole log, and a torque rig for half a
second at a time. A further arm like the 39 would lie between their lowest and highest position 95% of the time.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
from mujoco import rollout
from rigs import Bench
from scipy.signal import savgol_filter

import sysid
from sysid.arrays import Array
from sysid.dynamics.schedule import Inputs
from sysid.robot.formats.mjcf.compiler import compile_model
from sysid.robot.formats.mjcf.document import Document
from sysid.tables import table

ARMS = 39
SLACK = 1e-3  # rad: about an encoder's count. Arms that are all stuck have an envelope of no width.
WINDOW = 0.5  # s: for which a torque rig runs open loop, from a measured state
SMOOTHING = 0.05  # s: of the cubic from which that state is taken
GO2_SPLIT = 18.0  # s: the sweep's last, quickest part is held out
SO101 = (
    ("fast_transitions", "random_waypoints", "boundary_exploration", "prbs_excitation"),
    ("hover_positions", "figure_eight", "wave_motion", "hold_under_gravity", "diagonal_sweep"),
)


class Trial(NamedTuple):
    inputs: Inputs
    q: Array  # (samples, joints), as measured
    start: Array  # (2·joints,)


def so101(data: Path, _scratch: Path) -> tuple[sysid.Fit, list[Trial]]:
    robot = sysid.load_robot(data / "so101/so101_new_calib.xml")
    training, held_out = ([sysid.read_log(data / "so101" / name, robot) for name in names] for names in SO101)
    return sysid.identify(robot, training), [commanded(log) for log in held_out]


def go2(data: Path, _scratch: Path) -> tuple[sysid.Fit, list[Trial]]:
    with np.load(data / "go2/traj_0.npz") as arrays:
        t, q, command = (arrays[name].astype(float) for name in ("time", "dof_pos", "des_dof_pos"))
    early, late = (sysid.Log(t[rows], q[rows], command=command[rows]) for rows in (t < GO2_SPLIT, t >= GO2_SPLIT))
    return sysid.identify(sysid.load_robot(data / "go2/go2.xml"), early, known={"kp": 20}), [commanded(late)]


def torque_rig(name: str) -> Callable[[Path, Path], tuple[sysid.Fit, list[Trial]]]:
    def fitted(data: Path, scratch: Path) -> tuple[sysid.Fit, list[Trial]]:
        bench = Bench(name, data, scratch)
        fit = bench.identify(bench.rig.train)
        lag = float(np.mean([log.lag for log in fit.logs]))
        return fit, [trial for log in bench.read(bench.rig.test) for trial in windows(log, lag)]

    return fitted


RIGS = {"so101": so101, "go2": go2, **{name: torque_rig(name) for name in ("double-pendulum", "tx40")}}


def commanded(log: sysid.Log) -> Trial:
    assert log.command is not None
    inputs = Inputs(log.t - log.t[0], log.command, [True] * log.q.shape[1])
    return Trial(inputs, log.q, np.concatenate([log.q[0], np.gradient(log.q, log.t, axis=0)[0]]))


def windows(log: sysid.Log, lag: float) -> list[Trial]:
    t, step = np.linspace(log.t[0], log.t[-1], len(log.t), retstep=True)
    q = np.column_stack([np.interp(t, log.t, column) for column in log.q.T])
    tau = np.column_stack([np.interp(t + lag, log.t, column) for column in log.torque.T])
    length = max(5, round(SMOOTHING / step) | 1)
    states = np.hstack([savgol_filter(q, length, 3, order, step, axis=0) for order in (0, 1)])
    size, trials = round(WINDOW / step), []
    for first in range(length, len(t) - size, size):
        rows = slice(first, first + size)
        trials.append(Trial(Inputs(t[rows] - t[first], tau[rows], [False] * q.shape[1]), q[rows], states[first]))
    return trials


def simulated(path: Path, trials: list[Trial]) -> Array:
    """(samples, joints), of all the trials. Our reader holds a free base, and needs no meshes."""
    source = sysid.load_robot(path).source
    model = compile_model(Document(source, str(path))).model
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    if not trials[0].inputs.held[0]:  # these logs go beyond their descriptions' limits
        model.jnt_limited[:] = model.actuator_ctrllimited[:] = 0
    step, kind, runs = model.opt.timestep, mujoco.mjtState.mjSTATE_FULLPHYSICS, []
    for inputs, _, start in trials:
        data, state = mujoco.MjData(model), np.empty(mujoco.mj_stateSize(model, kind))
        data.qpos[:], data.qvel[:] = np.split(start, 2)
        for own in np.flatnonzero(model.actuator_history[:, 0]):
            history = np.full(model.actuator_history[own, 0], inputs.values[0, own])
            mujoco.mj_initCtrlHistory(model, data, own, None, history)
        mujoco.mj_getState(model, data, state, kind)
        ends = step * np.arange(int(inputs.t[-1] / step) + 2)
        states = rollout.rollout(model, data, state, inputs.means(ends[1:] - step / 2, step).T)[0][0]
        q = np.vstack([start[: model.nq], states[:, 1 : 1 + model.nq]])
        runs.append(np.column_stack([np.interp(inputs.t, ends, column) for column in q.T]))
    return np.concatenate(runs)


def envelope(fit: sysid.Fit, trials: list[Trial], folder: Path) -> Array:
    """The lowest and the highest position of the sampled arms, (2, samples, joints)."""
    paths = sysid.write_model(fit, folder / "arm.xml", samples=ARMS, randomise=True).paths
    runs = np.array([simulated(path, trials) for path in paths])
    return np.array([runs.min(axis=0), runs.max(axis=0)])


def study(name: str, data: Path, scratch: Path) -> tuple[list[str], Array]:
    """A row of the table, and the measured position and the envelope, less the identified arm's position."""
    fit, trials = RIGS[name](data, scratch)
    real = np.concatenate([trial.q for trial in trials])
    identified = simulated(sysid.write_model(fit, scratch / f"{name}.xml").paths[0], trials)
    error = np.abs(identified - real)
    low, high = envelope(fit, trials, scratch / name / "arms")
    inside = ((low - SLACK <= real) & (real <= high + SLACK)).mean(axis=0)
    sizes = (np.mean(high - low) / 2, np.quantile(error, 0.95, axis=0).mean(), error.mean())
    row = [name, f"{inside.mean():.0%}", f"{inside.min():.0%}", *(f"{1e3 * size:.1f}" for size in sizes)]
    return row, np.array([real, low, high]) - identified


def plot(path: Path, found: dict[str, Array]) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(14, 2.5 * len(found)), layout="constrained")
    for axes, (name, offsets) in zip(figure.subplots(len(found), 2, squeeze=False), found.items(), strict=True):
        for joint, own in enumerate(axes):
            real, low, high = 1e3 * offsets[:, :, joint]
            own.fill_between(range(len(real)), low, high, color="lightsteelblue", label="randomised arms")
            own.plot(real, color="black", linewidth=0.6, label="real arm")
            own.set(title=f"{name}, joint {joint + 1}", xlabel="held-out sample", ylabel="mrad from the export")
    figure.axes[0].legend()
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("rigs", nargs="*", metavar="RIG", help=f"some of {', '.join(RIGS)} (default: all)")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the first two joints of each")
    arguments = parser.parse_args()
    if strangers := set(arguments.rigs) - set(RIGS):
        parser.error(f"unknown rig {min(strangers)!r}; choose from {', '.join(RIGS)}")
    with tempfile.TemporaryDirectory() as scratch:
        found = {name: study(name, arguments.data, Path(scratch)) for name in arguments.rigs or RIGS}
    header = ("rig", "enclosed", "worst joint", "half width", "95% of the errors", "mean error")
    print(table(header, [row for row, _ in found.values()], "<>>>>>"))
    print("Sizes are in mrad, as means over the joints. The errors are those of the identified arm's export.")
    if arguments.plot:
        plot(arguments.plot, {name: offsets for name, (_, offsets) in found.items()})


if __name__ == "__main__":
    main()
