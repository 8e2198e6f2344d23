"""What a recording is for: predicting torque, finding named parameters, or weighing a payload."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.errors import SysidError, unknown
from sysid.excitation.prior_information import PriorInformation
from sysid.robot.mount import Mount
from sysid.robot.planar import planar_values, with_planar_values

PLANAR_UNITS = {"m": "kg", "l": "m", "lg": "m", "J": "kg·m²"}
PLANAR_SPREAD = 0.3  # of a physical value: how far the description is taken to be off, where torque cannot tell
PAYLOAD = (("mass", "kg"), ("first moment x", "kg·m"), ("first moment y", "kg·m"), ("first moment z", "kg·m"))


class Quantity(NamedTuple):
    """Something to be estimated. With C the unknowns' covariance, its variance is tr(`form`·C)."""

    name: str
    unit: str
    form: Array  # (unknowns, unknowns)
    value: float = np.nan  # the best guess
    determined: bool = True  # if not, the variance is only the part that torque has a say in
    wanted: bool = False


@dataclass(frozen=True, eq=False)
class Goal:
    """The cost is the mean log variance of the `wanted`, which no choice of units can tilt."""

    title: str
    effect: Array  # (parameters, unknowns): what each unknown adds to the parameters
    precision: Array  # (unknowns, unknowns), before the recording
    density: Array  # (joints,), N·m·√s
    wanted: Array  # (quantities, unknowns, unknowns): their forms
    shown: tuple[Quantity, ...]

    def information(self, phi: Array, step: float) -> Array:
        """What samples `step` seconds apart add to the precision. φ is (joints, parameters, samples)."""
        moments = sum(rows @ rows.T / density**2 for rows, density in zip(phi, self.density, strict=True))
        return step * self.effect.T @ moments @ self.effect

    def covariance(self, information: Array) -> Array:
        total = self.precision + information
        scale = np.outer(*[np.diag(total) ** -0.5] * 2)
        return np.linalg.inv(total * scale + 1e-13 * np.eye(len(total))) * scale

    def cost(self, information: Array) -> float:
        return float(np.log(np.tensordot(self.wanted, self.covariance(information))).mean())

    def gradient(self, phi: Array, step: float, information: Array) -> Array:
        """Of the cost by φ."""
        covariance = self.covariance(information)
        form = np.tensordot(1 / np.tensordot(self.wanted, covariance), self.wanted, 1) / len(self.wanted)
        spread = self.effect @ covariance
        return (-2 * step / self.density**2)[:, None, None] * (spread @ form @ spread.T @ phi)


def goals_of(known: PriorInformation, names: Sequence[str], mount: Mount | None) -> tuple[Goal, Goal]:
    """What to search for, and what to forecast.

    A motion for predicting torque should also show the terms that are only suspected. Forecasts leave those out, as a
    fit does unless it finds them.
    """
    expected = known.without(known.suspected, names)
    searched = (expected if names or mount else known).without(known.periodic, names)
    if mount:
        return payload_goal(searched, mount), payload_goal(expected, mount)
    return arm_goal(searched, names), arm_goal(expected, names)


def arm_goal(known: PriorInformation, names: Sequence[str] = ()) -> Goal:
    """The named parameters; without names, the torque over the workspace, each joint's measured against its noise."""
    robot, effect = known.model.robot, np.eye(len(known.parameters))[:, known.distinct]
    forms = effect.T @ known.workspace @ effect
    torques = [
        Quantity(f"torque of {joint.name}", joint.torque_unit, form, wanted=not names)
        for joint, form in zip(robot.joints, forms, strict=True)
    ]
    parameters = _physical(known) | _linear(known)
    for name in names:
        if name in known.model.names and name not in parameters:
            raise SysidError(f"No motion can tell {name} from the links' own inertia. Leave it out of --parameters.")
        if name not in parameters:
            raise unknown("parameter", name, parameters, "--parameters")
        if not parameters[name].form.any():
            raise SysidError(f"{name} has no effect on the torque, so no motion can find it. Leave it out.")
    chosen = [parameters[name]._replace(wanted=True) for name in dict.fromkeys(names)]
    wanted = np.array([quantity.form for quantity in chosen] or [np.tensordot(known.density**-2, forms, 1)])
    shown = [*torques, *chosen, *(q for q in parameters.values() if q.determined and q.name not in names)]
    title = ", ".join(quantity.name for quantity in chosen) or "the predicted torque"
    return Goal(title, effect, effect.T @ known.precision @ effect, known.density, wanted, tuple(shown))


