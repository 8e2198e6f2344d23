"""Where the search starts: a regression on the smoothed states, so that the user gives no starting values."""

import numpy as np

from sysid.arrays import Array, rms
from sysid.drives.servo import USUAL_ERROR
from sysid.estimation.motion.link_prior import LinkPrior
from sysid.estimation.motion.parameterisation import Coordinates
from sysid.estimation.motion.servo_start import servo_starts
from sysid.estimation.motion.smoothed import Smoothed
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Activity

_WIDE = 3.0  # times the prior's sizes, so that the regression follows the log
_LEAST_FACTOR = 0.01  # of the logged torque: no arm is a hundred times as heavy as its description


def activity_of(coordinates: Coordinates, states: Smoothed, base: Array) -> Activity:
    """The torque is the logged one if there is any, and at least that of links with the base parameters `base`."""
    rigid = rms(coordinates.model.dynamics.regressor(states.q, states.qd, states.qdd) @ base)
    logged = rms(states.inputs[0])
    logged[list(coordinates.gain_of_motor)] = 0
    torque = np.maximum(rigid, logged)
    return Activity(np.maximum(torque, 1e-3 * torque.max() + 1e-12), rms(states.qd), rms(states.qdd))


def sizes_of(coordinates: Coordinates, states: Smoothed, activity: Activity) -> Array:
    """(coordinates,): the prior standard deviations of the drives' coordinates. Those of logarithms are 1."""
    robot = coordinates.model.robot
    distances = states.inputs[0] - states.q
    tracking = np.median(np.abs(distances), axis=0)
    sizes = np.ones(coordinates.size)
    for parameter, k in coordinates.column.items():
        duty = activity.duty(robot, parameter.motor)
        if k in coordinates.multiples:  # the torque of a servo whose gain is 1
            error = max(USUAL_ERROR * duty.travel, tracking[parameter.motor])
            duty = duty._replace(torque=error, speed=0.0, acceleration=0.0)
        if k not in coordinates.gains + coordinates.limits:
            sizes[k] = parameter.term.prior_sizes(duty)[parameter.place]
        if parameter.law == "command_offset":  # a wrong calibration may be far larger than is usual
            sizes[k] = max(sizes[k], abs(distances[:, parameter.motor].mean()))
    return sizes


def starts_of(
    coordinates: Coordinates,
    states: Smoothed,
    links: LinkPrior,
    sizes: Array,
    usual: Array,
    earlier: Posterior | None,
) -> list[Array]:
    """One or more choices of the values. `usual` is (values,) of bool: the terms to start with."""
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
        return [values]
    return servo_starts(coordinates, states, values, told)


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
    # A zero torque is fitted best by an arm without mass. So with a passive joint the inertia is held at the nominal
    # one, and the other joints' torque has a free factor instead.
    has_passive = not torque.any(axis=0).all()
    holding = 1e6 / abs(inertia @ mean) if has_passive else 0.0
    scale = rms(phi @ mean) + rms(torque) + 1e-12
    for _ in range(3):
        rows, logged = (phi / scale[:, None]).reshape(-1, len(mean)), (torque / scale).ravel()
        table = np.vstack([rows @ root, holding * inertia @ root, np.eye(root.shape[1])])
        target, free_factor = (np.pad(own, (0, 1 + root.shape[1])) for own in (logged - rows @ mean, logged))
        *change, excess = np.linalg.lstsq(np.column_stack([table, -free_factor * has_passive]), target, rcond=None)[0]
        values, factor = mean + root @ change, 1 + excess
        scale = rms(phi @ values - factor * torque) + 1e-12
    values /= max(factor, _LEAST_FACTOR)
    unsigned = [k for own, k in coordinates.column.items() if not own.coefficient.signed]
    values[unsigned] = values[unsigned].clip(0)
    return np.append(values, 0.0)
