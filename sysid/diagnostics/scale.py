"""How large the logged effort is next to the description's torque, where the log can tell.

The efforts are regressed on the nominal gravity torque g and the nominal inertial torque m,

    τ = s_g·g(q) + s_m·m(q, q̇, q̈) + friction + offsets + rotor inertias,

so that a scale rests only on what the drive terms cannot imitate. A joint that works against its friction alone leaves
both scales wide open.
"""

from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.trial import Bench

# A residual is mostly model discrepancy, which does not average out. An interval allows for this share of it to lie
# along the regressor.
_ALIGNED = 0.5
_NEGLIGIBLE = 1e-6  # of the nominal torque: what rounding leaves of a regressor that the drive terms imitate
_LEAST_RESIDUAL = 0.01  # of a joint's effort: numerical derivatives are no truer


class Scale(NamedTuple):
    """The logged effort over the nominal torque, without its sign."""

    value: float
    low: float
    high: float


class Columns(NamedTuple):
    """Filtered rows of an excerpt. Each is (joints, columns, rows)."""

    effort: Array  # one column
    regressor: Array  # of the base parameters
    gravity: Array  # one column: the nominal gravity torque
    friction: Array  # viscous and Coulomb
    offset: Array
    rotor: Array


def columns_of(bench: Bench, lag: float) -> Columns:
    """The effort is moved earlier by `lag` seconds, to first order."""
    excerpt, dynamics, coupling = bench.excerpt, bench.dynamics, bench.robot.coupling
    q, qd, qdd = excerpt.states
    speed, acceleration = coupling @ qd.T, coupling @ qdd.T
    direction = np.clip(speed * excerpt.rate / (np.abs(acceleration) + 1e-12), -1, 1)
    unbroken = np.abs(np.gradient(excerpt.t) * excerpt.rate - 1) < 0.1
    slope = np.gradient(excerpt.tau, axis=0) * excerpt.rate * unbroken[:, None]

    def at_joints(of_motors: Array) -> Array:
        return coupling.T[:, :, None] * of_motors

    unfiltered = Columns(
        effort=(excerpt.tau + lag * slope).T[:, None],
        regressor=dynamics.regressor(q, qd, qdd).transpose(1, 2, 0),
        gravity=(dynamics.regressor(q, 0, 0) @ dynamics.nominal).T[:, None],
        friction=np.concatenate([at_joints(speed), at_joints(direction)], axis=1),
        offset=at_joints(np.ones_like(speed)),
        rotor=at_joints(acceleration),
    )
    return Columns(*map(excerpt.rows, unfiltered))


def stacked(*parts: Array) -> Array:
    """From parts of (joints, columns, rows) to one matrix, (joints · rows, columns)."""
    return np.hstack([part.swapaxes(1, 2).reshape(-1, part.shape[1]) for part in parts])


def scales(columns: Columns, nominal: Array) -> tuple[Scale, Scale]:
    """Of gravity and of inertia. `nominal` has the description's base parameters."""
    inertia = (nominal @ columns.regressor)[:, None] - columns.gravity
    drives = columns.friction, columns.offset
    of_gravity = _scale(columns, columns.gravity, stacked(inertia, columns.rotor, *drives))
    of_inertia = _scale(columns, inertia, stacked(columns.gravity, columns.rotor, *drives))
    # Rotors can only add inertia, so a fit without them bounds the links' from above.
    with_rotors = _scale(columns, inertia, stacked(columns.gravity, *drives))
    if of_inertia.high == np.inf:
        of_inertia = Scale(with_rotors.value, 0.0, with_rotors.high)
    return of_gravity, of_inertia


def _scale(columns: Columns, regressor: Array, others: Array) -> Scale:
    """One coefficient, from what `others` leave of its regressor and of the effort (Frisch and Waugh, 1933)."""
    both = stacked(regressor, columns.effort)
    others = others / np.maximum(np.linalg.norm(others, axis=0), 1e-300)
    left = both - others @ np.linalg.lstsq(others, both, rcond=_NEGLIGIBLE)[0]
    x, y = left.T.reshape(2, len(regressor), -1)
    power = np.sum(x**2)
    if power <= _NEGLIGIBLE**2 * (np.sum(columns.gravity**2) + np.sum(regressor**2)):
        return Scale(1.0, 0.0, np.inf)
    value = np.sum(x * y) / power
    residual = np.linalg.norm(y - value * x, axis=1)
    residual = np.maximum(residual, _LEAST_RESIDUAL * np.linalg.norm(columns.effort[:, 0], axis=1))
    reach = _ALIGNED * np.linalg.norm(np.linalg.norm(x, axis=1) * residual) / power
    return Scale(float(abs(value)), float(max(abs(value) - reach, 0)), float(abs(value) + reach))
