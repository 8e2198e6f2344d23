"""One simulated recording: an arm follows a motion under feedback, and a logger watches."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sysid import progress
from sysid.arrays import Array
from sysid.dynamics.torque import inverse_dynamics, torque_of
from sysid.errors import SysidError
from sysid.files import PathLike
from sysid.identification.currents import require_torque
from sysid.identification.fit import Fit
from sysid.logs.log import Log
from sysid.logs.motion import Commands, Motion, read_motion
from sysid.notices import Notice
from sysid.robot.limit_rules import check_units
from sysid.robot.locking import select_joints
from sysid.robot.robot import Robot
from sysid.simulation.as_logged import write_recording
from sysid.simulation.gears import Gears
from sysid.simulation.plant import LEAST_RATE, RUNAWAY, Plant
from sysid.simulation.reference import random_commands, random_motion, resampled
from sysid.simulation.scenario import Scenario, scenario_of, with_servos
from sysid.simulation.sensors import Encoders, low_passed, measure_torque, sample_times
from sysid.simulation.servos import follow_commands, has_gains
from sysid.simulation.truth import Truth
from sysid.wording import listed

MOST_VALUES = 10_000_000  # steps times joints
BANDWIDTH = 40.0  # rad/s, of the feedback
SMOOTHING = 250.0  # rad/s, of its speed estimate
RETUNING = 10  # steps between updates of its gains


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A simulated log, and what it was made from."""

    log: Log
    truth: Truth
    states: Motion  # the true ones, at the log's times
    torque: Array  # (samples, joints): what the motors really gave then
    tracking_error: Array  # (joints,): RMS, in rad or m
    notices: tuple[str, ...]  # what is doubtful about the arm, and the limits that it went past
    inputs: tuple[PathLike, ...]  # the files that it was made from

    def save(self, path: PathLike) -> None:
        """Write the log as CSV, in the logger's own units, and the truth beside it as NAME.truth.json."""
        write_recording(path, self.log, self.truth, self.inputs)

    def __repr__(self) -> str:
        return f"Run({self.truth.robot.name!r}, samples={len(self.log.t)}, seed={self.truth.seed})"


def simulate(
    source: PathLike | Robot | Fit | Scenario,
    *,
    motion: PathLike | Motion | None = None,
    seed: int | None = None,
    joints: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    servos: bool = False,
) -> Run:
    """Record an arm that follows `motion`, or a random one. `seed` changes that and the noise, not the arm.

    `source` is a scenario, a robot or a fit, or the name or path of one. A robot is taken for a description, from
    which the true arm differs; a fit's arm is the true one. With `joints`, only those move. A fit of motor
    current is refused, unless `ignore` has "current".

    An arm with servos is sent the motion as commands, and logs no torque. One without gets typical servos if `servos`
    says so, or if the motion is one of commands.
    """
    scenario = _holding(scenario_of(source, joints), getattr(motion, "held", {}))
    doubts: list[str] = []
    if scenario.fit:
        doubts += [Notice("fit-caveat", words) for words in require_torque(scenario.fit, ignore)]
        doubts += [Notice("fit-finding", f"The fit has a finding. {own.message}") for own in scenario.fit.findings]
    servos = servos or has_gains(scenario.truth)
    followed = None if motion is None else _motion_of(motion, scenario.description, servos)
    if servos or isinstance(followed, Commands):
        scenario = with_servos(scenario, followed)
    passive = [joint.name for joint in scenario.truth.joints if joint.passive]
    if passive and not has_gains(scenario.truth):
        raise SysidError(
            f"{scenario.truth.name}: no motor drives {listed(passive, 4)}, so the arm cannot follow a motion. "
            "Put servos on any other joints with --servos, or give torques to a fit's `simulate` in Python."
        )
    run = _record(scenario, followed, seed, input_files(scenario, motion))
    return replace(run, notices=(*doubts, *run.notices))


def _holding(scenario: Scenario, held: Mapping[str, float]) -> Scenario:
    """With its locked joints where a designed motion holds them."""
    positions = {name: position for name, position in held.items() if name in scenario.description.locked}
    description, truth = (
        select_joints(arm, arm.joint_names, positions) for arm in (scenario.description, scenario.truth)
    )
    return replace(scenario, description=description, truth=truth)


def input_files(scenario: Scenario, motion: object) -> tuple[PathLike, ...]:
    """Those that a recording must not replace."""
    source = scenario.description.source
    files = (*scenario.files, *source.files)
    return (*files, motion) if isinstance(motion, str | os.PathLike) else files


