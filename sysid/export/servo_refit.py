"""The servos that MJCF can hold, fitted to move as the identified ones do.

An actuator has no speed limit and no dead band, and a joint's friction follows neither the load nor the servo's torque.
Both arms are simulated on excerpts of the logs' commands, and the held values of each servo that has such a term are
moved to minimise the difference of position, by Gauss–Newton with a soft L1 loss. Values that were given stay.
So does the limit of torque: a lower one imitates a limit of speed, but leaves an arm that cannot lift its load.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import Drive, DriveParameter
from sysid.drives.servo import SERVO_TERMS
from sysid.drives.table import EVERY_TERM, MJCF_ATTRIBUTES
from sysid.dynamics.model import Model
from sysid.dynamics.rollout import Rollout
from sysid.dynamics.schedule import Inputs, schedule_of
from sysid.errors import SysidError
from sysid.estimation.motion.segments import SERVO_STEP
from sysid.estimation.motion_record import CommandExcerpts
from sysid.estimation.posterior import Posterior
from sysid.export.actuators import HELD
from sysid.export.losses import reduced
from sysid.notices import Notice
from sysid.robot.robot import Joint, Robot
from sysid.wording import listed

_REFITTED = ("kp", "kd", "viscous", "coulomb", "rotor", "delay")
_SMALL_ERROR = (
    0.002  # of a large move, about an encoder's count: larger differences count by their size, not its square
)
_NUDGE = 0.02  # of a value's size, for slopes. Sticking makes the motion rough over a shorter step.
_TETHER = 0.1  # of a small error at every sample: the price of moving a value by its size, which settles ties
_LEAST_LAG = 0.01  # s: the size of a delay, and the least size of damping/kp and of √(rotor/kp)
_WEAK = 0.5  # of the description's limit of torque: a lower one is pointed out
_MOST_STEPS = 15
_LEAST_GAIN = 0.003  # of the cost, in a step


class MotionLoss(NamedTuple):
    """Mean absolute differences of one joint's position, in rad or m."""

    joint: str
    error: float  # of the exported arm from the fit's, on the logs' commands
    fit_error: float  # of the fit's from the logs, held out


@dataclass(frozen=True, eq=False)
class ServoRefit:
    arm: Robot  # with only what MJCF holds
    folded: tuple[str, ...]  # the titles of the terms that it lacks
    losses: tuple[MotionLoss, ...]
    notices: tuple[str, ...]
    _unfitted: Robot  # likewise, before the refit

    def applied(self, sample: Robot) -> Robot:
        """Another arm of the same fit, from `without_unheld`, with the changes that the refit made to this one."""
        triples = zip(sample.joints, self._unfitted.joints, self.arm.joints, strict=True)
        return sample.with_drives(_carried_over(own.drive, old.drive, new.drive) for own, old, new in triples)


def without_unheld(arm: Robot, posterior: Posterior, states: Array) -> Robot:
    """With its friction folded by torque, and with the description's limit of torque where the logs showed none."""
    held, _ = reduced(arm, (*MJCF_ATTRIBUTES, "coupling"), states, posterior.activity)
    unheld = [term for name, term in SERVO_TERMS.items() if name not in HELD]
    drives = []
    for joint, nominal in zip(held.joints, posterior.robot.joints, strict=True):
        drive = joint.drive.without(unheld)
        if drive.kp and not drive.torque_limit:
            drive = drive.changed(
                torque_limit=nominal.drive.torque_limit or np.nan_to_num(joint.limits.effort, posinf=0)
            )
        drives.append(drive)
    return held.with_drives(drives)


def refit_servos(arm: Robot, posterior: Posterior, states: Array) -> ServoRefit:
    """`arm` is the physically consistent one of a fit that has servos."""
    if not (posterior.motion and posterior.motion.excerpts):
        raise SysidError("This fit has servos, but none of their commands to refit them on. Identify the arm again.")
    unfitted = without_unheld(arm, posterior, states)
    pairs = zip(arm.joints, unfitted.joints, strict=True)
    lacking = [[term for term in EVERY_TERM.values() if a.drive.has(term) and not b.drive.has(term)] for a, b in pairs]
    free = [own for motor, terms in enumerate(lacking) if terms for own in _free(arm, posterior, motor)]

    servos = [bool(joint.drive.kp) for joint in arm.joints]
    limits = [DriveParameter("torque_limit", motor) for motor, servo in enumerate(servos) if servo]
    folds = [DriveParameter(law, motor) for motor in range(arm.size) for law in ("viscous", "coulomb")]
    model = Model(posterior.model.dynamics, tuple(dict.fromkeys([*posterior.model.drives, *free, *limits, *folds])))
    replay = _Replay(model, servos, posterior.motion.excerpts)
    target = replay(np.pad(posterior.mean, (0, len(model.names) - len(posterior.mean)))[:, None])

    values, places = model.values(unfitted), [model.rigid + model.drives.index(own) for own in free]
    if free:
        sizes = np.array([_size(unfitted.joints[own.motor], own.law) for own in free])
        values[places] = _nearest(replay, target, values, places, sizes)
    drives = [joint.drive for joint in unfitted.joints]
    for own, value in zip(free, values[places].tolist(), strict=True):
        drives[own.motor] = drives[own.motor].changed(**{own.law: value})
    errors = np.abs(replay(values[:, None]) - target).mean(axis=(0, 2))
    losses = map(MotionLoss, arm.joint_names, errors.tolist(), posterior.motion.errors.held_out.tolist())
    folded = dict.fromkeys(term.title for terms in lacking for term in terms)
    return ServoRefit(
        unfitted.with_drives(drives), tuple(folded), tuple(losses), _weakness(arm, posterior.robot), unfitted
    )


