"""Constants that bring the efforts near N·m, so that the estimator's priors and the diagnostics make sense.

Each effort column is regressed on the rigid bodies' torque, with its own friction, offset and rotor projected out:

    effort = (Φ·(ψ + K·load))/constant

The load's mass is left free, so the scale that all the joints share is the description's.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.rigid import Dynamics
from sysid.estimation.body_prior import body_roots, reference_bodies
from sysid.estimation.load_effect import load_effect, load_sizes
from sysid.regression.factors import r_factor, solver
from sysid.robot.mount import Mount
from sysid.signals.prepare import Signals

CONSTANT_SPREAD = 1.5  # of the logarithms of one arm's constants: a wrist's may be a tenth of a shoulder's

_SAMPLES = 1500  # of a log, at the most
_SLIDING = 0.05  # of a motor's RMS speed: the friction of a slower one is unknown
_LEAST_ERROR = 0.01  # of an effort: the model is no truer
_CLEAR_FRICTION = 5.0  # standard errors, from which the friction tells the effort's sign
_STEPS = 12  # of Gauss–Newton, each by a factor of e at the most


class _Column(NamedTuple):
    """One effort column of one log."""

    table: Array  # [Φ, effort] without the drive terms, with unit noise
    friction: float  # the work against it, in standard errors. Its sign is the constant's.
    loaded: bool


def first_guess(
    dynamics: Dynamics, unit: Array, bare: Sequence[Signals], loaded: Sequence[Signals], mount: Mount
) -> Array:
    """The constants, (joints,). The signals' `tau` is `unit` @ the logged effort, as for constants of 1."""
    robot = dynamics.robot
    by_log = [_columns(dynamics, unit, signals, False) for signals in bare]
    by_log += [_columns(dynamics, unit, signals, True) for signals in loaded]
    by_joint = list(zip(*by_log, strict=True))
    pairs = zip(robot.bodies, reference_bodies(robot), strict=True)
    nominal = dynamics.values(replace(robot, bodies=tuple(replace(body, inertial=own) for body, own in pairs)))
    arm_root = r_factor(np.hstack(body_roots(dynamics)).T).T
    load_root = load_effect(dynamics, mount, None)[0] * load_sizes(robot)

    gains = np.array([_first_gain(columns, nominal) for columns in by_joint])  # the constants' reciprocals
    felt = np.isfinite(gains)
    gains[~felt] = np.exp(np.mean(np.log(np.abs(gains[felt])))) if felt.any() else 1.0
    gains = np.abs(gains) * [_sign(columns, nominal) for columns in by_joint]
    tables = [np.vstack([_standardised(own, nominal, arm_root, load_root) for own in columns]) for columns in by_joint]
    for _ in range(_STEPS):
        gains *= np.exp(_step(tables, gains).clip(-1, 1))
    return 1 / gains


