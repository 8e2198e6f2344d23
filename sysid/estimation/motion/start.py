"""Where the search starts: a regression on the smoothed states, so that the user gives no starting values."""

import numpy as np

from sysid.arrays import Array
from sysid.drives.servo import USUAL_ERROR
from sysid.estimation.motion.coordinates import Coordinates
from sysid.estimation.motion.link_prior import LinkPrior
from sysid.estimation.motion.servo_start import servo_starts
from sysid.estimation.motion.smoothed import Smoothed, rms
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Activity

_WIDE = 3.0  # times the prior's sizes, so that the regression follows the log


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
    tracking = np.median(np.abs(states.inputs[0] - states.q), axis=0)
    sizes = np.ones(coordinates.size)
    for parameter, k in coordinates.column.items():
        duty = activity.duty(robot, parameter.motor)
        if k in coordinates.multiples:  # the torque of a servo whose gain is 1
            error = max(USUAL_ERROR * duty.travel, tracking[parameter.motor])
            duty = duty._replace(torque=error, speed=0.0, acceleration=0.0)
        if k not in coordinates.gains + coordinates.limits:
            sizes[k] = parameter.term.prior_sizes(duty)[parameter.place]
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
    # Zero torque is fitted best by an arm without mass, so without any other the inertia is held at the nominal one.
    holding = 0.0 if torque.any() else 1e6 / abs(inertia @ mean)
    scale = rms(phi @ mean) + rms(torque) + 1e-12
    for _ in range(3):
        rows = (phi / scale[:, None]).reshape(-1, len(mean))
        target = (torque / scale).ravel() - rows @ mean
        table = np.vstack([rows @ root, holding * inertia @ root, np.eye(root.shape[1])])
        values = mean + root @ np.linalg.lstsq(table, np.pad(target, (0, 1 + root.shape[1])), rcond=None)[0]
        scale = rms(phi @ values - torque) + 1e-12
    unsigned = [k for own, k in coordinates.column.items() if not own.coefficient.signed]
    values[unsigned] = values[unsigned].clip(0)
    return np.append(values, 0.0)
