"""Each physical value with its interval and its source."""

import math
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.consistency.cost import Cost
from sysid.consistency.given import is_positive, unit_of
from sysid.consistency.information import Information
from sysid.consistency.prior import WIDEST
from sysid.estimation.intervals import ParameterEstimate, half_width, undetermined
from sysid.estimation.posterior import Posterior

_NOTICEABLE = 0.1  # of a value's standard error
_GROSS = 0.2  # of the torque


def estimates_of(told: Information, from_data: Array, wrong_zero: bool) -> dict[str, ParameterEstimate]:
    """`from_data` is (values,): what the logs say on their own, which matters only where they determine it."""
    remarks = _rotor_remarks(told.problem.posterior, told)
    doubts = ["rests on the assumption of uniform rods, as does its interval"] * told.problem.conditions.rods
    doubts += ["unreliable until the angles' zeros are mended"] * wrong_zero
    return {
        name: _estimate(told, k, float(from_data[k]), "; ".join(filter(None, [*doubts, remarks[k]])))
        for k, name in enumerate(told.names[:-1])
    }


def doubted(estimate: ParameterEstimate, cost: Cost) -> ParameterEstimate:
    """The interval grows with the misfit. Where the arm is nowhere near the logs, no number is given."""
    if estimate.source in ("given", "undetermined"):
        return estimate
    remark = "unreliable: no possible arm fits both the logs and what was given"
    if cost.torque > _GROSS:
        return undetermined(estimate.unit, remark)
    wider = estimate.source == "data" and estimate.bounds is None
    return replace(estimate, std=estimate.std * math.sqrt(max(cost.chi2, 1)) if wider else estimate.std, remark=remark)


def _estimate(told: Information, k: int, from_data: float, remark: str) -> ParameterEstimate:
    posterior, name, std = told.problem.posterior, told.names[k], float(told.std[k])
    low, high = told.problem.conditions.ranges.get(name, (-math.inf, math.inf))
    low = max(low, 0.0) if is_positive(name) else low
    value, unit = float(np.clip(told.values[k], low, high)), unit_of(name)
    if told.given[k]:
        return ParameterEstimate(value, 0.0, unit, "given")
    if told.pinched[k]:
        return ParameterEstimate(value, std, unit, "given", bounds=(low, high), lowest=low)
    if told.determined[k]:
        found = ParameterEstimate(value, float(told.data_std[k]), unit, "data", remark, dof=posterior.dof, lowest=low)
        if low < from_data < high:
            return _capped(replace(found, value=from_data), high)
        return _capped(_remarked(found, f"held within its limits: the logs alone give {from_data:.3g}"), high)
    if posterior.settings.method != "bayes":
        return undetermined(unit, remark)
    leaning, bounds = min((std / float(told.prior_std[k])) ** 2, 1.0), None
    if is_positive(name):
        bounds = _skewed(value, std, is_difference=name[0] in "IJ")
    return _capped(ParameterEstimate(value, std, unit, "prior", remark, leaning, bounds=bounds, lowest=low), high)


def _remarked(estimate: ParameterEstimate, remark: str) -> ParameterEstimate:
    return replace(estimate, remark="; ".join(filter(None, [estimate.remark, remark])))


def _capped(estimate: ParameterEstimate, highest: float) -> ParameterEstimate:
    if math.isinf(highest):
        return estimate
    low, high = estimate.interval()
    return replace(estimate, bounds=(low, highest)) if high > highest else estimate


def _skewed(value: float, std: float, is_difference: bool) -> tuple[float, float]:
    """A 95% interval that is symmetric in the log, or in that of a shifted value if this one is all but zero.

    An inertia is what the masses leave of a base parameter, and may be nothing, so its lower end is the plain one.
    """
    size, reach = max(value, std / WIDEST), half_width(0.95, math.inf) * std
    below = reach if is_difference else -size * math.expm1(-reach / size)
    return max(value - below, 0.0), value + size * math.expm1(reach / size)


def _rotor_remarks(posterior: Posterior, told: Information) -> list[str]:
    """For each value, the rotors that hide in the base parameters and would change it."""
    joints: list[list[str]] = [[] for _ in told.values]
    scale = np.where(told.determined, told.std, told.prior_std)
    for rotor, imitation in posterior.hidden_rotors.items():
        if rotor not in posterior.model.drives:
            disguise = np.pad(imitation, (0, len(posterior.model.drives)))
            moved = np.abs(told.response(disguise)) > _NOTICEABLE * scale
            if not told.problem.conditions.rods:  # which tie every value to every parameter
                moved &= ~told.settled_by(np.linalg.svd(disguise[None])[2][1:] @ told.weights, told.equations)
            for k in np.flatnonzero(moved):
                joints[k].append(f"joint {rotor.motor + 1}'s")
    verbs = ("includes" if name[0] in "IJ" else "would change with" for name in told.names)
    pairs = zip(verbs, joints, strict=True)
    return [f"{verb} {' and '.join(whose)} rotor inertia" if whose else "" for verb, whose in pairs]
