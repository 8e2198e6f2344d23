"""What a column's label says: which quantity, of which joint, how it was obtained, and in which unit."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from sysid.logs import units
from sysid.logs.csv_writer import column_label

Words = tuple[str, ...]


class Role(IntEnum):
    """How a signal was obtained, best first."""

    MEASURED = 0
    PLAIN = 1
    FILTERED = 2
    INDIRECT = 3  # a command or a motor current, which stands in for a measured torque
    DESIRED = 4  # never taken unasked


class Label(NamedTuple):
    quantity: str = ""  # "time", "position", "effort", "other", or empty where the label does not say
    role: Role = Role.PLAIN
    joint: str = ""
    numbers: tuple[int, ...] = ()
    unit: str = ""  # a key of `units.FACTORS`, or an unknown unit as it was written
    extra: frozenset[str] = frozenset()  # words that mean nothing to us
    current: bool = False
    commanded: bool = False
    torque: bool = False  # it names a torque or force, by word or by unit, and not just an effort
    goal: bool = False  # it names something that was asked for, as a servo's command is
    sent: bool = False  # and by a word for what a servo is sent, where a "desired" one may be any controller's


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TIME = _set("t time times timestamp timestamps stamp stamps ts tout elapsed datetime clock zeit temps tiempo tempo")
_POSITION = _set("q qs pos posn position positions theta thetas th θ phi φ angle angles ang qpos jpos mp winkel")
_EFFORT = _set("tau taus τ torque torques torq trq tq tor effort efforts eff mt moment drehmoment force forces qfrc")
_ANY_EFFORT = _set("effort efforts eff")  # which drivers fill with whatever they have
_CURRENT = _set("current currents cur curr iq strom")
_WEAK = {"u": "effort", "i": "effort", "p": "position", "enc": "position", "encoder": "position"}
_OTHER = _set(
    "dq qd ddq qdd qdot qddot dot ddot dotdot dd dtheta ddtheta thetad thetadd omega vel vels velocity velocities qvel "
    "speed rate rpm acc accel acceleration accelerations qacc jerk dtau deriv derivative diff delta dt step period "
    "err error errors residual ext external fric friction grav gravity coriolis bias offset limit limits lim max "
    "kp kd ki gain stiffness damping window tcp ee cartesian pose wrench imu ft temp temperature voltage std var "
    "mode status flag name names seq"
)
_COMMANDED = _set("cmd cmds command commands commanded con ctrl control sent applied input pd pid")
_FEEDBACK = _set("fb fbk feedback")  # measured if it is a position; a torque may be part of a command
_ROLES = {
    Role.DESIRED: _set(
        "des desired d ref reference target targ tgt goal set setpoint sp demand dem soll plan planned ff feedforward "
        "model pred predicted nominal expected"
    ),
    Role.FILTERED: _set("filt filtered filter smooth smoothed lp lpf est estimate estimated hat"),
    Role.MEASURED: _set("meas measured measurement measure msr mes actual act real sensed present ist"),
}
_ACTION = _set("action actions")  # a policy's, which for a position is its goal
_SENT = _ACTION | _set("cmd cmds command commands commanded goal")
_PREDICTED = _set("ff feedforward model pred predicted nominal expected")  # desired, but sent to no servo
_NEUTRAL = _set("joint joints jnt j axis axes link state states field data value values in as of the angular gelenk")
_KNOWN = _TIME.union(_POSITION, _EFFORT, _CURRENT, _OTHER, _COMMANDED, _NEUTRAL, *_ROLES.values())
_JOINED = re.compile(
    "({0})?({1})({0})?".format(
        "|".join(sorted(word for word in _KNOWN - _POSITION - _EFFORT if len(word) > 2)),
        "|".join(sorted(_POSITION | _EFFORT)),
    )
)
_BRACKETS = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_SPELT_OUT = re.compile(r"(?<![^\W\d_])(mNm|kNm|Nmm|Ncm|mA|kN|[mk]?N[ ·⋅*._-]c?m|[µμ]s(?:ec)?)(?![^\W\d_])")
_PER_SECOND = re.compile(r"(rad|deg|°|rev|\bm|mm|nm)[ _]*(/|per|_)[ _]*s(ec)?(?![a-z])", re.IGNORECASE)


def words(text: str) -> Words:
    """In lower case, with numbers apart: actualQ_0 gives actual, q and 0."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKC", text))
    found = re.findall(r"[^\W\d_]+|[0-9]{1,9}|[°‰]|(?<=.)%", text.lower())
    return tuple(word.lstrip("0") or "0" for word in found)


class Vocabulary:
    """Reads labels, knowing a robot's joint names."""

    def __init__(self, joints: Iterable[str] = ()) -> None:
        joints = list(joints)
        self._exact = {
            column_label(joint, ending): Label(quantity, joint=joint)
            for joint in joints
            for ending, quantity in (("position",) * 2, ("effort",) * 2, ("velocity", "other"))
        }
        goal = Label("position", Role.DESIRED, goal=True, sent=True)
        self._exact |= {column_label(joint, "command"): goal._replace(joint=joint) for joint in joints}
        self._spellings: dict[Words, str] = {}
        for spell in (_without_joint, words):
            counts = Counter(map(spell, joints))
            self._spellings |= {spell(joint): joint for joint in joints if counts[spell(joint)] == 1}
        self._lengths = sorted({len(spelling) for spelling in self._spellings if spelling}, reverse=True)

    def read(self, text: str) -> Label:
        if text in self._exact:
            return self._exact[text]
        bare, unit = _take_unit(text[:300])
        if unit not in units.FACTORS and words(unit) in self._spellings:
            unit = ""
        else:
            text = bare
        if _PER_SECOND.search(text) or _PER_SECOND.search(unit):
            return Label("other")
        found = words(text)
        unnamed = _label(found, unit)
        for length in self._lengths:
            for start in range(len(found) - length + 1):
                if joint := self._spellings.get(found[start : start + length]):
                    named = _label(found[:start] + found[start + length :], unit)
                    # A joint may itself be called q1.
                    return named._replace(joint=joint) if named.quantity or not unnamed.quantity else unnamed
        return unnamed