def payload_goal(known: PriorInformation, mount: Mount) -> Goal:
    """The mass and first moment of a load on `mount`. The arm is as uncertain as an earlier fit left it.

    Without a fit, the motion is to be recorded twice, bare and loaded. The load's torque is then the difference of
    the two, which has twice the variance of one and none of the arm's uncertainty.
    """
    load = mount.effect(known.model.dynamics.combination())
    felt = np.flatnonzero(np.abs(load).max(axis=0) > 1e-9)
    load = np.pad(load[:, felt], ((0, len(known.model.drives)), (0, 0)))
    arm = np.eye(len(load))[:, known.distinct & (known.fit is not None)]
    effect = np.hstack([load, arm])
    precision = np.zeros((effect.shape[1],) * 2)
    precision[len(felt) :, len(felt) :] = arm.T @ known.precision @ arm
    precision[: len(felt), : len(felt)] = 1e-4 * np.eye(len(felt))  # a hundred in SI units: no load is larger
    _, sizes, directions = np.linalg.svd(load)
    hidden = np.linalg.norm(directions[np.count_nonzero(sizes > 1e-9) :], axis=0) > 1e-6
    units = np.eye(len(precision))
    shown = [
        Quantity(f"payload {PAYLOAD[standard][0]}", PAYLOAD[standard][1], np.diag(units[k]), wanted=True)
        for k, standard in enumerate(felt)
        if standard < len(PAYLOAD) and not hidden[k]
    ]
    if not shown:
        raise SysidError(f"{known.model.robot.name} feels neither a load's mass nor its moment. Leave out --payload.")
    density = known.density * (1 if known.fit else np.sqrt(2))
    return Goal("the payload", effect, precision, density, np.array([q.form for q in shown]), tuple(shown))


def _linear(known: PriorInformation) -> dict[str, Quantity]:
    model, rows = known.model, np.eye(len(known.parameters))[:, known.distinct]
    return {
        name: Quantity(name, unit, np.outer(row, row), value)
        for name, unit, row, value in zip(model.names, model.units, rows, known.parameters, strict=True)
        if row.any()
    }


def _physical(known: PriorInformation) -> dict[str, Quantity]:
    """A planar arm's masses, lengths and inertias, as linear functions of its base parameters."""
    model = known.model
    if model.robot.lengths is None:
        return {}
    robot = known.fit.arm if known.fit else model.robot
    given = {name for name, value in known.fit.settings.known.items() if np.ndim(value) == 0} if known.fit else set()
    values = {name: value for name, value in planar_values(robot).items() if name not in given}
    if not values:
        return {}
    spreads = PLANAR_SPREAD * np.maximum(np.abs(list(values.values())), 1e-4)

    def changed(name: str, change: float) -> Array:
        return model.dynamics.values(with_planar_values(robot, {name: values[name] + change}))

    # Central differences are exact here: no base parameter is more than quadratic in one value.
    slopes = np.column_stack([(changed(n, s) - changed(n, -s)) / 2 for n, s in zip(values, spreads, strict=True)])
    slopes[np.abs(slopes) < 1e-12] = 0
    gains = (np.linalg.pinv(slopes, 1e-9).T * slopes.any(axis=0)).T
    determined = np.diag(gains @ slopes) > 1 - 1e-6
    rows = np.pad(spreads[:, None] * gains, ((0, 0), (0, known.distinct.sum() - model.rigid)))
    return {
        name: Quantity(name, PLANAR_UNITS[name.rstrip("0123456789")], np.outer(row, row), value, bool(sure))
        for (name, value), row, sure in zip(values.items(), rows, determined, strict=True)
    }
