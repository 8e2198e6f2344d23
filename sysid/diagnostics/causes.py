"""Put the best hypothesis into words: the mistake, the evidence and the remedy."""

from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.excerpt_regression import ExcerptRegression, HypothesisFit
from sysid.diagnostics.hypothesis import Hypothesis
from sysid.diagnostics.misalignment import angle_between
from sysid.diagnostics.model_lines import other_built_in, zero_setting
from sysid.diagnostics.stepwise import REVERSED
from sysid.errors import Finding, Message, ModelKeys
from sysid.robot.robot import Robot
from sysid.tables import percent
from sysid.wording import listed

_UNEQUAL = 1.25  # torque constants are commonly this far from their data sheets
_MEASURED = 0.15  # a log gain with a larger standard deviation could be that far off by chance
_ROUNDING = 1e-9  # rad

GRAVITY_REMEDY = (
    "Log the whole torque, or add the controller's gravity torque back. If the arm really moves in a level plane, "
    'set `gravity` (or plane = "horizontal") in a model file.'
)
CURRENT_REMEDY = (
    "Give `torque_constant` under [drives] in a model file, with `gear` and `motor_side` if it is the motor's own. "
    "To find the constants, add a log with a weighed load: --loaded LOG --load-mass KG."
)
MISNAMED_REMEDY = f"{CURRENT_REMEDY} A column that is named as a torque gets no constant, so rename any such."
LAG_REMEDY = "Log both with one clock and through the same filter, or shift the torque's column."


class _Cause(NamedTuple):
    kind: str
    joints: list[int]
    mistake: str
    remedy: str
    asks_for: ModelKeys = ModelKeys.NONE


def causes(
    name: str, regression: ExcerptRegression, logged: HypothesisFit, best: HypothesisFit, rival: HypothesisFit | None
) -> list[Finding]:
    """A finding for each mistake that `best` supposes.

    `logged` is the fit of the log as it is. A `rival` fits as well as `best`, and the last finding says so.
    """
    robot = regression.robot
    old, new = (fit.errors[np.argsort(fit.hypothesis.torques)] for fit in (logged, best))  # by the logged column
    most = int(np.argmax(old - new))
    fall = f"from {percent(old[most])} to {percent(new[most])}"
    evidence = f"Allowing for that, the error at {robot.joint_names[most]} falls {fall}."
    found = _causes(regression, best)
    kinds = {cause.kind for cause in found}
    others = [cause for cause in _causes(regression, rival) if cause.kind not in kinds] if rival else []
    if found and others:
        mistakes, remedies = listed(cause.mistake for cause in others), " ".join(cause.remedy for cause in others)
        both = f"{found[-1].remedy} This log fits as well if instead {mistakes}. If it is that: {remedies}"
        asks_for = reduce(or_, (cause.asks_for for cause in others), found[-1].asks_for)
        found[-1] = found[-1]._replace(remedy=both, asks_for=asks_for)
    return [
        Finding(
            kind, tuple(robot.joint_names[j] for j in joints), Message(name, f"{mistake}. {evidence} {remedy}", keys)
        )
        for kind, joints, mistake, remedy, keys in found
    ]


def upside_down_remedy(robot: Robot) -> str:
    return (
        f"If the arm hangs from above, set {_gravity_setting(-robot.gravity)} in a model file. If not, check where its "
        "angles are zero (`zero` under [drives])."
    )


def lag_words(lag: float) -> str:
    return f"the torque is logged {1000 * abs(lag):.0f} ms {'after' if lag > 0 else 'before'} the position"


def _causes(regression: ExcerptRegression, fit: HypothesisFit) -> list[_Cause]:
    robot, hypothesis = regression.robot, fit.hypothesis
    return [
        *_swaps(robot, hypothesis),
        *_signs(robot, hypothesis),
        *_angle_conventions(robot, hypothesis),
        *_tilt(robot, hypothesis),
        *_zeros(robot, hypothesis),
        *_lag(fit),
        *_gains(robot, fit),
        *_gravity(regression, fit),
    ]


def _names(robot: Robot, joints: list[int]) -> str:
    return listed(robot.joint_names[j] for j in joints)


def _swaps(robot: Robot, hypothesis: Hypothesis) -> Iterator[_Cause]:
    positions, torques = hypothesis.positions, hypothesis.torques
    orders = [("columns", "--position and --effort", positions)]
    if positions != torques:
        orders = [("positions", "--position", positions), ("torques", "--effort", torques)]
    for what, options, order in orders:
        if joints := [j for j, column in enumerate(order) if column != j]:
            places = ", ".join(str(column + 1) for column in order)
            remedy = f"List the columns with {options}; by their present places, the right order is {places}."
            yield _Cause("swapped", joints, f"the {what} of {_names(robot, joints)} are swapped", remedy)


def _signs(robot: Robot, hypothesis: Hypothesis) -> Iterator[_Cause]:
    signs = list(zip(hypothesis.position_signs, hypothesis.torque_signs, strict=True))
    faults = {
        (1, -1): ("the torque of {} has the wrong sign", ["torque_sign"]),
        (-1, 1): ("the position of {} has the wrong sign", ["position_sign"]),
        (-1, -1): ("both position and torque of {} run against the description", ["position_sign", "torque_sign"]),
    }
    for pair, (mistake, keys) in faults.items():
        if joints := [j for j, own in enumerate(signs) if own == pair]:
            entries = ", ".join(f'"{robot.joint_names[j]}" = -1' for j in joints)
            value = "-1" if len(joints) == robot.size else f"{{ {entries} }}"
            settings = listed(f"`{key} = {value}`" for key in keys)
            undo = ", or take out a sign that is there" if robot.transmission is not None else ""
            remedy = f"Set {settings} under [drives] in a model file{undo}."
            yield _Cause("sign", joints, mistake.format(_names(robot, joints)), remedy, ModelKeys.DRIVES)


