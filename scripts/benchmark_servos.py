"""The time and the error of a servo fit of the real SO-101, beside MuJoCo's sysid toolbox, and how time grows.

python scripts/benchmark_servos.py DATA [--only ours|toolbox|length]

DATA is the folder of real logs. Each trial runs in a process of its own. The toolbox needs `mujoco[sysid]`.
"""

import argparse
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from mujoco import rollout

import sysid
from sysid.arrays import Array
from sysid.tables import table

DESCRIPTION = "so101_new_calib.xml"
TRAINING = ("fast_transitions", "random_waypoints", "boundary_exploration", "prbs_excitation")
HELD_OUT = ("hover_positions", "figure_eight", "wave_motion", "hold_under_gravity", "diagonal_sweep")
STEP = 0.005  # s: MuJoCo's, which is also ours
STARTS = {"kp": 10.0, "damping": 0.6, "armature": 0.02, "frictionloss": 0.1}  # for the toolbox
RANGE = 20.0  # times its start: the bounds of each
ITERATIONS = 15
COUNT = 2 * np.pi / 4096  # rad

Simulator = Callable[[sysid.Log], Array]


def twin(folder: Path) -> Any:
    """The MjSpec without shapes or limits of command, with sensors of position and friction that sticks."""
    spec = mujoco.MjSpec.from_file(str(folder / DESCRIPTION))
    for element in (*spec.geoms, *spec.meshes):
        spec.delete(element)
    spec.option.timestep, spec.option.integrator = STEP, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for joint, actuator in zip(spec.joints, spec.actuators, strict=True):
        joint.solimp_friction[:2], actuator.ctrllimited = 0.9999, mujoco.mjtLimited.mjLIMITED_FALSE
        sensor = {"type": mujoco.mjtSensor.mjSENS_JOINTPOS, "objtype": mujoco.mjtObj.mjOBJ_JOINT}
        spec.add_sensor(name=joint.name, objname=joint.name, **sensor)
    for name, value in STARTS.items():
        set_values(spec, name, np.full(len(spec.joints), value))
    return spec


def set_values(spec: Any, name: str, values: Array) -> None:
    for joint, actuator, value in zip(spec.joints, spec.actuators, values, strict=True):
        if name == "kp":
            actuator.gainprm[0], actuator.biasprm[1:3] = value, (-value, 0)
        elif name == "damping":
            joint.damping[0] = value
        else:
            setattr(joint, name, value)


def held(log: sysid.Log) -> tuple[Array, Array]:
    """MuJoCo's steps, and the command at each."""
    steps = np.arange(0, np.ptp(log.t) + STEP, STEP)
    return steps, np.asarray(log.command)[np.searchsorted(log.t - log.t[0], steps + STEP / 2) - 1]


def replay(model: Any, log: sysid.Log) -> Array:
    steps, commands = held(log)
    start = np.concatenate([[0], log.q[0], np.zeros(model.nv)])
    states = rollout.rollout(model, mujoco.MjData(model), start, commands)[0][0]
    return np.column_stack([np.interp(log.t - log.t[0], steps + STEP, q) for q in states[:, 1 : 1 + model.nq].T])


def ours(folder: Path, logs: list[sysid.Log]) -> Simulator:
    fit = sysid.identify(folder / DESCRIPTION, logs)
    return lambda log: fit.simulate(log.t, log.q[0], command=log.command).mean


def toolbox(folder: Path, logs: list[sysid.Log]) -> Simulator:
    """Each joint's gain, damping, armature and friction, on whole rollouts, as the toolbox's examples do it."""
    from mujoco import sysid as tools

    spec, parameters = twin(folder), tools.ParameterDict()
    model = spec.compile()
    for name, size in STARTS.items():
        start = np.full(model.nv, size)

        def modifier(spec: Any, own: Any) -> None:
            set_values(spec, own.name, own.value)

        parameters.add(tools.Parameter(name, start, start / RANGE, start * RANGE, modifier=modifier))
    sequences = tools.ModelSequences(
        "so101",
        spec,
        [log.name for log in logs],
        [tools.create_initial_state(model, log.q[0], np.zeros(model.nv), np.zeros(0)) for log in logs],
        [tools.TimeSeries(*held(log)) for log in logs],
        [tools.TimeSeries.from_names(log.t - log.t[0], np.array(log.q), model) for log in logs],
    )
    residual = tools.build_residual_fn(models_sequences=[sequences])
    found, _ = tools.optimize(parameters, residual, verbose=False, max_iters=ITERATIONS)
    for name in STARTS:
        set_values(spec, name, found[name].value)
    fitted = spec.compile()
    return lambda log: replay(fitted, log)


def timed(method: Callable, folder: Path, logs: list[sysid.Log]) -> tuple[Simulator, list[str]]:
    wall, processor = time.perf_counter(), time.process_time()
    simulator = method(folder, logs)
    seconds = (time.perf_counter() - wall, time.process_time() - processor)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return simulator, [*(f"{own:.1f}" for own in seconds), f"{megabytes:.0f}"]


def error(simulator: Simulator, logs: list[sysid.Log]) -> str:
    return f"{1e3 * np.mean([np.abs(simulator(log) - log.q).mean() for log in logs]):.2f}"


def on_real_logs(folder: Path, method: Callable) -> list[str]:
    robot = sysid.load_robot(folder / DESCRIPTION)
    training, held_out = ([sysid.read_log(folder / name, robot) for name in names] for names in (TRAINING, HELD_OUT))
    simulator, costs = timed(method, folder, training)
    return [f"{method.__name__}, real logs", *costs, error(simulator, training), error(simulator, held_out)]


def on_a_long_log(folder: Path, minutes: int) -> list[str]:
    t, rng = np.arange(0, 60 * minutes, 0.02), np.random.default_rng(0)
    sines = ((0.6, 0.7), (0.15, 4), (0.06, 15))  # rad, and rad/s
    command = sum(size * np.sin(np.outer(t, speed * rng.uniform(0.7, 1.3, 6))) for size, speed in sines)
    command += np.array([0, 0, 0, 0, 0, 0.8])  # within the jaw's range
    q = replay(twin(folder).compile(), sysid.Log(t, command, command=command))
    logs = [sysid.Log(t, np.round(q / COUNT) * COUNT, command=command)]
    simulator, costs = timed(ours, folder, logs)
    return [f"ours, {minutes} simulated minutes", *costs, error(simulator, logs), ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", choices=("ours", "toolbox", "length"))
    arguments = parser.parse_args()
    trials: list[tuple[str, Callable, Any]] = [("ours", on_real_logs, ours), ("toolbox", on_real_logs, toolbox)]
    trials += [("length", on_a_long_log, minutes) for minutes in (6, 60)]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        chosen = [(trial, what) for kind, trial, what in trials if arguments.only in (None, kind)]
        rows = [pool.submit(trial, arguments.data / "so101", what).result() for trial, what in chosen]
    print(table(("fit", "wall, s", "CPU, s", "peak, MB", "training, mrad", "held out, mrad"), rows, "<>>>>>"))


if __name__ == "__main__":
    main()
