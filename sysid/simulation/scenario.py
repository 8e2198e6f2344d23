"""What to simulate: a description, the arm as it truly is, and how it is recorded."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.torque import inverse_dynamics
from sysid.errors import SysidError, unknown
from sysid.files import PathLike, shipped
from sysid.identification.fit import Fit, load_fit
from sysid.logs.motion import Commands, Motion
from sysid.robot.load import built_in, load_robot
from sysid.robot.locking import select_joints
from sysid.robot.robot import Robot
from sysid.simulation.push import Push
from sysid.simulation.reference import random_motion
from sysid.simulation.sensors import Sensors, read_sensors
from sysid.simulation.servos import Firmware, has_gains, read_firmware
from sysid.simulation.true_arm import perturbed, with_typical_drives, with_typical_servos
from sysid.simulation.true_values import with_true_values
from sysid.simulation.truth import RATES
from sysid.toml import Table, read_toml

VERSION = 2
KEYS = (
    "version",
    "robot",
    "like",
    "rate",
    "duration",
    "seed",
    "truth",
    "drives",
    "payload",
    "sensors",
    "push",
    "firmware",
)
DEFAULT_SPREAD = 0.15
DEFAULT_NOISE = 0.01  # of each joint's RMS torque
DEFAULT_STEPS = {"revolute": 2 * np.pi / 2**19, "prismatic": 1e-6}
SERVO_RATE = 50.0  # Hz, as on a serial bus
SERVO_STEPS = {"revolute": 2 * np.pi / 2**12, "prismatic": 1e-4}
MOST_NESTED = 8
MOST_PUSHES = 1000


@dataclass(frozen=True, eq=False)
class Scenario:
    description: Robot  # what the user and the arm's controller believe
    truth: Robot  # what PyBullet simulates
    rate: float = 500.0  # Hz, of the log
    duration: float = 20.0  # s
    seed: int = 0  # of the motion and the noise
    sensors: Sensors = field(default_factory=Sensors)
    pushes: tuple[Push, ...] = ()
    files: tuple[str, ...] = ()  # the scenario and fit files that were read
    fit: Fit | None = None  # the one whose arm this is, if any
    firmware: Firmware = field(default_factory=Firmware)  # of the servos, if the true arm's drives have gains


def scenario_of(source: PathLike | Robot | Fit | Scenario, joints: Sequence[str] | None = None) -> Scenario:
    """From anything that can be simulated. With `joints`, only those move, and the others are locked."""
    if isinstance(source, str | os.PathLike):
        return load_scenario(source, joints=joints)
    if isinstance(source, Robot):
        return default_scenario(source if joints is None else select_joints(source, joints))
    if not isinstance(source, Fit | Scenario):
        kind = type(source).__name__
        raise SysidError(f"A {kind} cannot be simulated. Give a robot, a fit, or the name or path of a scenario.")
    scenario = fitted_scenario(source) if isinstance(source, Fit) else source
    return scenario if joints is None else _with_joints(scenario, joints)


def load_scenario(name_or_path: PathLike, *, joints: Sequence[str] | None = None) -> Scenario:
    """A built-in scenario, a scenario file, a fit's file, or the default scenario for a URDF or model file.

    With `joints`, only those move, and the others are locked at zero.
    """
    return _load(name_or_path, 0, joints)


def default_scenario(robot: Robot) -> Scenario:
    """A true arm that differs from the description, with friction, rotors and noisy sensors. It is always the same."""
    rng = np.random.default_rng(0)
    scenario = Scenario(robot, robot)
    motion = random_motion(robot, scenario.duration, 25.0, 0)
    truth = with_typical_drives(perturbed(robot, DEFAULT_SPREAD, rng), motion, rng)
    noise = tuple(float(f"{DEFAULT_NOISE * value:.2g}") for value in _rms_torque(truth, motion))
    scenario = replace(scenario, truth=truth, sensors=replace(_default_encoders(robot), torque_noise=noise))
    return _with_typical_servos(scenario) if has_gains(robot) else scenario


def with_servos(scenario: Scenario, motion: Motion | None) -> Scenario:
    """As it is if its true arm has servos. Or else with typical ones, at the rate of any commands that they get."""
    if has_gains(scenario.truth):
        return scenario
    if scenario.fit:
        raise SysidError(
            f"This fit of {scenario.truth.name} has no servos to take commands. Identify it from a log with commands, "
            "or simulate its description."
        )
    typical = _with_typical_servos(scenario)
    if not isinstance(motion, Commands):
        return typical
    return replace(typical, rate=float(np.clip(round(1 / np.median(np.diff(motion.t)), 1), *RATES)))


def _with_typical_servos(scenario: Scenario) -> Scenario:
    robot = scenario.truth
    truth = with_typical_servos(robot, random_motion(robot, 20.0, 25.0, 0), np.random.default_rng(1))
    sensors = replace(scenario.sensors, encoder_step=tuple(SERVO_STEPS[joint.kind] for joint in robot.joints))
    return replace(scenario, truth=truth, rate=SERVO_RATE, sensors=sensors)


def fitted_scenario(fit: Fit) -> Scenario:
    """The identified arm just as it is, recorded with the rate, torque noise and lag that the fit found."""
    scenario = Scenario(fit.arm, fit.arm)
    longest = max(fit.logs, key=lambda log: log.seconds)
    # A fit's noise is a + b·|τ|, and a sensor's √(a² + c²·τ²). They are made to agree at rest and at the RMS torque.
    at_rest, growth = fit.posterior.noise.T
    torque = _rms_torque(fit.arm, random_motion(fit.arm, scenario.duration, 25.0, 0))
    share = np.sqrt(growth**2 + np.divide(2 * at_rest * growth, torque, out=np.zeros_like(torque), where=torque > 0))
    sensors = replace(
        _default_encoders(fit.arm),
        torque_noise=tuple(at_rest.tolist()),
        load_noise=tuple(share.tolist()),
        lag=float(longest.lag),
    )
    rate = float(np.clip(round(longest.rate), *RATES))
    scenario = replace(scenario, rate=rate, sensors=sensors, fit=fit)
    if motion := fit.posterior.motion:
        sensors = replace(sensors, encoder_noise=tuple(motion.noise.tolist()))
        return replace(scenario, sensors=sensors, firmware=Firmware(reports_torque=motion.saw_torque))
    return scenario


def _rms_torque(robot: Robot, motion: Motion) -> Array:
    return np.sqrt(np.mean(inverse_dynamics(robot, motion.q, motion.qd, motion.qdd) ** 2, axis=0))


def _default_encoders(robot: Robot) -> Sensors:
    steps = tuple(DEFAULT_STEPS[joint.kind] for joint in robot.joints)
    return Sensors(encoder_noise=tuple(step / 2 for step in steps), encoder_step=steps)


def _shipped() -> dict[str, Path]:
    return {path.stem: path for path in sorted(shipped("sim").glob("*.toml"))}


def _load(name_or_path: PathLike, depth: int, joints: Sequence[str] | None = None) -> Scenario:
    name, path = os.fspath(name_or_path), Path(name_or_path)
    if isinstance(name_or_path, str) and name in _shipped():
        path = _shipped()[name]
    elif "\0" in name or not (name in built_in() or os.path.exists(name) or path.suffix or os.path.dirname(name)):
        raise SysidError(f"{unknown('scenario', name, _shipped())} Or give the path of a scenario, robot or fit.")
    if path.suffix.lower() == ".json":
        return replace(scenario_of(load_fit(path), joints), files=(str(path),))
    if path.suffix.lower() == ".toml":
        table = read_toml(path, "scenario or model file")
        if not any(key in table for key in ("urdf", "plane", "dh", "link")):
            scenario = _read(table, path, depth)
            return scenario if joints is None else _with_joints(scenario, joints)
    return default_scenario(load_robot(name_or_path, joints=joints))


def _with_joints(scenario: Scenario, names: Sequence[str]) -> Scenario:
    description, truth = select_joints(scenario.description, names), select_joints(scenario.truth, names)
    kept = [scenario.truth.joint_names.index(name) for name in names]
    pushes = tuple(push._replace(joint=kept.index(push.joint)) for push in scenario.pushes if push.joint in kept)
    return replace(scenario, description=description, truth=truth, sensors=scenario.sensors.of(kept), pushes=pushes)


def _read(table: Table, path: Path, depth: int) -> Scenario:
    table.version(VERSION)
    start = _start(table.only(KEYS), path, depth)
    names = start.description.joint_names
    if len(table.tables("push")) > MOST_PUSHES:
        raise SysidError(f"{path}: a scenario may have at most {MOST_PUSHES} pushes. Remove some.")
    return Scenario(
        description=start.description,
        truth=with_true_values(start.truth, table),
        rate=table.number("rate", start.rate, low=RATES[0], high=RATES[1]),
        duration=table.number("duration", start.duration, positive=True),
        seed=table.integer("seed", start.seed, low=0),
        sensors=read_sensors(table.table("sensors"), names, start.sensors),
        pushes=(*start.pushes, *(_push(row, names) for row in table.tables("push"))),
        files=(*start.files, str(path)),
        fit=start.fit,
        firmware=read_firmware(table.table("firmware"), start.firmware),
    )


def _start(table: Table, path: Path, depth: int) -> Scenario:
    """What the file changes: a robot just as it is described, or another scenario."""
    if ("robot" in table) == ("like" in table):
        raise SysidError(
            f'{path}: a scenario begins with exactly one of robot = "arm.urdf" and like = "two-link". '
            "A model file has one of the keys urdf, plane and dh."
        )
    if depth >= MOST_NESTED:
        raise SysidError(f"{path}: 'like' leads through more than {MOST_NESTED} files, or in a circle. Check it.")
    name = table.text("robot" if "robot" in table else "like").replace("\\", "/").replace("\0", "")
    target = path.parent / name if Path(name).suffix or os.path.dirname(name) else name
    try:
        if "like" in table:
            return _load(target, depth + 1)
        robot = load_robot(target)
    except SysidError as error:
        raise (error if depth else SysidError(f"{path}: {error}")) from None
    return Scenario(robot, robot)


def _push(table: Table, names: tuple[str, ...]) -> Push:
    table.only(Push._fields)
    joint = names.index(table.text("joint", choices=names))
    return Push(joint, table.number("time", low=0), table.number("duration", 0.2, low=0.01), table.number("torque"))