def _motion_of(given: PathLike | Motion, robot: Robot, servos: bool) -> Motion:
    if isinstance(given, str | os.PathLike):
        return read_motion(given, robot, servos=servos)
    if not isinstance(given, Motion):
        raise SysidError(f"A {type(given).__name__} is no motion. Give what design_motion returns, or a file's path.")
    names = getattr(given, "joint_names", None)  # a designed motion has them, and is matched by name as its file is
    if names is None:
        return given
    if missing := [name for name in robot.joint_names if name not in names]:
        raise SysidError(f"The motion does not move {missing[0]!r}. To lock the others, pass joints={list(names)}.")
    columns = [names.index(name) for name in robot.joint_names]
    kind = Commands if isinstance(given, Commands) else Motion
    return kind(given.t, given.q[:, columns], given.qd[:, columns], given.qdd[:, columns])


def _record(scenario: Scenario, motion: Motion | None, seed: int | None, inputs: tuple[PathLike, ...]) -> Run:
    seed = scenario.seed if seed is None else seed
    if seed < 0:
        raise SysidError(f"The seed must not be negative; it is {seed}.")
    if has_gains(scenario.truth):
        return _record_servos(scenario, motion, seed, inputs)
    stride = math.ceil(LEAST_RATE / scenario.rate)  # the controller stays fast under a slow logger
    reference = _reference(scenario, motion, stride, seed)
    clock_rng, encoder_rng, torque_rng = np.random.default_rng([seed, 1]).spawn(3)
    encoders = Encoders(scenario.sensors, encoder_rng)
    noise = encoders.noise(reference.q.shape)
    states, torque = _follow(scenario, reference, scenario.rate * stride, encoders, noise)

    kept, t = sample_times(scenario.sensors, len(reference.t[::stride]), scenario.rate, clock_rng)
    sampled = resampled(states, t)

    def at(times: Array, series: Array) -> Array:
        return np.column_stack([np.interp(times, reference.t, column) for column in series.T])

    if cutoff := scenario.sensors.position_cutoff:
        positions = at(t, low_passed(encoders.counted(states.q + noise), cutoff, scenario.rate * stride))
    else:
        positions = encoders.counted(sampled.q + noise[kept * stride])
    measured = measure_torque(scenario.sensors, t, at(t - scenario.sensors.lag, torque), torque_rng)
    log = Log(t, positions, measured, name=f"simulated {scenario.truth.name}")
    truth = Truth(scenario.truth, scenario.sensors, scenario.rate, seed)
    error = np.sqrt(np.mean((states.q - reference.q) ** 2, axis=0))
    notices = _passed_limits(scenario.truth, states, torque)
    return Run(log, truth, sampled, at(t, torque), error, notices, inputs)


def _record_servos(scenario: Scenario, motion: Motion | None, seed: int, inputs: tuple[PathLike, ...]) -> Run:
    """The logger sends a command each time that it reads the positions."""
    sensors, robot = scenario.sensors, scenario.truth
    reference = _reference(scenario, motion, 1, seed)
    clock_rng, encoder_rng, torque_rng = np.random.default_rng([seed, 1]).spawn(3)
    kept, t = sample_times(sensors, len(reference.t), scenario.rate, clock_rng)
    command = reference.q[kept]
    states, torque = follow_commands(robot, scenario.firmware, t, command, scenario.pushes)
    sampled, encoders = resampled(states, t), Encoders(sensors, encoder_rng)

    def at(times: Array, series: Array) -> Array:
        return np.column_stack([np.interp(times, states.t, column) for column in series.T])

    if sensors.position_cutoff:
        positions = at(t, low_passed(encoders.read(states.q), sensors.position_cutoff, 1 / (states.t[1] - states.t[0])))
    else:
        positions = encoders.read(sampled.q)
    measured = None
    if scenario.firmware.reports_torque:
        measured = measure_torque(sensors, t, at(t - sensors.lag, torque), torque_rng)
    log = Log(t, positions, measured, command=command, name=f"simulated {robot.name}")
    truth = Truth(robot, sensors, scenario.rate, seed, scenario.firmware)
    error = np.sqrt(np.mean((sampled.q - command) ** 2, axis=0))
    return Run(log, truth, sampled, at(t, torque), error, _passed_limits(robot, states, torque), inputs)