def _without_joint(name: str) -> Words:
    """A joint called elbow_joint may be just elbow in a log."""
    rest = tuple(word for word in words(name) if word != "joint")
    return rest if any(word.isalpha() and word not in _KNOWN for word in rest) else words(name)


def _take_unit(text: str) -> tuple[str, str]:
    """The label without its bracketed unit, and that unit. Brackets may also hold an index or a role."""
    for match in reversed(list(_BRACKETS.finditer(text))):
        inside, rest = re.sub(r"^in ", "", match[1].strip()), f"{text[: match.start()]} {text[match.end() :]}"
        if units.unit_key(inside) in units.FACTORS:
            return rest, units.unit_key(inside)
        if re.fullmatch(r"[hms:.f]+:[hms.f]+", inside.lower()):
            return rest, "s"
        parts = {units.unit_key(part) for part in inside.split("/")}
        if len(parts) == 2 and any(parts <= {*a, *b} for a, b in _EITHER):
            return rest, "" if all(units.FACTORS[part] == 1 for part in parts) else inside
        index_or_role = re.fullmatch(r"[\d,: ]*", inside) or _KNOWN.intersection(words(inside))
        if (_PER_SECOND.search(inside) or not index_or_role) and inside != "-":
            return rest, inside
    return _SPELT_OUT.sub(lambda match: f" {units.unit_key(match[0])} ", text), ""


_EITHER = ((units.ANGLE, units.LENGTH), (units.TORQUE, units.FORCE))  # as in "rad/m", for joints of both kinds


def _label(found: Words, unit: str) -> Label:
    numbers = tuple(int(word) for word in found if word.isascii() and word.isdigit())
    said = {part for word in found if not word.isdigit() for part in _parts(word)}
    # One letter is a unit only at the end: pos_m1 is motor 1.
    spelt = [w for w in found if w in units.FACTORS and (len(w) > 1 or not w.isalpha() or w == found[-1])]
    if said & _POSITION or said & _EFFORT:  # q1_a is not in amperes, nor q1_min in minutes
        spelt = [w for w in spelt if w not in units.TIME and not (w in ("a", "n", "v") and said & _POSITION)]
    if not unit and spelt:
        unit = spelt[-1]
        said.discard(unit)
    quantity = _quantity(said, unit, numbers)
    current = quantity == "effort" and (unit in units.CURRENT or _is_current(said, unit))
    commanded = bool(said & _COMMANDED) or ("u" in said and not said & _EFFORT)
    role = next((role for role, marks in _ROLES.items() if said & marks), Role.PLAIN)
    if quantity == "position" and role == Role.PLAIN and said & _FEEDBACK:
        role, said = Role.MEASURED, said - _FEEDBACK
    if commanded and role == Role.MEASURED:
        commanded = False
    sent = bool(said & _SENT) and not said & (_ROLES[Role.DESIRED] - _SENT)
    if said & _ACTION and quantity in ("position", ""):
        role, said = Role.DESIRED, said - _ACTION
    elif commanded and (quantity == "position" or current):
        role = Role.DESIRED
    elif commanded or current or (quantity == "position" and {"state", "theta"} <= said):  # Franka's motor angle
        role = max(role, Role.INDIRECT)
    extra = said - _KNOWN - (set() if said & (_POSITION | _EFFORT | _CURRENT) else _WEAK.keys())
    if quantity == "effort" and "force" in said and said & {"x", "y", "z"}:
        quantity = "other"
    named_torque = bool(said & (_EFFORT - _ANY_EFFORT)) and unit not in units.RAW
    torque = quantity == "effort" and not current and (named_torque or unit in units.TORQUE or unit in units.FORCE)
    goal = (role == Role.DESIRED or commanded) and not said & _PREDICTED
    return Label(quantity, role, "", numbers, unit, frozenset(extra), current, commanded, torque, goal, sent)


def _parts(word: str) -> Iterable[str]:
    """Split words that were written as one, such as qdes and jointtorque."""
    match = None if word in _KNOWN else _JOINED.fullmatch(word)
    return filter(None, match.groups()) if match else [word]


def _is_current(said: set[str], unit: str) -> bool:
    return bool(said & {*_CURRENT, "i"}) and not said & _EFFORT and unit not in units.TORQUE


def _quantity(said: set[str], unit: str, numbers: tuple[int, ...]) -> str:
    position, effort = said & _POSITION, said & _EFFORT
    if said & _OTHER or (position and effort - {"force"} and position != {"q"}):
        return "other"
    if position or effort:
        return "effort" if effort else "position"
    if unit in units.ANGLE or unit in units.LENGTH:
        return "position"
    if unit in units.TORQUE or unit in units.FORCE or unit in units.CURRENT:
        return "effort"
    if (said & _TIME and not (numbers and said == {"t"})) or (unit in units.TIME and said <= {"header"}):
        return "time"
    if said & _CURRENT:
        return "effort"
    weak = [_WEAK[word] for word in sorted(said) if word in _WEAK and (numbers or word != "i")]
    return weak[0] if weak and said <= _KNOWN | _WEAK.keys() else ""
