"""Robustness analysis of a fit's controller: its stability and tracking error on arms drawn from the posterior."""

from dataclasses import dataclass

import numpy as np

from sysid.arrays import Array
from sysid.control.controller import Controller
from sysid.control.deadband import JointGains
from sysid.control.gains import POSES, loop_gains, mass_regressor
from sysid.control.loop import Loop
from sysid.control.model_routines import FRICTION_ONSET, smoothed_sign
from sysid.drives.columns import drive_columns, motor_state
from sysid.dynamics.model import History, Model
from sysid.dynamics.states import travel, typical_speeds, typical_states
from sysid.identification.fit import Fit
from sysid.robot.robot import Robot

ARMS = 100  # so that a share is good to a few percent
_BOUND = 0.95  # the share of the arms that stay below `Robustness.error_bound`
_PERIOD = 10.0  # s: of the trial motion
_HARMONICS = 5  # of the trial motion: up to 0.5 Hz, as in an ordinary task
_SAMPLES = 2000  # in a period: 200 Hz resolves the reversals
_MASS_STRIDE = 10  # samples over which the mass matrix hardly changes
_TORQUE_DELAY = 1.5  # ticks: from reading the reference to the middle of the held torque
_NUDGE = 1e-5  # rad or m: for central differences, whose two errors are then both near 1e-10


@dataclass(frozen=True)
class Instability:
    share: float  # of the arms, on which a law diverges in some pose
    soft: float  # the share on which gravity overcomes the law's stiffness; on the others its gain is too high


@dataclass(frozen=True, eq=False)
class Robustness:
    """Errors are each joint's RMS in rad or m under computed torque, with no sensor noise and no torque limit."""

    arms: int
    unstable: dict[str, Instability]  # for "control" and "feedforward"
    error: Array  # (joints,): the median over the arms
    error_bound: Array  # (joints,): 19 arms in 20 stay below it
    departure: float  # of the controller's torque from `Fit.predict`, as a share of that torque
    departure_in_stds: float  # the same, in the prediction's standard deviations


def robustness_of(fit: Fit, controller: Controller) -> Robustness:
    arm = controller.arm
    model = _with_terms_of(arm, fit.posterior.model)
    assumed = model.values(arm)
    drawn = np.array([model.values(sample) for sample in fit.sample(ARMS)])
    motion = trial_motion(arm)
    errors = tracking_errors(
        model, assumed, drawn, controller.loop, motion, fit.inadequacy, controller.added["control"]
    )

    q, qd, qdd = typical_states(arm, POSES)
    predicted = fit.predict(q, qd, qdd)
    departure = float(np.linalg.norm(model.torque(q, qd, qdd, assumed) - predicted.mean))
    return Robustness(
        arms=len(drawn),
        unstable=instability(model, controller, drawn),
        error=np.median(errors, axis=0),
        error_bound=np.quantile(errors, _BOUND, axis=0),
        departure=departure / float(np.linalg.norm(predicted.mean)),
        departure_in_stds=departure / max(float(np.linalg.norm(predicted.std)), 1e-300),
    )


def _with_terms_of(arm: Robot, model: Model) -> Model:
    """The arm and its samples may have rotors that the fit's own parameters hide in the links."""
    hidden = tuple(parameter for parameter in arm.drive_parameters if parameter not in model.drives)
    return Model(model.dynamics, model.drives + hidden)


def instability(model: Model, controller: Controller, drawn: Array) -> dict[str, Instability]:
    """Of each law, at rest in poses all over the joints' travel, on arms with the values `drawn`, (arms, parameters).

    A law that assumes the mass matrix M̂ and cancels the stiffness Ĝ is stable on an arm with M and G = ∂τ/∂q if the
    eigenvalues of M⁻¹·M̂ are within the gain margin, and G − Ĝ + ω²·M̂ is positive definite. With gains added for a
    dead band the modes are not separate, and the whole sampled loop is tested in the pose of the highest gain.
    """
    loop, assumed = controller.loop, model.values(controller.arm)
    poses = typical_states(controller.arm, POSES)[0]
    masses, stiffnesses = mass_regressor(model, poses), _stiffness_regressor(model, poses)
    true_mass = np.moveaxis(masses @ drawn.T, -1, 0)  # (arms, poses, joints, joints)
    true_stiffness = np.moveaxis(stiffnesses @ drawn.T, -1, 0)

    def of_law(mass: Array, cancelled: Array | float, added: JointGains) -> Instability:
        stiffness = np.broadcast_to(loop.stiffness * mass + np.diag(added.kp), true_mass.shape[1:])
        damping = np.broadcast_to(loop.damping * mass + np.diag(added.kd), true_mass.shape[1:])
        gains = loop_gains(true_mass, mass)
        past_margin = ((gains <= 0) | (gains >= loop.gain_margin)).any(axis=(1, 2))
        if added.kp.any():
            worst = loop_gains(true_mass, damping)[..., -1].argmax(axis=1)
            growth, _ = loop.fastest_growth(true_mass[np.arange(len(drawn)), worst], stiffness[worst], damping[worst])
            past_margin |= growth >= 1
        closed_loop_stiffness = true_stiffness - cancelled + stiffness
        soft = (np.linalg.eigvalsh(closed_loop_stiffness) <= 0).any(axis=(1, 2))
        return Instability(float((past_margin | soft).mean()), float(soft.mean()))

    return {
        "control": of_law(masses @ assumed, stiffnesses @ assumed, controller.added["control"]),
        "feedforward": of_law(np.diag(controller.pd_inertias), 0.0, controller.added["feedforward"]),
    }