def _reference(scenario: Scenario, motion: Motion | None, stride: int, seed: int) -> Motion:
    """The motion at every step, from time 0."""
    robot, rate = scenario.description, scenario.rate * stride
    duration = scenario.duration if motion is None else float(motion.t[-1] - motion.t[0])
    steps, most = stride * math.floor(duration * scenario.rate + 1e-6), MOST_VALUES // robot.size
    if not 0 < steps <= most:
        raise SysidError(
            f"{robot.name}: at {scenario.rate:g} Hz a run can last from {1 / scenario.rate:g} to {most / rate:g} s, "
            f"not {duration:g} s. Change the rate, the duration or the motion."
        )
    if motion is None:
        check_units(robot)
        draw = random_commands if has_gains(scenario.truth) else random_motion
        return draw(robot, steps / rate, rate, seed)
    if motion.q.shape[1] != robot.size:
        raise SysidError(f"The motion has {motion.q.shape[1]} joints, and {robot.name} has {robot.size}.")
    if not all(np.abs(values).max() < RUNAWAY for values in (motion.q, motion.qd, motion.qdd / rate)):
        raise SysidError("The motion goes further or faster than any arm can. Give it in rad, m and s.")
    t = np.arange(steps + 1) / rate
    if isinstance(motion, Commands):
        return Commands.at(t, motion.q[np.searchsorted(motion.t - motion.t[0], t + 0.5 / rate) - 1])
    shifted = resampled(motion, motion.t[0] + t)
    return Motion(t, shifted.q, shifted.qd, shifted.qdd)


def _follow(
    scenario: Scenario, reference: Motion, rate: float, encoders: Encoders, noise: Array
) -> tuple[Motion, Array]:
    """The true states and the motors' torque at every step, under the description's feedforward and a PID."""
    torque = torque_of(scenario.description).along(reference.q, reference.qd, reference.qdd, reference.t)
    outside = np.zeros_like(torque)
    for push in scenario.pushes:
        outside[:, push.joint] += push.at(reference.t)
    q, speed = np.empty((2, len(torque) + 1, scenario.truth.size))
    start, still = reference.q[:1], np.zeros_like(reference.q[:1])
    with Plant(scenario.truth, rate=rate) as plant:
        plant.reset(start[0], reference.qd[0])
        held = plant.holding_torque() - inverse_dynamics(scenario.description, start, still, still)[0]
        feedback = _Feedback(scenario.truth, rate, held)
        for k, (target, tau) in enumerate(zip(reference.q, torque, strict=True)):
            if k % RETUNING == 0:
                feedback.tune(plant.inertia())
                progress.report("Simulating", k / len(torque))
            q[k], speed[k] = plant.state()
            tau += feedback.torque(target - encoders.counted(q[k] + noise[k]))
            try:
                plant.step(tau + outside[k])
            except SysidError as error:
                advice = "Look for an extreme encoder noise, spring, length or push, or a jump in the motion."
                raise SysidError(f"{scenario.truth.name}: the arm ran away after {k / rate:.3g} s. {advice}") from error
        speed[-1] = plant.state()[1]
    progress.report("Simulating", 1)
    return Motion(reference.t, q[:-1], (speed[1:] + speed[:-1]) / 2, np.diff(speed, axis=0) * rate), torque


class _Feedback:
    """A PID tuned to the arm that it drives, as its maker would have. It has been holding the first pose."""

    def __init__(self, robot: Robot, rate: float, held: Array) -> None:
        gears = Gears(robot)
        resistance = BANDWIDTH / 2 * np.abs(gears.viscous) + np.abs(gears.stiffness)
        self._stiffening = robot.coupling.T * resistance @ robot.coupling
        self._rate, self._integral, self._smoothed = rate, held, np.zeros(robot.size)
        self._blend = 1 - math.exp(-SMOOTHING / rate)

    def tune(self, inertia: Array) -> None:
        self._stiffness = BANDWIDTH**2 * inertia + self._stiffening
        self._damping = 2 * BANDWIDTH * self._rate * inertia

    def torque(self, error: Array) -> Array:
        change = self._blend * (error - self._smoothed)
        spring = self._stiffness.dot(error)
        self._smoothed += change
        self._integral += BANDWIDTH / 5 / self._rate * spring
        return spring + self._integral + self._damping.dot(change)


def _passed_limits(robot: Robot, states: Motion, torque: Array) -> tuple[str, ...]:
    notices = []
    for joint, q, qd, tau in zip(robot.joints, states.q.T, states.qd.T, torque.T, strict=True):
        limits = joint.limits
        for what, sign, reached, limit, unit in (
            ("lower", -1, q.min(), limits.lower, joint.position_unit),
            ("upper", 1, q.max(), limits.upper, joint.position_unit),
            ("speed", 1, np.abs(qd).max(), limits.speed, f"{joint.position_unit}/s"),
            ("effort", 1, np.abs(tau).max(), limits.effort, joint.torque_unit),
        ):
            if sign * (reached - limit) > 1e-9:
                words = (
                    f"{joint.name} reached {reached:.4g} {unit}, past its {what} limit of {limit:.4g}. "
                    "The simulation went on; a real arm would not."
                )
                notices.append(Notice(f"past-{what}-limit", words))
    return tuple(notices)
