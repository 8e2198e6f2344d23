"""Each mass, length, centre and inertia, with its interval, its source and any remark."""

import math
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.consistency.laplace import LaplaceApproximation
from sysid.consistency.link_values import is_inertia, is_positive, unit_of
from sysid.consistency.misfit import Misfit
from sysid.consistency.nominal_prior import WIDEST, NominalPrior
from sysid.consistency.planar_intervals import sampled_intervals
from sysid.estimation.intervals import HIDDEN_ROTOR, ParameterEstimate, half_width, undetermined
from sysid.notices import Notice, kinds_of

_NOTICEABLE = 0.1  # of a value's standard error: a rotor that moves it less is not worth a remark
_GROSS = 0.2  # of the torque: an arm that is further from the logs says nothing of the real one


def link_estimates(laplace: LaplaceApproximation, from_logs: Array, wrong_zero: bool) -> dict[str, ParameterEstimate]:
    """`from_logs` is (values,): what the logs say without the prior. It is used where they identify the value."""
    common = []
    if laplace.problem.given.rods:
        common.append("rests on the assumption of uniform rods, as does its interval")
    if wrong_zero:
        common.append("unreliable until the angles' zeros are mended")
    of_rotors = _rotor_remarks(laplace)
    return {
        name: _estimate(laplace, k, float(from_logs[k]), _joined(*common, of_rotors[k]))
        for k, name in enumerate(laplace.names[:-1])
    }


def with_sampled_intervals(
    estimates: dict[str, ParameterEstimate], laplace: LaplaceApproximation, prior: NominalPrior
) -> dict[str, ParameterEstimate]:
    """A planar arm's estimates, with intervals from `sampled_intervals` for those that lean on the prior.

    A value on which nothing depends, such as the last length, keeps the prior's own interval.
    """
    is_unrelated = laplace.independent_of(laplace.parameter_rows, laplace.given_rows)
    leaning = {name: k for k, name in enumerate(estimates) if estimates[name].source == "prior" and not is_unrelated[k]}
    if not leaning:
        return estimates
    intervals = sampled_intervals(laplace, prior)
    sampled = {}
    for name, k in leaning.items():
        value = estimates[name].value
        low, high = np.clip(intervals[k], *laplace.problem.given.range_of(name)).tolist()
        sampled[name] = replace(estimates[name], bounds=(min(low, value), max(high, value)))
    return estimates | sampled


def marked_unreliable(estimate: ParameterEstimate, misfit: Misfit) -> ParameterEstimate:
    """For an arm that contradicts the logs. The standard error grows by √χ². Far from them there is no value."""
    if estimate.source in ("given", "undetermined"):
        return estimate
    remark = Notice("unreliable", "unreliable: no physically consistent arm fits both the logs and what was given")
    if misfit.torque > _GROSS:
        return undetermined(estimate.unit, remark)
    if estimate.source == "data" and estimate.bounds is None:
        estimate = replace(estimate, std=estimate.std * math.sqrt(max(misfit.chi2, 1)))
    return replace(estimate, remark=remark)


def _estimate(laplace: LaplaceApproximation, k: int, from_logs: float, remark: str) -> ParameterEstimate:
    """Of the k-th value."""
    posterior, name = laplace.problem.posterior, laplace.names[k]
    low, high = laplace.problem.given.range_of(name)
    value = float(np.clip(laplace.values[k], low, high))
    std, unit = float(laplace.std[k]), unit_of(name)

    if laplace.is_given[k]:
        return ParameterEstimate(value, 0.0, unit, "given")
    if laplace.is_only_bounded[k]:
        return ParameterEstimate(value, std, unit, "given", bounds=(low, high), lowest=low)
    if laplace.is_identified[k]:
        if low < from_logs < high:
            value = from_logs
        else:
            remark = _joined(remark, f"held within its limits: the logs alone give {from_logs:.3g}")
        std = float(laplace.data_std[k])
        return _capped(ParameterEstimate(value, std, unit, "data", remark, dof=posterior.dof, lowest=low), high)
    if posterior.settings.method != "bayes":
        return undetermined(unit, remark)
    leaning = min((std / float(laplace.prior_std[k])) ** 2, 1.0)
    bounds = _skewed_interval(name, value, std) if is_positive(name) else None
    return _capped(ParameterEstimate(value, std, unit, "prior", remark, leaning, bounds=bounds, lowest=low), high)


def _joined(*remarks: str) -> str:
    """It is of the kind `HIDDEN_ROTOR` if any part is."""
    words = "; ".join(remark for remark in remarks if remark)
    return Notice(HIDDEN_ROTOR if HIDDEN_ROTOR in kinds_of(remarks) else "doubt", words) if words else ""


def _capped(estimate: ParameterEstimate, highest: float) -> ParameterEstimate:
    """With an interval that ends at `highest` or below."""
    if math.isinf(highest):
        return estimate
    low, high = estimate.interval()
    return replace(estimate, bounds=(low, highest)) if high > highest else estimate


def _skewed_interval(name: str, value: float, std: float) -> tuple[float, float]:
    """A 95% interval that is symmetric in the log, or in that of a shifted value if this one is all but zero.

    An inertia is what the masses leave of a base parameter, and may be nothing, so its lower end is the plain one.
    """
    size = max(value, std / WIDEST)
    reach = half_width(0.95, math.inf) * std
    below = reach if is_inertia(name) else -size * math.expm1(-reach / size)
    above = size * math.expm1(reach / size)
    return max(value - below, 0.0), value + above


def _rotor_remarks(laplace: LaplaceApproximation) -> list[str]:
    """For each value, the rotors that were left in the base parameters and would change it."""
    posterior = laplace.problem.posterior
    owners: list[list[str]] = [[] for _ in laplace.names]
    for rotor, imitation in posterior.hidden_rotors.items():
        if rotor in posterior.model.drives:
            continue
        change = np.pad(imitation, (0, len(posterior.model.drives)))
        for k in np.flatnonzero(_moved_by(laplace, change)):
            owners[k].append(f"joint {rotor.motor + 1}'s")

    remarks = []
    for name, whose in zip(laplace.names, owners, strict=True):
        verb = "includes" if is_inertia(name) else "would change with"
        remarks.append(Notice(HIDDEN_ROTOR, f"{verb} {' and '.join(whose)} rotor inertia") if whose else "")
    return remarks


def _moved_by(laplace: LaplaceApproximation, change: Array) -> Array:
    """Which values a change of the parameters in this direction moves noticeably, (values,) of bool."""
    stds = np.where(laplace.is_identified, laplace.std, laplace.prior_std)
    moved = np.abs(laplace.response(change)) > _NOTICEABLE * stds
    if laplace.problem.given.rods:  # they tie every value to every parameter
        return moved
    other_directions = np.linalg.svd(change[None])[2][1:]
    return moved & ~laplace.fixed_by(other_directions @ laplace.parameter_rows, laplace.given_rows)