def _stiffness_regressor(model: Model, q: Array) -> Array:
    """(poses, joints, joints, parameters). Times the values, it gives ∂τ/∂q at rest.

    Ripple is left out: however steep it is, it can move the arm only by a part of its own short period.
    """
    rest, no_load = np.zeros(q.shape), np.zeros(len(model.names))
    changes = [
        model.regressor(q + nudge, rest, rest, no_load) - model.regressor(q - nudge, rest, rest, no_load)
        for nudge in _NUDGE * np.eye(q.shape[1])
    ]
    counted = [True] * model.rigid + [not parameter.term.periodic for parameter in model.drives]
    return np.stack(changes, axis=2) * counted / (2 * _NUDGE)


def trial_motion(arm: Robot) -> Array:
    """One period of q, q̇ and q̈, (3, samples, joints), over half of each joint's travel at up to 1.5 rad/s."""
    omega = 2 * np.pi / _PERIOD * np.arange(1, _HARMONICS + 1)
    waves = np.exp(1j * np.outer(np.arange(_SAMPLES) * _PERIOD / _SAMPLES, omega))
    phases = np.random.default_rng(0).random((_HARMONICS, arm.size))
    amplitudes = np.exp(2j * np.pi * phases) / omega[:, None]
    motion = np.array([(waves * (1j * omega) ** order @ amplitudes).real for order in range(3)])

    lower, upper = travel(arm)
    farthest, fastest, _ = np.abs(motion).max(axis=1)
    motion *= np.minimum((upper - lower) / 4 / farthest, typical_speeds(arm) / fastest)
    motion[0] += (lower + upper) / 2
    return motion


def tracking_errors(
    model: Model,
    assumed: Array,
    drawn: Array,
    loop: Loop,
    motion: Array,
    discrepancy: Array,
    added: JointGains | None = None,
) -> Array:
    """The RMS error (arms, joints) of computed torque with the values `assumed`, on arms with the values `drawn`.

    Near the reference, ë + 2ω·ė + ω²·e = M⁻¹·δτ, where δτ is the torque that the law gets wrong: by its values, by
    being late and by smoothing friction. The motion is periodic, so this is solved one frequency at a time. The
    model discrepancy, an RMS torque (joints,), is taken to be slow, and independent at each joint. Gains that
    are `added` for a dead band act through the motion's mean M⁻¹.
    """
    q, qd, qdd = motion
    step = _PERIOD / len(q)
    s = 2j * np.pi * np.fft.rfftfreq(len(q), step)[:, None]
    history = model.history(q, qd, qdd, step * np.arange(len(q)))
    regressor = model.regressor(q, qd, qdd, assumed, history)

    computed = regressor @ assumed + _smoothing_error(model, assumed, motion, history)
    applied = np.fft.irfft(np.fft.rfft(computed, axis=0) * np.exp(-s * _TORQUE_DELAY / loop.rate), axis=0)
    torque_error = applied[:, :, None] - regressor @ drawn.T  # (samples, joints, arms)

    mass = mass_regressor(model, q[::_MASS_STRIDE]) @ assumed
    inverse_mass = np.linalg.inv(mass).repeat(_MASS_STRIDE, axis=0)
    speed_error = qdd / (2 * loop.rate)  # a difference of positions is half a tick old
    unit, mobility = np.eye(q.shape[1]), inverse_mass.mean(axis=0)
    kp, kd = added or (0.0, 0.0)
    stiffness, damping = loop.stiffness * unit + mobility * kp, loop.damping * unit + mobility * kd
    disturbance = inverse_mass @ torque_error + damping @ speed_error[:, :, None]

    characteristic = (s * s)[:, None] * unit + s[:, None] * damping + stiffness
    error = np.fft.irfft(np.linalg.solve(characteristic, np.fft.rfft(disturbance, axis=0)), axis=0)
    from_discrepancy = (np.linalg.solve(stiffness, inverse_mass) ** 2).mean(axis=0) @ discrepancy**2
    return np.sqrt((error**2).mean(axis=0).T + from_discrepancy)


def _smoothing_error(model: Model, values: Array, motion: Array, history: History) -> Array:
    """What the smoothed sign of the speed changes in the torque, (samples, joints)."""
    q, qd, qdd = motion
    load = model.dynamics.regressor(q, qd, qdd) @ values[: model.rigid]
    exact = motor_state(model.robot.coupling, q, qd, qdd, load)
    smoothed = exact._replace(direction=smoothed_sign(np.clip(exact.speed / FRICTION_ONSET, -1, 1)))
    before, after = (drive_columns(model.drives, motors, history.memories) for motors in (exact, smoothed))
    return (after - before) * values[model.rigid :] @ model.joint_shares
