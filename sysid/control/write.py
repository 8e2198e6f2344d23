"""From a fit to a controller's files."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from pathlib import Path

from sysid.control import c, python
from sysid.control.controller import Controller, controller_of
from sysid.control.inverse_servo import MOST_LOSS, InverseServo
from sysid.control.loop import DEFAULT_RATE, Loop
from sysid.control.observer import observer_design
from sysid.control.printing import GENERATED
from sysid.control.robustness import Robustness, robustness_of
from sysid.errors import SysidError
from sysid.estimation.posterior import has_servos
from sysid.files import PathLike, check_ours, write_texts
from sysid.identification.currents import require_torque
from sysid.identification.finding_words import finding_warnings
from sysid.identification.fit import Fit, as_fit, file_of
from sysid.tables import percent
from sysid.wording import listed

LANGUAGES: dict[str, Callable[[Controller | InverseServo, Path, bool], dict[Path, str]]] = {
    ".py": python.files,
    ".c": c.files,
}
_NOTICEABLE_DEPARTURE = 0.01  # of the torque: the error of a good fit
_LARGE_DEADBAND = 0.02  # large moves, so about a degree: a centimetre at the tool, half a metre out
_SMALLEST, _LARGEST = 1e-9, 1e9  # of an option, well within single precision


@dataclass(frozen=True, eq=False)
class WrittenController:
    fit: Fit
    controller: Controller
    paths: tuple[Path, ...]
    caveats: tuple[str, ...] = ()  # of the units, and of what was ignored; the files carry them too

    @cached_property
    def robustness(self) -> Robustness:
        """How the loop does on arms drawn from the posterior. It is worked out when first asked for."""
        return robustness_of(self.fit, self.controller)

    @cached_property
    def warnings(self) -> tuple[str, ...]:
        return tuple(_warnings(self))


@dataclass(frozen=True, eq=False)
class WrittenInverse:
    fit: Fit
    controller: InverseServo
    paths: tuple[Path, ...]
    warnings: tuple[str, ...]


def write_controller(
    fit: Fit | PathLike,
    path: PathLike,
    *,
    rate: float | None = None,
    bandwidth: float | None = None,
    gravity: bool = True,
    friction: bool = True,
    deadband: float | None = None,
    max_torque_rate: float | None = None,
    single: bool = False,
    ignore: Iterable[str] = (),
    torque: bool = False,
    inputs: Iterable[PathLike] = (),
) -> WrittenController | WrittenInverse:
    """Write a .py file, or a .c file and its header, for the fit's physically consistent arm.

    `rate`, by default 1000, and `bandwidth` are in Hz. Without `gravity` or `friction`, the laws leave that to the
    robot. A `deadband`, in rad or m, raises the gains of the joints that friction could hold further from their goal.
    `max_torque_rate`, in N·m/s or N/s, adds the function `limit_rate`. `single` makes C use float.

    A fit of servos gives their inverse model, by default at the rate of its logs and not 1000 Hz. With `torque` it
    gives the laws of torque all the same.

    None of `inputs` is ever written over, and the first is named as the fit's file.
    """
    path, inputs = Path(path), (*inputs, *file_of(fit))
    fit = as_fit(fit, "write_controller")
    if path.suffix not in LANGUAGES:
        raise SysidError(f"{path}: a controller's name must end in {' or '.join(LANGUAGES)}, which sets its language.")
    if path.stem.lower() == "math":
        raise SysidError(f"{path}: this name would hide the math library, which the controller needs. Choose another.")
    _check_positive("--deadband", deadband, "rad or m")
    _check_positive("--max-torque-rate", max_torque_rate, "N·m/s or N/s")
    warnings = require_torque(fit, ignore)
    origin = [*_origin(fit, inputs), *(f"WARNING: {warning}" for warning in warnings)]
    if passive := [joint.name for joint in fit.robot.joints if joint.passive]:
        raise SysidError(
            f"{fit.robot.name}: no motor drives {listed(passive, 4)}, and these controllers need one at every joint. "
            "Write the model with sysid export, and design a controller for an underactuated arm from that."
        )
    if has_servos(fit.posterior) and not torque:
        if (bandwidth, deadband, max_torque_rate) != (None, None, None) or not (gravity and friction):
            raise SysidError(
                "A fit of servos gives commands, and their own loops set the bandwidth and bear the weight. Leave out "
                "--bandwidth, --deadband, --max-torque-rate, --no-gravity and --no-friction, or add "
                "--torque for motors that take a torque too."
            )
        inverse = InverseServo(fit.arm, _command_rate(fit, rate), tuple(origin))
        return WrittenInverse(fit, inverse, _written(inverse, path, single, inputs), (*warnings, *_of_inverse(fit)))
    if fit.posterior.motion and not fit.posterior.motion.scale_known:
        raise SysidError(
            f"{fit.robot.name}: the logs had no torque, so the size of every torque rests on the nominal masses. "
            "Identify again with a known gain or mass, as --known kp=20, before you send torques."
        )
    loop = Loop.checked(DEFAULT_RATE if rate is None else rate, bandwidth)
    controller = replace(
        controller_of(fit.arm, loop, gravity=gravity, origin=origin),
        friction=friction,
        deadband=deadband,
        max_torque_rate=max_torque_rate,
        observer=observer_design(fit, loop.rate),
    )
    return WrittenController(fit, controller, _written(controller, path, single, inputs), warnings)


def _command_rate(fit: Fit, given: float | None) -> float:
    if given is None:
        return float(f"{max(fit.logs, key=lambda log: log.seconds).rate:.2g}")
    return Loop.checked(given).rate


def _of_inverse(fit: Fit) -> Iterator[str]:
    yield from finding_warnings(fit)
    if locking := [joint.name for joint in fit.arm.joints if joint.drive.servo_friction > MOST_LOSS]:
        yield f"the gear of {listed(locking, 4)} seems to lose most of its torque. Only {MOST_LOSS:.0%} is made up for."
    if free := [joint.name for joint in fit.arm.joints if joint.limits.upper - joint.limits.lower == float("inf")]:
        yield f"the description gives no range for {listed(free, 4)}, so that command is not clamped."


def _written(
    controller: Controller | InverseServo, path: Path, single: bool, inputs: tuple[PathLike, ...]
) -> tuple[Path, ...]:
    texts = LANGUAGES[path.suffix](controller, path, single)
    for header in texts.keys() - {path}:
        check_ours(header, GENERATED, "a header")
    write_texts(texts, inputs=inputs)
    return tuple(texts)


def _check_positive(option: str, value: object, unit: str) -> None:
    if value is not None and not (isinstance(value, Real) and _SMALLEST <= float(value) <= _LARGEST):
        raise SysidError(f"{option} must be a number between {_SMALLEST:g} and {_LARGEST:g} {unit}, and not {value!r}.")


def _origin(fit: Fit, inputs: tuple[PathLike, ...]) -> list[str]:
    name = f"{Path(inputs[0]).name}, " if inputs else ""
    return [
        f"Fit: {name}by {fit.settings.method}, with {percent(fit.scores.held_out[-1])} held-out error.",
        *(f"Log: {Path(log.name).name}, {log.seconds:.0f} s, samples' SHA-256 {log.sha256[:16]}" for log in fit.logs),
    ]


def _warnings(written: WrittenController) -> Iterator[str]:
    robustness = written.robustness
    yield from written.caveats
    yield from finding_warnings(written.fit)
    if written.fit.physical.cost.large:
        yield written.fit.physical.cost.message
    for law, unstable in robustness.unstable.items():
        if unstable.soft > unstable.share / 2:
            remedy = "It is too soft to hold them against gravity in every pose: raise --bandwidth."
        else:
            remedy = "Its gain is too high for them: lower --bandwidth, or identify from a log with more acceleration."
        if unstable.share:
            yield f"{law} is unstable on {unstable.share:.0%} of the arms that the fit allows. {remedy}"
    yield from _deadband_warnings(written.controller)
    if robustness.departure > _NOTICEABLE_DEPARTURE and robustness.departure_in_stds > 1:
        yield (
            "the controller is built from the nearest physically consistent arm, whose torque is "
            f"{percent(robustness.departure)} from the fit's prediction over the joints' whole travel. "
            "The log may hold an effect that the model lacks, or cover too little."
        )
    if free := [joint.name for joint in written.controller.arm.joints if joint.limits.effort == float("inf")]:
        yield f"the description gives no effort limit for {', '.join(free)}, so that torque is not clamped."


def _deadband_warnings(controller: Controller) -> Iterator[str]:
    """Of `control`. With a dead band that was asked for, also of `feedforward`."""
    asked, joints = controller.deadband, controller.arm.joints
    for law, holding in controller.holding.items():
        wide = [
            f"{joint.name} {deadband:.2g} {joint.position_unit}"
            for joint, deadband in zip(joints, holding.deadband, strict=True)
            if deadband > (asked or _LARGE_DEADBAND * joint.large_move)
        ]
        if not wide:
            continue
        evidence = f"under {law}, friction can hold {listed(wide)} from the goal."
        if asked:
            yield (
                f"{evidence} A loop at {controller.loop.rate:g} Hz cannot hold the gains for a dead band of {asked:g}: "
                "raise --rate, or accept a wider one."
            )
        elif law == "control":
            yield f"{evidence} --deadband {_LARGE_DEADBAND:g} raises the gains of the joints that need it."
