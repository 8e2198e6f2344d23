"""A fit's controller on the true arm in PyBullet, beside PD alone, the description's and the truth's own."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.control import python
from sysid.control.controller import Controller, controller_of
from sysid.control.loop import Loop
from sysid.errors import SysidError
from sysid.files import PathLike, read_bytes
from sysid.identification.fit import Fit
from sysid.logs.motion import Motion
from sysid.robot.robot import Robot
from sysid.simulation.plant import Plant
from sysid.simulation.reference import random_motion
from sysid.simulation.sensors import Encoders
from sysid.simulation.truth import Truth

MOST_TICKS = 1_000_000
_SIZE_LIMIT = 64 * 2**20
_NEEDED = ("control", "JOINT_NAMES", "RATE", "STIFFNESS", "KP", "KD", "TORQUE_LIMITS", "WITH_GRAVITY")
FRESH = 1_000_003  # added to the truth's seed, so that the motion is not the one that was logged

Vector = Sequence[float]
Law = Callable[[Vector, Vector, Vector, Vector, Vector], Vector]  # as the generated `control`


@dataclass(frozen=True, eq=False)
class ControllerRun:
    """One controller's run. The series are (ticks, joints), and NaN from where the arm ran away, if it did."""

    error: Array  # the true position less the reference, rad or m
    effort: Array  # the torque that was applied, N·m or N

    @property
    def diverged(self) -> bool:
        return bool(np.isnan(self.error).any())

    @property
    def error_rms(self) -> Array:
        """(joints,). Infinite if the arm ran away."""
        return _rms(self.error)

    @property
    def effort_rms(self) -> Array:
        return _rms(self.effort)

    @property
    def overall(self) -> float:
        """The RMS error over all the joints."""
        return float(_rms(self.error.ravel()))


@dataclass(frozen=True, eq=False)
class Tracking:
    time: Array  # (ticks,), s
    trials: Mapping[str, ControllerRun]  # "PD", "description", "identified" and "true"
    loop: Loop

    @property
    def ratio(self) -> float:
        """The identified controller's error over the true model's."""
        return self.trials["identified"].overall / self.trials["true"].overall


def track(fit: Fit, truth: Truth, *, controller: PathLike | None = None, seconds: float = 5.0) -> Tracking:
    """Follow a new random motion with each controller, under the same encoder noise and a tick of delay.

    All are generated Python, with the same rate and bandwidth. `controller` is a file from `write_controller`, which
    is executed, and which sets those two. Without it, the fit's is generated with the defaults.
    """
    if fit.robot.joint_names != truth.robot.joint_names:
        raise SysidError(
            f"The fit has the joints {', '.join(fit.robot.joint_names)}, and the truth "
            f"{', '.join(truth.robot.joint_names)}. Give the truth of the simulation that was fitted."
        )
    own = python.module(controller_of(fit.arm, Loop.checked())) if controller is None else _load(controller, fit.robot)
    loop = Loop.checked(own["RATE"], math.sqrt(own["STIFFNESS"]) / (2 * math.pi))
    if not 2 <= seconds * loop.rate <= MOST_TICKS:
        span = f"{2 / loop.rate:g} to {MOST_TICKS / loop.rate:g} s"
        raise SysidError(f"A trial lasts {span}, and not {seconds:g} s.")
    seed = truth.seed + FRESH
    motion = random_motion(truth.robot, seconds, loop.rate, seed)
    trials = {}
    with Plant(truth.robot, rate=loop.rate) as plant:
        for k, (name, law) in enumerate((laws := _laws(own, fit.robot, truth.robot, loop)).items()):
            progress.report("Tracking", k / len(laws))
            trials[name] = follow(plant, law, motion, Encoders(truth.sensors, seed))
    progress.report("Tracking", 1)
    return Tracking(motion.t, trials, loop)