def _weakness(arm: Robot, nominal: Robot) -> tuple[str, ...]:
    """Light motion may suggest a limit that is none, and in simulation the robot would then sink under a real load."""
    weak = [
        f"{joint.name} ({joint.drive.torque_limit:.2g} of {drawn.limits.effort:.3g} {joint.torque_unit})"
        for joint, drawn in zip(arm.joints, nominal.joints, strict=True)
        if 0 < joint.drive.torque_limit < _WEAK * drawn.limits.effort < np.inf
    ]
    words = (
        f"The identified limit of torque is far below the nominal one at {listed(weak, 3)}, and the simulated servo "
        "gives no more. If the real one does, identify again with --without torque_limit."
    )
    return (Notice("torque-limit", words),) if weak else ()


class _Replay:
    """The positions on all the excerpts, (samples, joints, arms), from a model's values, (parameters, arms)."""

    def __init__(self, model: Model, servos: list[bool], excerpts: CommandExcerpts) -> None:
        self.model, self._rollout, self._starts = model, Rollout(model, servos), excerpts.starts
        t = excerpts.step * np.arange(excerpts.commands.shape[1])
        self._schedules = [schedule_of(t, Inputs(t, own, servos), SERVO_STEP) for own in excerpts.commands]

    def __call__(self, values: Array) -> Array:
        with_lag = np.pad(values, [(0, 1), (0, 0)])
        starts = np.repeat(self._starts[:, :, None], values.shape[1], axis=2)
        runs = [self._rollout(own, with_lag, start) for own, start in zip(self._schedules, starts, strict=True)]
        return np.concatenate(runs)


def _free(arm: Robot, posterior: Posterior, motor: int) -> list[DriveParameter]:
    """An offset of the command can stand in for one of torque."""
    drive = arm.joints[motor].drive
    laws = list(_REFITTED)
    if drive.command_offset or (drive.offset and not drive.spring):
        laws.append("command_offset")
    given = {name for name, estimate in posterior.estimates.items() if estimate.source == "given"}
    parameters = [DriveParameter(law, motor) for law in laws]
    return [own for own in parameters if drive.kp and own.name not in given]


def _size(joint: Joint, law: str) -> float:
    """A large change of a value."""
    drive, error = joint.drive, _SMALL_ERROR * joint.large_move
    damping = max(drive.kd + drive.viscous, drive.kp * _LEAST_LAG)
    least = {
        "kd": damping,
        "viscous": damping,
        "coulomb": drive.kp * error,
        "rotor": drive.kp * _LEAST_LAG**2,
        "delay": _LEAST_LAG,
        "command_offset": error,
    }
    return max(abs(getattr(drive, law)), least.get(law, 0.0))


def _nearest(replay: _Replay, target: Array, values: Array, places: list[int], sizes: Array) -> Array:
    """The values at `places` with which the replay is nearest the target."""
    from scipy.optimize import least_squares

    model, count = replay.model, len(places)
    small = _SMALL_ERROR * np.array([joint.large_move for joint in model.robot.joints])[:, None]
    tether = _TETHER * np.sqrt(len(target))

    def residuals(moves: Array) -> Array:
        """(rows, arms), from moves that are (free values, arms), in their sizes."""
        lanes = np.repeat(values[:, None], moves.shape[1], axis=1)
        lanes[places] += sizes[:, None] * moves
        errors = np.nan_to_num((replay(lanes) - target) / small, nan=1e6).clip(-1e6, 1e6)
        return np.vstack([tether * moves, errors.reshape(-1, moves.shape[1])])

    def slopes(move: Array) -> Array:
        table = residuals(move[:, None] + _NUDGE * np.eye(count, count + 1))
        return (table[:, :-1] - table[:, -1:]) / _NUDGE

    def soft_l1(squares: Array) -> Array:
        """With its slope, and with no curvature, which makes each step one of reweighted least squares."""
        root = np.sqrt(1 + squares)
        loss = np.array([2 * (root - 1), 1 / root, np.zeros(len(root))])
        loss[0, :count], loss[1, :count] = squares[:count], 1  # the tether stays a square
        return loss

    signed = np.array([model.drives[place - model.rigid].coefficient.signed for place in places])
    lowest = np.where(signed, -np.inf, -values[places] / sizes)
    found = least_squares(
        lambda move: residuals(move[:, None])[:, 0],
        np.maximum(0, lowest + _NUDGE),
        slopes,
        bounds=(lowest, np.inf),
        loss=soft_l1,
        ftol=_LEAST_GAIN,
        max_nfev=_MOST_STEPS,
    )
    return values[places] + sizes * found.x


def _carried_over(sample: Drive, before: Drive, after: Drive) -> Drive:
    """Gains change by the same factors, and the rest by the same amounts, at the sample's scale of torque."""
    if not before.kp or before == after:
        return sample
    scale = sample.kp / before.kp
    damping = (sample.kd + sample.viscous) / (before.kd + before.viscous or 1)
    return sample.changed(
        kp=after.kp * scale,
        kd=after.kd * damping,
        viscous=after.viscous * damping,
        coulomb=max(0.0, sample.coulomb + scale * (after.coulomb - before.coulomb)),
        rotor=max(0.0, sample.rotor + scale * (after.rotor - before.rotor)),
        delay=max(0.0, sample.delay + after.delay - before.delay),
        command_offset=sample.command_offset + after.command_offset - before.command_offset,
    )
