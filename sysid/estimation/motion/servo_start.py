"""Starting values for servos, from the regression

    command − q = (torque + damping·q̇ + rotor·q̈ + coulomb·sign q̇) / kp + constant

where the torque is that of the links and of any drive terms that are known already. A servo that often meets a limit
obeys this only while its error is small. A limit of torque and one of speed then look much alike, and a search does
not get from one to the other, so there is a start for each.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array, rms
from sysid.drives.servo import SERVO_TERMS, USUAL_ERROR
from sysid.estimation.motion.parameterisation import Coordinates
from sysid.estimation.motion.smoothed import DELAYS, Smoothed
from sysid.regression.constrained import constrained_mean

_SAG = (0.002, 0.3)  # of a large move: the least and the most by which the links' usual torque bends a servo
_LEAST_TIME_CONSTANT = 0.005  # s: damping / kp. Its square is the least rotor / kp.
_NEARLY = 0.7  # of the largest error or speed: a limit starts there or at its inverse, where the logs just feel it
_SATURATIONS = (0.4, 0.15, 0.05, 0.02)  # of the largest error: where the torque may meet its limit
_CLEARLY_BETTER = 0.8  # of the misfit without any limit


class _Regression(NamedTuple):
    delay: float
    ratios: Array  # (servos, 5): the coefficients, in the order above
    saturation: Array  # (servos,): the error at which the torque was taken to meet its limit
    misfit: float  # the geometric mean of the shares that are left unexplained


def servo_starts(coordinates: Coordinates, states: Smoothed, values: Array, told: Collection[int]) -> list[Array]:
    """Some choices of the `values`, with guesses for the servos' that are not `told`."""
    servos = list(coordinates.gain_of_motor)
    torque = coordinates.model.torque(states.q, states.qd, states.qdd, values[: coordinates.lag])[:, servos]
    unlimited = _regression(states, servos, torque, 1.0)
    moves = np.array([coordinates.model.robot.joints[joint].large_move for joint in servos])
    top_speed = max(np.abs(states.qd[:, servos] / moves).max(), USUAL_ERROR) * moves
    choices = [(unlimited._replace(saturation=_NEARLY * unlimited.saturation), top_speed / _NEARLY)]
    if any(k not in told for k in coordinates.limits):
        choices.append((unlimited, top_speed))  # a servo that slews only now and then still obeys the regression
        limited = [_regression(states, servos, torque, share) for share in _SATURATIONS]
        if min(own.misfit for own in limited) < _CLEARLY_BETTER * unlimited.misfit:
            choices += [(own, speed) for own in limited for speed in (top_speed, top_speed / _NEARLY**2)]
    return [_guessed(coordinates, values, told, torque, moves, *choice) for choice in choices]


def _regression(states: Smoothed, servos: list[int], torque: Array, share: float) -> _Regression:
    """With the best of `DELAYS`, and the error clipped at this share of its largest."""
    ratios, misfits, saturations = [], [], []
    for joint, own_torque in zip(servos, torque.T, strict=True):
        speed = states.qd[:, joint]
        direction = np.tanh(speed / (0.1 * rms(speed) + 1e-12))
        phi = np.column_stack([own_torque, speed, states.qdd[:, joint], direction, np.ones(len(speed))])
        sizes = rms(phi) + 1e-12
        phi = phi / sizes
        covariance = np.linalg.inv(phi.T @ phi + np.eye(len(sizes)))
        errors = states.inputs[:, :, joint] - states.q[:, joint]
        saturations.append(share * np.abs(errors).max(axis=1))
        errors = errors.clip(-saturations[-1][:, None], saturations[-1][:, None])
        not_negative = np.eye(len(sizes))[:-1]
        found = np.array([constrained_mean(covariance @ (error @ phi), covariance, not_negative) for error in errors])
        ratios.append(found / sizes)
        misfits.append((rms(errors.T - phi @ found.T) + 1e-12) / (errors[0].std() + 1e-12))
    misfit = np.exp(np.log(misfits).mean(axis=0))
    best = int(misfit.argmin())
    return _Regression(DELAYS[best], np.array(ratios)[:, best], np.array(saturations)[:, best], misfit[best])


def _guessed(
    coordinates: Coordinates,
    values: Array,
    told: Collection[int],
    torque: Array,
    moves: Array,
    regression: _Regression,
    speed_limits: Array,
) -> Array:
    # Only a torque that varies tells the compliance, so all start from that of the joints where it does.
    weights = (torque * moves).var(axis=0) + 1e-30
    compliance = weights @ (regression.ratios[:, 0] / moves**2) / weights.sum()
    usual_work = float((rms(torque) * moves).max()) + 1e-12
    compliance = np.clip(compliance, _SAG[0] / usual_work, _SAG[1] / usual_work)
    told_gains = [values[k] * move**2 for k, move in zip(coordinates.gains, moves, strict=True) if k in told]
    stiffness = np.median(told_gains) if told_gains else 1 / compliance

    values = values.copy()
    for servo, (joint, gain) in enumerate(coordinates.gain_of_motor.items()):
        places = {own.law: k for own, k in coordinates.column.items() if own.motor == joint and k not in told}
        kp = values[gain] if gain in told else stiffness / moves[servo] ** 2
        _, damping, rotor, coulomb, constant = regression.ratios[servo]
        guesses = {
            "kp": kp,
            "delay": regression.delay,
            "command_offset": -constant,
            "rotor": kp * max(rotor, _LEAST_TIME_CONSTANT**2),
            "coulomb": kp * coulomb,
            "torque_limit": kp * max(regression.saturation[servo], _SAG[0] * moves[servo]),
            "speed_limit": speed_limits[servo],
        }
        # Viscous friction is what sets the speed while the torque is at its limit, so the damping starts there.
        guesses["viscous" if "viscous" in places else "kd"] = kp * max(damping, _LEAST_TIME_CONSTANT)
        for name, k in places.items():
            if name in guesses and (name in SERVO_TERMS or not values[k]):
                values[k] = guesses[name]
    return values