def follow(plant: Plant, law: Law, motion: Motion, encoders: Encoders) -> ControllerRun:
    """Run `law` once for each sample of the motion, which is at the plant's rate. Its torque acts a tick later.

    The speed that the law sees is the difference of the last two readings, as a drive would report it.
    """
    error, effort = np.full((2, *motion.q.shape), np.nan)
    rate, noise = 1 / (motion.t[1] - motion.t[0]), encoders.noise(motion.q.shape)
    plant.reset(motion.q[0], motion.qd[0])
    pending, before = plant.holding_torque().tolist(), motion.q[0] - motion.qd[0] / rate
    for k, (q_ref, qd_ref, qdd_ref) in enumerate(zip(motion.q, motion.qd, motion.qdd, strict=True)):
        true = plant.state()[0]
        q = encoders.counted(true + noise[k])
        qd, before = (q - before) * rate, q
        try:
            plant.step(pending)
        except SysidError:  # the arm ran away
            break
        error[k], effort[k] = true - q_ref, pending
        pending = law(q.tolist(), qd.tolist(), q_ref.tolist(), qd_ref.tolist(), qdd_ref.tolist())
    return ControllerRun(error, effort)


def law_of(module: Mapping[str, Any], name: str = "control") -> Law:
    """A generated law for one run. If the drives have a state, it follows the reference."""
    if python.STATE_CLASS not in module:
        return module[name]
    state = module[python.STATE_CLASS]()
    channels = [[assumed] * len(module["JOINT_NAMES"]) for assumed in state.CHANNELS.values()]

    def law(q: Vector, qd: Vector, *reference: Vector) -> Vector:
        state.advance(*reference, *channels)
        return getattr(state, name)(q, qd, *reference)

    return law


def _laws(own: Mapping[str, Any], description: Robot, true: Robot, loop: Loop) -> dict[str, Law]:
    """The rivals of the module `own`. PD alone has the gains of its `feedforward`."""
    inertias = tuple(kp / loop.stiffness for kp in own["KP"])
    rival = Controller(description, loop, inertias)
    described, exact = python.module(rival), python.module(replace(rival, arm=true))

    def pd(q: Vector, qd: Vector, q_ref: Vector, qd_ref: Vector, _: Vector) -> Vector:
        joints = zip(own["KP"], own["KD"], own["TORQUE_LIMITS"], q, qd, q_ref, qd_ref, strict=True)
        return [max(-most, min(most, kp * (r - x) + kd * (rd - v))) for kp, kd, most, x, v, r, rd in joints]

    own_law = law_of(own)

    def weightless(q: Vector, *others: Vector) -> Vector:
        """On a robot that adds gravity itself, and knows it exactly."""
        return [ours + weight for ours, weight in zip(own_law(q, *others), exact["gravity"](q), strict=True)]

    identified = own_law if own["WITH_GRAVITY"] else weightless
    return {"PD": pd, "description": law_of(described), "identified": identified, "true": law_of(exact)}


def _load(path: PathLike, robot: Robot) -> dict[str, Any]:
    advice = "Give a .py file that `sysid controller` wrote for this fit."
    text = read_bytes(path, limit=_SIZE_LIMIT, what="controller").decode("utf-8-sig", "replace")
    if not text.startswith('"""Controller for '):
        raise SysidError(f"{path}: this is not a generated Python controller, and was not run. {advice}")
    try:
        module = python.executed(text)
    except Exception as error:
        raise SysidError(f"{path}: this controller is damaged ({error}). {advice}") from error
    if missing := [name for name in (*_NEEDED, "_mass_matrix") if name not in module]:  # that one is last in the file
        raise SysidError(f"{path}: this controller is damaged: it lacks {missing[0]}. {advice}")
    if module["JOINT_NAMES"] != robot.joint_names:
        raise SysidError(f"{path}: this controller is for other joints than {', '.join(robot.joint_names)}. {advice}")
    return module


def _rms(series: Array) -> Array:
    return np.nan_to_num(np.sqrt(np.mean(series**2, axis=0)), nan=np.inf, posinf=np.inf)
