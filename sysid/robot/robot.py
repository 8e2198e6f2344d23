"""A fixed-base arm: joints, which are its coordinates, and the rigid bodies that they move."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sysid.arrays import Array
from sysid.drives.drive import Drive, DriveParameter
from sysid.robot.inertial import Inertial

Kind = Literal["revolute", "prismatic"]
GRAVITY = (0.0, 0.0, -9.81)  # m/s², unless a model file says otherwise
JOINT_LIMIT = 100
FIXED = -1  # the coordinate of a link that no joint moves, until it is welded to its parent
_LARGE_SLIDE = 0.2  # m: what a radian is to a revolute joint, at the reach of a usual link


@dataclass(frozen=True)
class Limits:
    """In rad or m, their rates of change, and N·m or N. Infinite where the description gives none.

    The soft limits and gains are ROS's safety controller's, which keeps the speed v and the effort τ at q within

        v ≤ v₊ = min(speed, k_position·(soft_upper − q)),    τ ≤ k_velocity·(v₊ − v)

    and likewise in the other direction.
    """

    lower: float = -math.inf
    upper: float = math.inf
    speed: float = math.inf
    effort: float = math.inf
    acceleration: float = math.inf
    deceleration: float = math.inf
    jerk: float = math.inf
    soft_lower: float = -math.inf
    soft_upper: float = math.inf
    k_position: float = math.inf  # 1/s
    k_velocity: float = math.inf  # N·m·s/rad or N·s/m
    fault: str = ""  # why one of them cannot be read. That stops the design of a motion, and nothing else.


@dataclass(frozen=True)
class Joint:
    """One coordinate. `terms` fixes which of the drive terms a fit has (True) or lacks (False)."""

    name: str
    kind: Kind = "revolute"
    limits: Limits = Limits()
    drive: Drive = field(default_factory=Drive)
    terms: Mapping[str, bool] = field(default_factory=dict)
    torque_constant: float | None = None  # the factor of that name in `Transmission.torque`, if one was stated
    geared: bool = False  # a gear ratio other than ±1 was stated
    fault: str = ""  # why its description cannot be read. Such a joint can only be locked, at zero.
    passive: bool = False  # it has no motor, so its torque is zero whatever a log says

    @property
    def position_unit(self) -> str:
        return "rad" if self.kind == "revolute" else "m"

    @property
    def large_move(self) -> float:
        """The distance by which speeds and travels count as small or large, in rad or m."""
        return 1.0 if self.kind == "revolute" else _LARGE_SLIDE

    @property
    def torque_unit(self) -> str:
        return "N·m" if self.kind == "revolute" else "N"


@dataclass(frozen=True, eq=False)
class Body:
    """A link with all that is fixed or locked to it. Its frame is that link's.

    The frame's pose in the parent's is (`rotation`, `translation`), followed by a turn about or a slide along
    `axis` by `multiplier`·q[`coordinate`] + `offset`. Only a mimic joint has a multiplier or an offset.
    """

    link: str
    joint: str  # of the description; a mimic joint is not among `Robot.joints`
    kind: Kind
    parent: int  # an earlier body, or −1 for the base
    rotation: Array  # (3, 3)
    translation: Array  # (3,), m
    axis: Array  # (3,), unit length, in this body's frame
    inertial: Inertial
    coordinate: int
    multiplier: float = 1.0
    offset: float = 0.0
    limits: Limits = Limits()  # a mimic joint's own. Any other's are in `Robot.joints`.


@dataclass(frozen=True, eq=False)
class Mechanism:
    """An arm's joints and bodies as they were described, before any joint was locked."""

    joints: tuple[Joint, ...]
    bodies: tuple[Body, ...]


@dataclass(frozen=True, eq=False)
class Transmission:
    """From what the logger wrote to the joints: q = `position` @ logged + `zero`, τ = `torque` @ logged."""

    position: Array  # (joints, joints)
    zero: Array  # (joints,)
    torque: Array  # (joints, joints)


@dataclass(frozen=True)
class Source:
    """Where a robot came from. Paths are absolute."""

    path: str = ""  # the file that the user named
    text: str = ""
    urdf_path: str = ""  # that file, or the one that it points to; empty unless the arm is a URDF's
    urdf: str = ""  # its text, after xacro
    mjcf_path: str = ""  # likewise for an MJCF
    mjcf: str = ""
    includes: Mapping[str, str] = field(default_factory=dict)  # the texts that it includes, by path from its folder

    @property
    def files(self) -> tuple[str, ...]:
        """Every file that was read, which no output may replace."""
        included = (os.path.join(os.path.dirname(self.mjcf_path), name) for name in self.includes)
        return tuple(filter(None, (self.path, self.urdf_path, self.mjcf_path, *included)))


@dataclass(frozen=True, eq=False, repr=False)
class Robot:
    """A description: the user's guess, a simulation's truth, or an identified arm.

    `lengths` is set for a planar arm only, and makes its lengths unknowns. Such an arm is a chain in which body i
    belongs to joint i, turns about its z axis, and has its link and centre of mass along its x axis; body i + 1
    sits at (`lengths[i]`, 0, 0).
    """

    name: str
    joints: tuple[Joint, ...]
    bodies: tuple[Body, ...]
    gravity: Array  # (3,), m/s², in the base frame
    coupling: Array  # (joints, joints): motor speeds, on the joint side of their gears, from joint speeds
    lengths: tuple[float, ...] | None = None
    transmission: Transmission | None = None
    columns: Mapping[str, Any] = field(default_factory=dict)  # the model file's [log] table
    source: Source = Source()
    notices: tuple[str, ...] = ()  # what the user should know about the description
    locked: Mapping[str, float] = field(default_factory=dict)  # the joints left out, and their positions in rad or m
    mechanism: Mechanism | None = None  # set if any joint is locked; see `locking.unlocked`

    @property
    def is_fully_driven(self) -> bool:
        return not any(joint.passive for joint in self.joints)

    @property
    def joint_names(self) -> tuple[str, ...]:
        return tuple(joint.name for joint in self.joints)

    @property
    def size(self) -> int:
        return len(self.joints)

    @property
    def drive_parameters(self) -> tuple[DriveParameter, ...]:
        """Those of the drive terms to which it gives a value."""
        return tuple(own for motor, joint in enumerate(self.joints) for own in joint.drive.parameters(motor))

    def drive_value(self, parameter: DriveParameter) -> float:
        return float(getattr(self.joints[parameter.motor].drive, parameter.coefficient.name))

    def drive_unit(self, parameter: DriveParameter) -> str:
        return parameter.coefficient.units[self.joints[parameter.motor].kind == "prismatic"]

    def with_drives(self, drives: Iterable[Drive]) -> Robot:
        """With another drive at each joint."""
        joints = (replace(joint, drive=drive) for joint, drive in zip(self.joints, drives, strict=True))
        return replace(self, joints=tuple(joints))

    def __repr__(self) -> str:
        return f"Robot({self.name!r}, joints={list(self.joint_names)})"
