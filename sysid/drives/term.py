"""What every drive term is: its parameters, its torque, its prior, and what becomes of it in an export."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Protocol

Value = Any  # an array of samples, or a SymPy expression while a program is recorded
Shape = tuple[float, ...]  # the values of a term's shape parameters, in their order

NO_CHANNELS: Mapping[str, Any] = MappingProxyType({})
TORQUE_UNITS = ("N·m", "N")  # units are given for a revolute joint, then for a prismatic one


def grows_with_torque(units: tuple[str, str]) -> bool:
    """Whether a value of these units doubles when every torque and mass does."""
    return units[0].startswith(("N", "kg"))


class Functions(Protocol):
    """All that a term may use beside +, −, × and division by a number. On arrays, this is NumPy."""

    def abs(self, x: Value, /) -> Value: ...
    def exp(self, x: Value, /) -> Value: ...
    def sqrt(self, x: Value, /) -> Value: ...
    def sin(self, x: Value, /) -> Value: ...
    def cos(self, x: Value, /) -> Value: ...
    def reciprocal(self, x: Value, /) -> Value: ...


class MotorState(NamedTuple):
    """The state of one motor, or of all with one column each, on the joint side of the gear."""

    position: Value
    speed: Value
    acceleration: Value
    load: Value  # the rigid bodies' torque on the motor
    direction: Value  # sign(speed), or what the caller puts in its place near a reversal
    channels: Mapping[str, Value] = NO_CHANNELS  # the log's other signals, by name
    memory: Value = None  # the state of the term that is being evaluated, if it has one


class Coefficient(NamedTuple):
    """A parameter in which the torque is linear. It is estimated with the base parameters."""

    name: str
    units: tuple[str, str]
    signed: bool = False  # whether it may be negative
    breakaway: bool = False  # whether it adds to the friction at zero speed and load, which is never negative


class ShapeParameter(NamedTuple):
    """A positive parameter in which the torque is not linear. The evidence chooses it from `DriveTerm.shapes`."""

    name: str
    units: tuple[str, str]
    default: float


class Duty(NamedTuple):
    """How hard one motor works in the logs. It sets the size at which a term is small or large."""

    torque: float  # RMS
    speed: float  # RMS
    acceleration: float  # RMS
    travel: float  # a large move: 1 rad, or what corresponds to that at a prismatic joint, in m


class DriveTerm(ABC):
    """One physical effect in a drive. Its torque at the motor is

        τ = Σ coefficientₖ · basisₖ(motor state, shape)

    The estimator, the payload, the generated controllers, the export and the plots know a term only through this class.
    """

    name: ClassVar[str]  # as in --with and --without
    title: ClassVar[str]  # as in a sentence
    coefficients: ClassVar[tuple[Coefficient, ...]]
    shape_parameters: ClassVar[tuple[ShapeParameter, ...]] = ()
    # The log's channels that it reads, with the value to assume where there is no log.
    # A term that has any is tried only where the user or the description asks for it.
    channels: ClassVar[Mapping[str, float]] = NO_CHANNELS

    # The log Bayes factor that it needs to be in a fit. At −∞ every fit has it.
    threshold: ClassVar[float]

    friction: ClassVar[bool] = False  # it opposes the motion, so that viscous and Coulomb friction can stand in for it
    dry: ClassVar[bool] = False  # it jumps when the motor reverses, and does not depend on the acceleration
    drifts: ClassVar[bool] = False  # it may differ from one log to the next, as with warmth
    inertial: ClassVar[bool] = False  # it is its one coefficient times the acceleration
    # It is proportional to the load, or to the load's magnitude if it is dry. No other term may read the load.
    follows_load: ClassVar[bool] = False
    designed_for: ClassVar[bool] = False  # gears often have it, so a designed motion should be able to show it
    has_memory: ClassVar[bool] = False  # it has `relaxation` and `likely_memory`
    # It depends on the position alone, with one shape parameter: a frequency, which is sought in the raw samples.
    periodic: ClassVar[bool] = False
    relative: ClassVar[bool] = False  # it is measured against the first motor, which therefore lacks it

    # The attribute of a URDF's <dynamics> and of an MJCF's <joint> that holds its one coefficient, of its own name.
    # Without one, an export folds friction into the terms that it can hold, and drops the rest.
    urdf_attribute: ClassVar[str | None] = None
    mjcf_attribute: ClassVar[str | None] = None

    @abstractmethod
    def basis(self, motor: MotorState, shape: Shape, f: Functions) -> Sequence[Value]:
        """The torque for one unit of each coefficient. It runs on arrays and on symbols."""

    @abstractmethod
    def prior_sizes(self, duty: Duty) -> Sequence[float]:
        """For each coefficient, its prior standard deviation: a value that would be a large share of the torque."""

    def shapes(self, prismatic: bool) -> Sequence[Shape]:
        """The shapes among which the evidence chooses."""
        return [self.default_shape]

    def can_show(self, shape: Shape, duty: Duty) -> bool:
        """Whether logs of this duty could tell the term, with this shape, from simpler ones."""
        return True

    def relaxation(self, motor: MotorState, shape: Shape, seconds: Value, f: Functions) -> tuple[Value, Value]:
        """(keep, target) for a step of so many seconds: memory ← keep·memory + (1 − keep)·target."""
        raise TypeError(f"{self.name} has no memory")

    def likely_memory(self, motor: MotorState, shape: Shape, f: Functions) -> Value:
        """The memory to assume where only the present state is known, and at the start of a motion."""
        raise TypeError(f"{self.name} has no memory")

    @property
    def default_shape(self) -> Shape:
        return tuple(parameter.default for parameter in self.shape_parameters)

    @property
    def usual(self) -> bool:
        """Whether a fit has it unless the logs speak against it."""
        return self.threshold <= 0
