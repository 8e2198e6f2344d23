"""Put a better reading of a log into words: the mistake, the evidence and the remedy."""

from collections.abc import Iterator

import numpy as np

from sysid.diagnostics.model_lines import other_built_in
from sysid.diagnostics.trial import Bench, Trial
from sysid.errors import Finding
from sysid.robot.robot import Robot
from sysid.wording import listed

_Cause = tuple[str, list[int], str, str]  # kind, joints, what is wrong, remedy
_UNEQUAL = 1.25  # torque constants are commonly this far from their data sheets

GRAVITY_REMEDY = (
    "Log the whole torque, or add the controller's gravity torque back. If the arm really moves in a level plane, "
    'set `gravity` (or plane = "horizontal") in a model file.'
)
UPSIDE_DOWN_REMEDY = (
    "If the arm hangs from above, set `gravity = [0, 0, 9.81]` in a model file. If not, check where its angles are "
    "zero (`zero` under [drives])."
)
CURRENT_REMEDY = (
    "Give `torque_constant` under [drives] in a model file, with `gear` and `motor_side` if it is the motor's own."
)
MISNAMED_REMEDY = f"{CURRENT_REMEDY} It is not applied to a column that is named as a torque, so rename such a one."
LAG_REMEDY = "Log both with one clock and through the same filter, or shift the torque's column."


def causes(name: str, bench: Bench, logged: Trial, meant: Trial) -> list[Finding]:
    robot = bench.robot
    old, new = (trial.errors[np.argsort(trial.reading.torques)] for trial in (logged, meant))
    most = int(np.argmax(old - new))
    digits = int(old[most] < 0.1)
    fall = f"from {min(old[most], 1):.{digits}%} to {new[most]:.{digits}%}"
    evidence = f"Allowing for that, the error at {robot.joint_names[most]} falls {fall}."
    found = [cause for kind in (_swaps, _signs, _angles, _scales) for cause in kind(robot, meant)]
    found += _gravity(bench, meant)
    return [
        Finding(kind, tuple(robot.joint_names[j] for j in joints), f"{name}: {wrong}. {evidence} {remedy}")
        for kind, joints, wrong, remedy in found
    ]


def _names(robot: Robot, joints: list[int]) -> str:
    return listed(robot.joint_names[j] for j in joints)


def _swaps(robot: Robot, meant: Trial) -> Iterator[_Cause]:
    positions, torques = meant.reading.positions, meant.reading.torques
    orders = [("columns", "--position and --effort", positions)]
    if positions != torques:
        orders = [("positions", "--position", positions), ("torques", "--effort", torques)]
    for what, options, order in orders:
        if joints := [j for j, column in enumerate(order) if column != j]:
            places = ", ".join(str(column + 1) for column in order)
            remedy = f"List the columns with {options}; by their present places, the right order is {places}."
            yield "swapped", joints, f"the {what} of {_names(robot, joints)} are swapped", remedy


def _signs(robot: Robot, meant: Trial) -> Iterator[_Cause]:
    signs = list(zip(meant.reading.position_signs, meant.reading.torque_signs, strict=True))
    faults = {
        (1, -1): ("the torque of {} has the wrong sign", ["torque_sign"]),
        (-1, 1): ("the position of {} has the wrong sign", ["position_sign"]),
        (-1, -1): ("both position and torque of {} run against the description", ["position_sign", "torque_sign"]),
    }
    for pair, (wrong, keys) in faults.items():
        if joints := [j for j, own in enumerate(signs) if own == pair]:
            entries = ", ".join(f'"{robot.joint_names[j]}" = -1' for j in joints)
            value = "-1" if len(joints) == robot.size else f"{{ {entries} }}"
            settings = listed(f"`{key} = {value}`" for key in keys)
            undo = ", or take out a sign that is there" if robot.transmission is not None else ""
            remedy = f"Set {settings} under [drives] in a model file{undo}."
            yield "sign", joints, wrong.format(_names(robot, joints)), remedy


def _angles(robot: Robot, meant: Trial) -> Iterator[_Cause]:
    reading = meant.reading
    if reading.degrees:
        joints = [j for j, joint in enumerate(robot.joints) if joint.kind == "revolute"]
        yield "degrees", joints, "its angles are in degrees", "Pass --angle-unit deg."
    if reading.absolute:
        joints = list(range(1, robot.size))
        wrong = f"the angle of {_names(robot, joints)} is measured from the base, and not from the link before"
        coupling = np.tril(np.ones((robot.size, robot.size), int)).tolist()
        remedy = (
            "Subtract the previous joint's column from each. If the motors turn with these angles, as through belts "
            f'from the base, instead set `coupling = {coupling}` and `motor_side = "position"` under [drives] in a '
            "model file."
        )
        yield "absolute", joints, wrong, remedy
    if joints := [j for j, zero in enumerate(reading.zeros) if abs(zero) > 1e-9]:
        before = robot.transmission.zero * reading.position_signs if robot.transmission else np.zeros(robot.size)
        entries = ", ".join(
            f'"{name}" = "{round(np.degrees(zero), 1):g} deg"' if joint.kind == "revolute" else f'"{name}" = {zero:g}'
            for name, joint, zero in zip(robot.joint_names, robot.joints, before + reading.zeros, strict=True)
            if abs(zero) > 1e-9
        )
        sizes = listed(f"{abs(np.degrees(reading.zeros[j])):.0f}°" for j in joints)
        wrong = f"the angle of {_names(robot, joints)} is measured from {sizes} off the description's zero"
        remedy = f"Set `zero = {{ {entries} }}` under [drives] in a model file."
        if other := other_built_in(robot, reading.zeros):
            remedy = f"The built-in {other} has that zero: give it in place of {robot.name}. Or s{remedy[1:]}"
        yield "zero", joints, wrong, remedy


def _scales(robot: Robot, meant: Trial) -> Iterator[_Cause]:
    """Of the torque's time, and of its units."""
    if meant.reading.shift:
        yield "lag", [], lag_words(meant.lag), LAG_REMEDY
    if meant.reading.scaled:
        told = np.flatnonzero(meant.doubts < 0.15)
        usual = np.sort(meant.gains[told])[len(told) // 2] if len(told) else 1.0
        factors = meant.gains / usual
        if joints := [int(j) for j in told if abs(np.log(factors[j])) > np.log(_UNEQUAL)]:
            figures = listed(f"{factors[j]:.2g} at {robot.joint_names[j]}" for j in joints)
            wrong = (
                f"its efforts are not in one unit, as with motor currents: next to the rest, their scale is {figures}"
            )
            yield "current", joints, wrong, MISNAMED_REMEDY


def _gravity(bench: Bench, meant: Trial) -> Iterator[_Cause]:
    if meant.reading.weightless:
        left, along = bench.gravity_left(meant)
        if along < -0.5:
            yield "gravity", [], "gravity pulls the other way than described", UPSIDE_DOWN_REMEDY
        else:
            yield "gravity", [], f"gravity has been removed from the torque: {left:.0%} of it is left", GRAVITY_REMEDY


def lag_words(lag: float) -> str:
    return f"the torque is logged {1000 * abs(lag):.0f} ms {'after' if lag > 0 else 'before'} the position"
