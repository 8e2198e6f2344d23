"""Where the search starts: a regression on the smoothed states, so that the user gives no starting values."""

import numpy as np

from sysid.arrays import Array
from sysid.drives.servo import SERVO_TERMS, USUAL_ERROR
from sysid.estimation.motion.coordinates import Coordinates
from sysid.estimation.motion.link_prior import LinkPrior
from sysid.estimation.motion.smoothed import DELAYS, Smoothed
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Activity
from sysid.regression.constrained import constrained_mean

_WIDE = 3.0  # times the prior's sizes, so that the regression follows the log
_SAG = (0.002, 0.3)  # of a large move: the least and the most by which the links' usual torque bends a servo
_LEAST_TIME_CONSTANT = 0.005  # s: damping / kp. Its square is the least rotor / kp.
_SATURATION = 0.7  # of the largest error: where the torque limit starts, so that the logs reach it


def activity_of(coordinates: Coordinates, states: Smoothed, base: Array) -> Activity:
    """The torque is the logged one if there is any, and at least that of links with the base parameters `base`."""
    rigid = _rms(coordinates.model.dynamics.regressor(states.q, states.qd, states.qdd) @ base)
    logged = _rms(states.inputs[0])
    logged[list(coordinates.gain_of_motor)] = 0
    torque = np.maximum(rigid, logged)
    return Activity(np.maximum(torque, 1e-3 * torque.max() + 1e-12), _rms(states.qd), _rms(states.qdd))


def sizes_of(coordinates: Coordinates, states: Smoothed, activity: Activity) -> Array:
    """(coordinates,): the prior standard deviations of the drives' coordinates. Those of logarithms are 1."""
    robot = coordinates.model.robot
    tracking = _rms(states.inputs[0] - states.q)
    sizes = np.ones(coordinates.size)
    for parameter, k in coordinates.column.items():
        duty = activity.duty(robot, parameter.motor)
        if k in coordinates.multiples:  # the torque of a servo whose gain is 1
            error = max(USUAL_ERROR * duty.travel, tracking[parameter.motor])
            duty = duty._replace(torque=error, speed=0.0, acceleration=0.0)
        if k not in coordinates.gains + coordinates.limits:
            sizes[k] = parameter.term.prior_sizes(duty)[parameter.place]
    return sizes


def start_of(
    coordinates: Coordinates,
    states: Smoothed,
    links: LinkPrior,
    sizes: Array,
    usual: Array,
    earlier: Posterior | None,
) -> Array:
    """(coordinates,). `usual` is (values,) of bool: the terms to start with."""
    model = coordinates.model
    values = np.zeros(coordinates.size - 1)
    values[: model.rigid] = links.mean
    told: set[int] = set(coordinates.fixed)
    if earlier:
        values[: model.rigid] = earlier.mean[: model.rigid]
        for parameter, value in zip(earlier.model.drives, earlier.mean[model.rigid :], strict=True):
            if parameter in coordinates.column:
                values[coordinates.column[parameter]] = value
                told.add(coordinates.column[parameter])
    elif len(coordinates.gains) < model.robot.size:
        values = _from_torque(coordinates, states, links, sizes, usual)
    values[list(coordinates.fixed)] = list(coordinates.fixed.values())
    if not coordinates.gains:
        return coordinates.of(values, 1.0)
    guessed = _from_commands(coordinates, states, values, told)
    values = np.where(np.isin(np.arange(len(values)), list(told)), values, guessed)
    known = [k for k in coordinates.gains if k in coordinates.fixed]
    return coordinates.of(values, float(np.exp(np.log(values[known or coordinates.gains]).mean())))