def _angle_conventions(robot: Robot, hypothesis: Hypothesis) -> Iterator[_Cause]:
    if hypothesis.degrees:
        joints = [j for j, joint in enumerate(robot.joints) if joint.kind == "revolute"]
        yield _Cause("degrees", joints, "its angles are in degrees", "Pass --angle-unit deg.")
    if hypothesis.absolute:
        joints = list(range(1, robot.size))
        mistake = f"the angle of {_names(robot, joints)} is measured from the base, and not from the link before"
        coupling = np.tril(np.ones((robot.size, robot.size), int)).tolist()
        remedy = (
            "Subtract the previous joint's column from each. If the motors turn with these angles, as through belts "
            f'from the base, instead set `coupling = {coupling}` and `motor_side = "position"` under [drives] in a '
            "model file."
        )
        yield _Cause("absolute", joints, mistake, remedy, ModelKeys.DRIVES)


def _zeros(robot: Robot, hypothesis: Hypothesis) -> Iterator[_Cause]:
    joints = [j for j, zero in enumerate(hypothesis.zeros) if abs(zero) > _ROUNDING]
    if not joints:
        return
    totals = np.array(hypothesis.zeros)
    if robot.transmission:
        totals += robot.transmission.zero * hypothesis.position_signs
    sizes = listed(f"{abs(np.degrees(hypothesis.zeros[j])):.0f}°" for j in joints)
    mistake = f"the angle of {_names(robot, joints)} is measured from {sizes} off the nominal zero"
    setting = f"{zero_setting(robot, totals)} under [drives] in a model file"
    remedy = f"Set {setting}."
    if other := other_built_in(robot, hypothesis.zeros):
        remedy = f"The built-in {other} has that zero: give it in place of {robot.name}. Or set {setting}."
    first, *other_roots = (body for body in robot.bodies if body.parent < 0)
    if first.coordinate in joints and not other_roots and hypothesis.gravity is None:
        remedy += (
            f" At {robot.joint_names[first.coordinate]}, that is the same as a base that is turned so far about the "
            "joint's axis, and it mends either."
        )
    yield _Cause("zero", joints, mistake, remedy, ModelKeys.DRIVES)


def _tilt(robot: Robot, hypothesis: Hypothesis) -> Iterator[_Cause]:
    if hypothesis.gravity is None:
        return
    gravity = np.array(hypothesis.gravity)
    if robot.lengths is None:
        angle = np.degrees(angle_between(gravity, robot.gravity))
        mistake = f"the base is not mounted as described: gravity is {angle:.0f}° from its nominal direction"
        yield _Cause("gravity", [], mistake, f"Set {_gravity_setting(gravity)} in a model file.", ModelKeys.TOP)
        return
    # A planar arm feels only the part within its plane, whose size its unknown lengths can make up for.
    normal = robot.bodies[0].rotation @ robot.bodies[0].axis
    downhill = gravity - normal * (normal @ gravity)
    downhill *= np.linalg.norm(gravity) / np.linalg.norm(downhill)
    remedy = (
        f"If that plane is vertical, set {_gravity_setting(downhill)} in a model file. If it only slopes, multiply "
        "that by the sine of its slope, which the log cannot tell."
    )
    yield _Cause("gravity", [], "gravity pulls within the arm's plane otherwise than described", remedy, ModelKeys.TOP)


def _gravity_setting(gravity: Array) -> str:
    return f"`gravity = [{', '.join(f'{round(part, 2):zg}' for part in gravity)}]`"


def _lag(fit: HypothesisFit) -> Iterator[_Cause]:
    if fit.hypothesis.shift:
        yield _Cause("lag", [], lag_words(fit.lag), LAG_REMEDY)


def _gains(robot: Robot, fit: HypothesisFit) -> Iterator[_Cause]:
    measured = np.flatnonzero(fit.gain_stds < _MEASURED).tolist()
    if not fit.hypothesis.free_gains or not measured:
        return
    factors = fit.gains / np.sort(fit.gains[measured])[len(measured) // 2]
    if joints := [j for j in measured if abs(np.log(factors[j])) > np.log(_UNEQUAL)]:
        figures = listed(f"{factors[j]:.2g} at {robot.joint_names[j]}" for j in joints)
        mistake = f"its efforts are not in one unit, as with motor currents: next to the rest, their scale is {figures}"
        yield _Cause("current", joints, mistake, MISNAMED_REMEDY, ModelKeys.DRIVES)


def _gravity(regression: ExcerptRegression, fit: HypothesisFit) -> Iterator[_Cause]:
    if fit.hypothesis.free_gravity:
        size, along = regression.gravity_left(fit)
        if along < REVERSED:
            remedy = upside_down_remedy(regression.robot)
            yield _Cause("gravity", [], "gravity pulls the other way than described", remedy, ModelKeys.TOP)
        else:
            mistake = f"gravity has been removed from the torque: {percent(size)} of it is left"
            yield _Cause("gravity", [], mistake, GRAVITY_REMEDY, ModelKeys.TOP)