def _columns(dynamics: Dynamics, unit: Array, signals: Signals, loaded: bool) -> list[_Column]:
    coupling, to_effort = dynamics.robot.coupling, np.linalg.inv(unit)
    step = max(signals.stride, len(signals.joined("t")) // _SAMPLES)
    q, qd, qdd, tau, clipped = (signals.joined(name)[::step] for name in ("q", "qd", "qdd", "tau", "clipped"))
    phi, efforts = to_effort @ dynamics.regressor(q, qd, qdd), tau @ to_effort.T
    speeds, accelerations = qd @ coupling.T, qdd @ coupling.T
    sliding = np.abs(speeds) > _SLIDING * np.sqrt(np.mean(speeds**2, axis=0))
    columns = []
    for k, shares in enumerate(to_effort @ coupling.T):
        motors = np.abs(shares) > 1e-9 * np.abs(shares).max()  # whose drives this column has
        used = sliding[:, motors].all(axis=1) & ~clipped[:, k]
        speed, acceleration = speeds[used][:, motors], accelerations[used][:, motors]
        friction = np.hstack([speed * shares[motors], np.sign(speed) * shares[motors]])
        others = np.column_stack([acceleration, np.ones(len(speed))])
        columns.append(_column(phi[used, k], friction, others, efforts[used, k], loaded))
    return columns


def _column(phi: Array, friction: Array, others: Array, effort: Array, loaded: bool) -> _Column:
    """From the columns of the links, of friction and of the other drive terms. A dead or still joint tells nothing."""
    drives = np.hstack([friction, others])
    if len(effort) <= 2 * drives.shape[1] or not np.ptp(effort):
        return _Column(np.zeros((1, phi.shape[1] + 1)), 0.0, loaded)
    free = solver(np.hstack([drives, phi]))
    projected = effort @ free.left
    dof = max(len(effort) - len(projected), 1)
    residual = np.linalg.norm(effort - free.left @ projected) / np.sqrt(dof)
    noise = np.hypot(residual, _LEAST_ERROR * np.std(effort))
    work = np.mean(friction**2, axis=0) ** 0.5 @ free.factor[: friction.shape[1]]
    score = float(work @ projected / (noise * np.linalg.norm(work) + 1e-300))
    table = np.column_stack([phi, effort]) / noise
    span = solver(drives).left
    return _Column(r_factor(table - span @ (span.T @ table)), score, loaded)


def _first_gain(columns: Sequence[_Column], nominal: Array) -> float:
    """The bare arm's effort over its nominal torque, by their sizes. NaN if either is nothing."""
    table = np.vstack([column.table for column in columns if not column.loaded])
    effort, torque = np.linalg.norm(table[:, -1]), np.linalg.norm(table[:, :-1] @ nominal)
    return float(effort / torque) if effort and torque > 1e-9 * effort else np.nan


def _sign(columns: Sequence[_Column], nominal: Array) -> float:
    """Friction takes energy, whatever the description says. An arm without any goes by its nominal torque."""
    friction = sum(column.friction for column in columns) / np.sqrt(len(columns))
    table = np.vstack([column.table for column in columns if not column.loaded])
    torque = table[:, :-1] @ nominal
    alike = table[:, -1] @ torque / (np.linalg.norm(table[:, -1]) * np.linalg.norm(torque) + 1e-300)
    return -1.0 if friction + _CLEAR_FRICTION * alike < 0 else 1.0


def _standardised(column: _Column, nominal: Array, arm_root: Array, load_root: Array) -> Array:
    """The columns of the arm's and the load's unknowns with the prior N(0, I), the nominal torque, and the effort."""
    phi, effort = column.table[:, :-1], column.table[:, -1]
    return np.column_stack([phi @ arm_root, phi @ load_root * column.loaded, phi @ nominal, effort])


def _step(tables: Sequence[Array], gains: Array) -> Array:
    """In the gains' logarithms, by variable projection: the linear unknowns are solved for at the present gains."""
    joints, size = len(gains), tables[0].shape[1] - 2
    owners = np.repeat(np.eye(joints), [len(table) for table in tables], axis=0)
    whole = np.vstack(tables)
    phi, nominal = np.hsplit(whole[:, :-1] * (owners @ gains)[:, None], [size])
    target = whole[:, -1] - nominal[:, 0]
    linear = r_factor(np.column_stack([phi, target]), np.eye(size, size + 1))
    predicted = nominal[:, 0] + phi @ np.linalg.solve(linear[:size, :size], linear[:size, -1])

    centring = (np.eye(joints) - 1 / joints) / CONSTANT_SPREAD
    alike = np.column_stack([np.zeros((joints, size)), centring, -centring @ np.log(np.abs(gains))])
    rows = np.column_stack([phi, owners * predicted[:, None], target])
    damping = np.eye(size + joints, size + joints + 1)
    factor = r_factor(rows, alike, damping)[size : size + joints, size:]
    return np.linalg.solve(factor[:, :-1], factor[:, -1])