def _from_torque(coordinates: Coordinates, states: Smoothed, links: LinkPrior, sizes: Array, usual: Array) -> Array:
    """The values, by equation error at the joints without a servo. A passive joint's torque is zero."""
    model, (base, base_root, _) = coordinates.model, links
    joints = [joint for joint in range(model.robot.size) if joint not in coordinates.gain_of_motor]
    mean = np.pad(base, (0, len(model.drives)))
    phi = model.regressor(states.q, states.qd, states.qdd, mean)[:, joints]
    torque = states.inputs[0][:, joints]
    free = [k for own, k in coordinates.column.items() if usual[k] and own.motor in joints]
    drive_root = np.diag(sizes[: len(mean)])[:, free]
    root = _WIDE * np.hstack([np.pad(base_root, [(0, len(model.drives)), (0, 0)]), drive_root])
    unit = np.eye(model.robot.size)
    rest = np.zeros_like(states.q)
    inertia = sum(  # the slopes of the mass matrix's mean trace
        (model.regressor(states.q, rest, rest + unit[j], mean) - model.regressor(states.q, rest, rest, mean))[:, j]
        for j in joints
    )
    inertia = np.mean(inertia, axis=0)
    # Zero torque is fitted best by an arm without mass, so without any other the inertia is held at the nominal one.
    holding = 0.0 if torque.any() else 1e6 / abs(inertia @ mean)
    scale = _rms(phi @ mean) + _rms(torque) + 1e-12
    for _ in range(3):
        rows = (phi / scale[:, None]).reshape(-1, len(mean))
        target = (torque / scale).ravel() - rows @ mean
        table = np.vstack([rows @ root, holding * inertia @ root, np.eye(root.shape[1])])
        values = mean + root @ np.linalg.lstsq(table, np.pad(target, (0, 1 + root.shape[1])), rcond=None)[0]
        scale = _rms(phi @ values - torque) + 1e-12
    unsigned = [k for own, k in coordinates.column.items() if not own.coefficient.signed]
    values[unsigned] = values[unsigned].clip(0)
    return np.append(values, 0.0)


def _from_commands(coordinates: Coordinates, states: Smoothed, values: Array, told: set[int]) -> Array:
    """The values with the servos', from  command − q = (links' torque + damping·q̇ + rotor·q̈ + coulomb·sign q̇) / kp."""
    model, servos = coordinates.model, list(coordinates.gain_of_motor)
    torque = model.torque(states.q, states.qd, states.qdd, values[:-1])
    errors = states.inputs - states.q
    fits = {joint: _servo_regression(states, torque[:, joint], errors[:, :, joint], joint) for joint in servos}
    best = int(np.argmin(sum(np.log(misfit) for _, misfit in fits.values())))
    ratios = {joint: found[best] for joint, (found, _) in fits.items()}

    # Only a torque that varies tells the compliance, so all start from that of the joints where it does.
    moves = np.array([model.robot.joints[joint].large_move for joint in servos])
    weights = (torque[:, servos] * moves).var(axis=0) + 1e-30
    compliance = weights @ (np.array([ratios[joint][0] for joint in servos]) / moves**2) / weights.sum()
    usual_work = float((_rms(torque)[servos] * moves).max()) + 1e-12
    compliance = np.clip(compliance, _SAG[0] / usual_work, _SAG[1] / usual_work)
    told_gains = [values[k] * move**2 for k, move in zip(coordinates.gains, moves, strict=True) if k in told]
    stiffness = np.median(told_gains) if told_gains else 1 / compliance

    values = values.copy()
    for joint, move in zip(servos, moves, strict=True):
        places = {own.law: k for own, k in coordinates.column.items() if own.motor == joint}
        kp = values[places["kp"]] if places["kp"] in told else stiffness / move**2
        _, damping, rotor, coulomb, _ = ratios[joint]
        dampers = [name for name in ("viscous", "kd") if name in places and places[name] not in told]
        guesses: dict[str, float] = {
            "kp": kp,
            "delay": DELAYS[best],
            "rotor": kp * max(rotor, _LEAST_TIME_CONSTANT**2),
            "coulomb": kp * coulomb,
            "torque_limit": kp * _SATURATION * max(np.abs(errors[best, :, joint]).max(), _SAG[0] * move),
            "speed_limit": max(np.abs(states.qd[:, servos] / moves).max(), USUAL_ERROR) * move / _SATURATION,
            **{name: kp * max(damping, _LEAST_TIME_CONSTANT) / len(dampers) for name in dampers},
        }
        for name, guess in guesses.items():
            if name in places and (name in SERVO_TERMS or not values[places[name]]):
                values[places[name]] = guess
    return values


def _servo_regression(states: Smoothed, torque: Array, errors: Array, joint: int) -> tuple[Array, Array]:
    """For each of `DELAYS`: the five coefficients, of which all but the constant are not negative, and the misfit."""
    speed = states.qd[:, joint]
    direction = np.tanh(speed / (0.1 * _rms(speed) + 1e-12))
    phi = np.column_stack([torque, speed, states.qdd[:, joint], direction, np.ones(len(speed))])
    sizes = _rms(phi) + 1e-12
    phi = phi / sizes
    covariance = np.linalg.inv(phi.T @ phi + np.eye(5))
    found = np.array([constrained_mean(covariance @ (error @ phi), covariance, np.eye(4, 5)) for error in errors])
    return found / sizes, _rms(errors.T - phi @ found.T) + 1e-12


def _rms(signals: Array) -> Array:
    return np.sqrt(np.mean(signals**2, axis=0))
