"""What to expect of a fit's controller, on whole arms drawn from the posterior."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.control.inertia import POSES, loop_gains, mass_regressor
from sysid.control.listing import Controller
from sysid.control.loop import Loop
from sysid.control.routines import direction
from sysid.drives.columns import drive_columns, motor_state
from sysid.dynamics.model import Model
from sysid.dynamics.states import travel, typical_speeds, typical_states
from sysid.identification.fit import Fit
from sysid.robot.robot import Robot

ARMS = 100
_PERIOD, _SAMPLES = 10.0, 2000  # s: of the trial motion
_LATE = 1.5  # ticks: from reading the reference to the middle of the held torque


@dataclass(frozen=True)
class Instability:
    share: float  # of the arms, on which a law diverges in some pose
    soft: float  # the share on which gravity overcomes the law's stiffness; on the others its gain is too high


@dataclass(frozen=True, eq=False)
class Outlook:
    """Errors are each joint's RMS in rad or m under computed torque, with no sensor noise and no torque limit."""

    arms: int
    unstable: dict[str, Instability]  # for "control" and "feedforward"
    error: Array  # (joints,): the median over the arms
    error_bound: Array  # (joints,): 19 arms in 20 stay below it
    departure: float  # of the controller's torque from `Fit.predict`, as a share of that torque
    departure_in_stds: float  # the same, in the prediction's standard deviations


def outlook(fit: Fit, controller: Controller) -> Outlook:
    arm, loop = controller.arm, controller.loop
    model = _with_terms_of(arm, fit.posterior.model)
    own, drawn = model.values(arm), np.array([model.values(sample) for sample in fit.sample(ARMS)])
    q, qd, qdd = typical_states(arm, POSES)
    errors = tracking_errors(model, own, drawn, loop, trial_motion(arm), fit.inadequacy)
    predicted = fit.predict(q, qd, qdd)
    gap = float(np.linalg.norm(model.torque(q, qd, qdd, own) - predicted.mean))
    return Outlook(
        arms=len(drawn),
        unstable=instability(model, controller, drawn),
        error=np.median(errors, axis=0),
        error_bound=np.quantile(errors, 0.95, axis=0),
        departure=gap / float(np.linalg.norm(predicted.mean)),
        departure_in_stds=gap / float(np.linalg.norm(predicted.std) or 1e-300),
    )


def _with_terms_of(arm: Robot, model: Model) -> Model:
    """The arm and its samples may have rotors that the fit's own weights hide in the links."""
    hidden = tuple(term for term in arm.drive_parameters if term not in model.drives)
    return Model(model.dynamics, model.drives + hidden)


def instability(model: Model, controller: Controller, drawn: Array) -> dict[str, Instability]:
    """Of each law, at rest in poses all over the joints' travel, on arms with the weights `drawn`."""
    own, loop, q = model.values(controller.arm), controller.loop, typical_states(controller.arm, POSES)[0]
    masses, slopes = mass_regressor(model, q), _stiffness_regressor(model, q)
    mass, slope = (np.moveaxis(regressor @ drawn.T, -1, 0) for regressor in (masses, slopes))

    def judged(assumed: Array, cancelled: Array | float) -> Instability:
        gains = loop_gains(mass, assumed)
        stiff = ((gains <= 0) | (gains >= loop.gain_margin)).any(axis=(1, 2))
        soft = (np.linalg.eigvalsh(slope - cancelled + loop.stiffness * assumed) <= 0).any(axis=(1, 2))
        return Instability(float((stiff | soft).mean()), float(soft.mean()))

    return {"control": judged(masses @ own, slopes @ own), "feedforward": judged(np.diag(controller.pd_inertias), 0.0)}


def _stiffness_regressor(model: Model, q: Array, step: float = 1e-5) -> Array:
    """(poses, joints, joints, weights): times the weights, the derivative of the torque at rest by position."""
    rest, weights = np.zeros(q.shape), np.zeros(len(model.names))
    ahead, behind = (
        np.stack([model.regressor(q + nudge, rest, rest, weights) for nudge in side * np.eye(q.shape[1])], axis=2)
        for side in (step, -step)
    )
    return (ahead - behind) / (2 * step)


def trial_motion(arm: Robot) -> Array:
    """One period of q, q̇ and q̈, (3, samples, joints), over half of each joint's travel at up to 1.5 rad/s."""
    rng, omega = np.random.default_rng(0), 2 * np.pi / _PERIOD * np.arange(1, 6)
    waves = np.exp(1j * np.outer(np.arange(_SAMPLES) * _PERIOD / _SAMPLES, omega))
    amplitudes = np.exp(2j * np.pi * rng.random((len(omega), arm.size))) / omega[:, None]
    motion = np.array([(waves * (1j * omega) ** order @ amplitudes).real for order in range(3)])
    (lower, upper), peaks = travel(arm), np.abs(motion).max(axis=1)
    motion *= np.minimum((upper - lower) / 4 / peaks[0], typical_speeds(arm) / peaks[1])
    motion[0] += (lower + upper) / 2
    return motion


def tracking_errors(model: Model, own: Array, drawn: Array, loop: Loop, motion: Array, unknown: Array) -> Array:
    """The RMS error (arms, joints) of the law with the weights `own`, on arms with the weights `drawn`.

    Near the reference, ë + 2ω·ė + ω²·e = M⁻¹·δτ, where δτ is the torque that the law gets wrong: by its weights, by
    being late and by smoothing friction. The motion is periodic, so this is solved one frequency at a time. The
    RMS torque `unknown`, (joints,), that no weights express is taken to be slow, and independent at each joint.
    """
    q, qd, qdd = motion
    s = 2j * np.pi * np.fft.rfftfreq(len(q), _PERIOD / len(q))[:, None]
    motors = motor_state(model.robot.coupling, q, qd, qdd, model.dynamics.regressor(q, qd, qdd) @ own[: model.rigid])
    smoothing = drive_columns(model.drives, motors._replace(direction=direction(motors.speed))) - drive_columns(
        model.drives, motors
    )
    regressor = model.regressor(q, qd, qdd, own)
    sent = regressor @ own + smoothing * own[model.rigid :] @ model.joint_shares
    sent = np.fft.irfft(np.fft.rfft(sent, axis=0) * np.exp(-s * _LATE / loop.rate), axis=0)
    yielding = np.linalg.inv(mass_regressor(model, q[::10]) @ own).repeat(10, axis=0)
    push = yielding @ (sent[:, :, None] - regressor @ drawn.T)  # (samples, joints, arms)
    push += loop.damping / (2 * loop.rate) * qdd[:, :, None]  # a difference of positions is half a tick old
    error = np.fft.irfft(np.fft.rfft(push, axis=0) / (s * s + loop.damping * s + loop.stiffness)[:, None], axis=0)
    return np.sqrt((error**2).mean(axis=0).T + (yielding**2).mean(axis=0) @ unknown**2 / loop.stiffness**2)
