"""The Posterior at the end of a search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.model import Model
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.motion.earlier import saw_torque
from sysid.estimation.motion.excerpts import excerpts_of
from sysid.estimation.motion.gauge import blind_to
from sysid.estimation.motion.link_prior import sets_scale
from sysid.estimation.motion.loss import RobustLoss
from sysid.estimation.motion.parameterisation import Coordinates, scales_with_torque
from sysid.estimation.motion.recording import Recording
from sysid.estimation.motion.scoring import band_of, contacts_of, position_errors, scores_of
from sysid.estimation.motion.search import GaussNewton, Point, table_of
from sysid.estimation.motion.shooting import NormalEquations
from sysid.estimation.motion.smoothed import Smoothed
from sysid.estimation.motion.uncertainty import blurred, excess_root, influences, omission_root
from sysid.estimation.motion_record import MotionRecord
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Activity, Settings
from sysid.regression.factors import r_factor

_FOLDS = 6  # for the strength of a ridge
_FEWEST_LOGS = 3  # for their scatter to count
_LEAST_DOF = 3.0
_AT_BOUND = 1e-5  # standard deviations: a value that is nearer to zero is zero
# How far a fit to a log without noise is off, at our length of step: a share of each base parameter and of each
# drive's value, and all the delays, in s.
_STEP_RIGID, _STEP_DRIVE, _STEP_DELAY = 3e-4, 0.003, 2e-4
_PARABOLA = 12 * 5**0.5  # a·t²/2 over a time T is a·T² over this from the nearest straight line, in RMS


class _Spread(NamedTuple):
    """Of the values, the lag among them."""

    covariance: Array
    prior_share: Array
    table: Array  # [factor, target] of the likelihood, widened for intervals
    held_out: Array  # (blocks, coordinates): how x moves without each block


def posterior_at(
    search: GaussNewton,
    point: Point,
    recordings: Sequence[Recording],
    states: Smoothed,
    activity: Activity,
    settings: Settings,
    earlier: Posterior | None,
) -> Posterior:
    prior, coordinates, segments = search.prior, search.prior.coordinates, search.shooting.segments
    loss, values = search.loss(point), search.values(point)
    equations = search.equations(point, loss, every_term=True)
    with_torque = saw_torque(recordings, earlier) or bool(search.earlier.load.any())
    spread = _spread(search, point, equations, with_torque)
    stds = np.sqrt(np.diag(spread.covariance))
    for parameter, k in coordinates.column.items():
        if not parameter.coefficient.signed and values[k] <= _AT_BOUND * stds[k]:
            values[k] = 0.0
    model = Model(coordinates.model.dynamics, prior.drives(point.selections))
    kept = [*range(model.rigid), *coordinates.columns(model.drives)]

    errors = _errors(search, point, equations, spread.held_out)
    motion = _record(search, recordings, errors, settings, with_torque)
    discrepancy = _torque_discrepancy(search, values, loss, states, motion.horizon)
    quiet = np.zeros(model.robot.size)
    logs = {log.sha256: log for log in (earlier.logs if earlier else ())}
    for log in (recording.record for recording in recordings):  # one whose torque was fitted is there already
        logs.setdefault(log.sha256, log._replace(lag=float(values[-1]), lag_std=float(stds[-1])))
    of_torque = earlier if saw_torque((), earlier) else None
    return Posterior(
        model=model,
        mean=values[kept],
        covariance=spread.covariance[np.ix_(kept, kept)],
        dof=max(len(equations.gradients) - 1.0, _LEAST_DOF),
        prior_share=spread.prior_share[kept],
        prior_scales=prior.body_scales(point.selections),
        likelihood=_likelihood(coordinates.model, spread.table, stds[-1] > 0, loss.dispersion),
        comparison=prior.comparison(point.selections),
        discrepancy=of_torque.discrepancy if of_torque else discrepancy,
        noise=earlier.noise if earlier else np.column_stack([quiet, quiet]),
        noise_density=earlier.noise_density if earlier else quiet,
        activity=of_torque.activity if of_torque else activity,
        scores=scores_of(segments, errors),
        settings=settings,
        logs=tuple(logs.values()),
        motion=motion,
    )


def standardised_tables(search: GaussNewton, point: Point, equations: NormalEquations) -> tuple[list[Array], Array]:
    """[Φ, y] of some blocks of time and of the earlier logs, in coordinates whose prior is N(0, I)."""
    slopes, values = search.slopes(point), search.values(point)
    root, away = slopes @ search.prior.root(point.selections), slopes @ (point.x - search.prior.mean)

    def standardised(factor: Array, target: Array) -> Array:
        return np.column_stack([factor @ root, target + factor @ away])

    folds = []
    for blocks in np.array_split(np.arange(len(equations.gradients)), min(_FOLDS, len(equations.gradients))):
        own = table_of(equations.hessians[blocks].sum(axis=0), equations.gradients[blocks].sum(axis=0))
        folds.append(standardised(*own))
    return folds, standardised(search.earlier.slopes(values), -search.earlier.residual(values))


def _spread(search: GaussNewton, point: Point, equations: NormalEquations, with_torque: bool) -> _Spread:
    values, x_root = search.values(point), search.prior.root(point.selections)
    root = search.slopes(point) @ x_root
    penalty = np.eye(root.shape[1]) if search.penalty is None else search.penalty
    old_factor, old_target = search.earlier.slopes(values), -search.earlier.residual(values)
    other = penalty + (old_factor @ root).T @ (old_factor @ root) + 1e-6 * np.eye(len(penalty))
    hessians, gradients = root.T @ equations.hessians @ root, equations.gradients @ root

    parts = [influences(hessians, gradients, other)]
    log_of_block = np.array(list({s.block: s.recording for s in search.shooting.segments}.values()))
    in_log = (np.unique(log_of_block)[:, None] == log_of_block).astype(float)
    if len(in_log) >= _FEWEST_LOGS:
        parts.append(influences(np.tensordot(in_log, hessians, 1), in_log @ gradients, other))
    excess = excess_root(hessians.sum(axis=0) + other, [own.scatter for own in parts])
    excess = np.hstack([excess, _omissions(search, point, equations, root, penalty)])

    own = table_of(equations.hessians.sum(axis=0), equations.gradients.sum(axis=0))
    factor, target = blurred(*own, np.hstack([root @ excess, _step_errors(search.prior.coordinates, values)]))
    factor, target = np.vstack([factor, old_factor]), np.concatenate([target, old_target])
    covariance = np.linalg.inv((factor @ root).T @ (factor @ root) + penalty + 1e-9 * np.eye(len(penalty)))
    response = root @ covariance
    covariance = (response @ root.T + root @ response.T) / 2
    from_prior = np.sum(response @ penalty * response, axis=1)
    doubling = values * scales_with_torque(search.prior.coordinates.model)
    if search.prior.gauge:
        of_scale = search.prior.gauge.doubt * doubling
        covariance, from_prior = covariance + np.outer(of_scale, of_scale), from_prior + of_scale**2
    if not with_torque:
        factor = blind_to(doubling, factor)
    prior_share = (from_prior / np.maximum(np.diag(covariance), 1e-300)).clip(0, 1)
    table = np.column_stack([factor, target + factor @ values])
    return _Spread(covariance, prior_share, table, parts[0].left_out @ x_root.T)


def _omissions(search: GaussNewton, point: Point, equations: NormalEquations, root: Array, penalty: Array) -> Array:
    """What the terms that the evidence left out may have shifted, in the coordinates of `root`.

    One that would fit with a sign that physics forbids counts too: it stands for something that the model lacks.
    """
    prior, (factor, target) = search.prior, search.table(point, equations)
    odds = {
        int(k): np.exp(-group.threshold)
        for group, members, own, is_limit in zip(
            prior.groups, prior.members, point.selections, prior.limit_groups, strict=True
        )
        if members and not own.kept and not is_limit
        for k in group.options[0].columns
    }
    sizes = np.linalg.norm(search.slopes(point) * prior.widths, axis=1)[list(odds)]
    omitted, kept = factor[:, list(odds)], factor @ root
    precision = kept.T @ kept + penalty + 1e-6 * np.eye(len(penalty))
    terms = np.sum(omitted**2, axis=0), -target @ omitted
    return omission_root(*terms, precision, kept.T @ omitted, sizes + 1e-30, np.array([*odds.values()]))


def _step_errors(coordinates: Coordinates, values: Array) -> Array:
    """(values, any): a square root of the covariance of what a simulation in steps gets wrong, however long the log."""
    shares, delays = np.zeros((2, len(values)))
    shares[: coordinates.model.rigid] = _STEP_RIGID
    for parameter, k in coordinates.column.items():
        if k not in coordinates.fixed:
            shares[k], delays[k] = _STEP_DRIVE, _STEP_DELAY * (parameter.law == "delay")
    own = np.hypot(shares * values, delays / 2)
    return np.column_stack([np.diag(own)[:, own > 0], delays])


def _likelihood(model: Model, table: Array, lag_is_free: bool, dispersion: float) -> Likelihood:
    """With the lag integrated out."""
    count = len(model.names)
    table = np.vstack([table, np.zeros(count + 2)]) * np.sqrt(dispersion)
    if lag_is_free:
        table = r_factor(table[:, [count, *range(count), -1]])[1:, 1:]
    else:
        table = r_factor(np.delete(table, count, axis=1))
    return Likelihood(model.drives, table[:count, :-1], table[:count, -1], dispersion)


def _errors(search: GaussNewton, point: Point, equations: NormalEquations, held_out: Array) -> Array:
    """(samples, joints, 3): in training, with each block left out of the fit, and of the description."""
    coordinates, present = search.prior.coordinates, search.prior.present(point.selections)
    model, values = coordinates.model, search.values(point)
    normals, levels = search.prior.bounds(point.selections, point.x)
    lowest = np.full(coordinates.size, -np.inf)
    for normal, level in zip(normals, levels, strict=True):
        if np.count_nonzero(normal) == 1:
            lowest[normal != 0] = level
    without = np.array([coordinates.values(np.maximum(point.x + move, lowest), present) for move in held_out])
    nominal = np.append(model.values(model.robot), 0.0)
    lanes = np.array([np.column_stack([values, without[s.block], nominal]) for s in search.shooting.segments])
    following = np.einsum("ksv,kv->ks", equations.start_slopes, lanes[:, :, 1] - values)
    measured = [segment.start for segment in search.shooting.segments]
    errors = np.concatenate(
        search.shooting.errors(lanes, np.dstack([point.starts, point.starts + following, measured]))
    )
    if not nominal[coordinates.gains].all():
        errors[:, :, 2] = np.nan
    return errors


def _record(
    search: GaussNewton, recordings: Sequence[Recording], errors: Array, settings: Settings, with_torque: bool
) -> MotionRecord:
    coordinates, segments = search.prior.coordinates, search.shooting.segments
    return MotionRecord(
        errors=position_errors(segments, recordings, errors),
        horizon=float(np.mean([np.ptp(segment.t) for segment in segments])),
        band=band_of(segments, errors[:, :, 1], search.noise),
        noise=search.noise,
        saw_torque=with_torque,
        scale_known=not search.prior.gauge or sets_scale(coordinates.model.robot, settings.known),
        contacts=contacts_of(segments, recordings),
        excerpts=excerpts_of(segments, recordings),
    )


def _torque_discrepancy(
    search: GaussNewton, values: Array, loss: RobustLoss, states: Smoothed, horizon: float
) -> Array:
    """(joints,): the steady torque that would cause the systematic error of position."""
    coordinates = search.prior.coordinates
    model, q = coordinates.model, states.q[:: 1 + len(states.q) // 50]
    rest = np.zeros(q.shape)
    holding = model.torque(q, rest, rest, values[:-1])
    stiffness = np.zeros(model.robot.size)
    for joint, unit in enumerate(np.eye(model.robot.size)):
        if joint in coordinates.gain_of_motor:
            stiffness[joint] = values[coordinates.gain_of_motor[joint]]
        else:
            inertia = np.mean((model.torque(q, rest, rest + unit, values[:-1]) - holding)[:, joint])
            stiffness[joint] = abs(inertia) * _PARABOLA / horizon**2
    return stiffness * loss.systematic
