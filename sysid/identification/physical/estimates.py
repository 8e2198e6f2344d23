"""Each physical value with its interval and its source."""

import math
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import Term
from sysid.dynamics.model import Model
from sysid.identification.estimate import Estimate, undetermined
from sysid.identification.fit import Fit
from sysid.identification.physical.cost import Cost
from sysid.identification.physical.given import is_positive, unit_of
from sysid.identification.physical.information import Information
from sysid.identification.physical.prior import WIDEST
from sysid.identification.student import half_width

_NOTICEABLE = 0.1  # of a value's standard error
_GROSS = 0.2  # of the torque


def estimates_of(told: Information, from_data: Array) -> dict[str, Estimate]:
    """`from_data` is (values,): what the logs say on their own, which matters only where they determine it."""
    fit, remarks = told.problem.fit, _rotor_remarks(told.problem.fit, told)
    doubts = ["rests on the assumption of uniform rods, as does its interval"] * told.problem.conditions.rods
    doubts += ["unreliable until the angles' zeros are mended"] * has_wrong_zero(fit)
    return {
        name: _estimate(told, k, float(from_data[k]), "; ".join(filter(None, [*doubts, remarks[k]])))
        for k, name in enumerate(told.names[:-1])
    }


def has_wrong_zero(fit: Fit) -> bool:
    return any(finding.kind in ("zero", "absolute") for finding in fit.findings)


def doubted(estimate: Estimate, cost: Cost) -> Estimate:
    """The interval grows with the misfit. Where the arm is nowhere near the logs, no number is given."""
    if estimate.source in ("given", "undetermined"):
        return estimate
    remark = "unreliable: no possible arm fits both the logs and what was given"
    if cost.torque > _GROSS:
        return undetermined(estimate.unit, remark)
    wider = estimate.source == "data" and estimate.bounds is None
    return replace(estimate, std=estimate.std * math.sqrt(max(cost.chi2, 1)) if wider else estimate.std, remark=remark)


def _estimate(told: Information, k: int, from_data: float, remark: str) -> Estimate:
    fit, name, std = told.problem.fit, told.names[k], float(told.std[k])
    low, high = told.problem.conditions.ranges.get(name, (-math.inf, math.inf))
    low = max(low, 0.0) if is_positive(name) else low
    value, unit = float(np.clip(told.values[k], low, high)), unit_of(name)
    if told.given[k]:
        return Estimate(value, 0.0, unit, "given")
    if told.pinched[k]:
        return Estimate(value, std, unit, "given", bounds=(low, high), lowest=low)
    if told.determined[k]:
        found = Estimate(value, float(told.data_std[k]), unit, "data", remark, dof=fit.dof, lowest=low)
        if low < from_data < high:
            return _capped(replace(found, value=from_data), high)
        return _capped(_remarked(found, f"held within its limits: the logs alone give {from_data:.3g}"), high)
    if fit.settings.method != "bayes":
        return undetermined(unit, remark)
    leaning, bounds = min((std / float(told.prior_std[k])) ** 2, 1.0), None
    if is_positive(name):
        bounds = _skewed(value, std, is_difference=name[0] in "IJ")
    return _capped(Estimate(value, std, unit, "prior", remark, leaning, bounds=bounds, lowest=low), high)


def _remarked(estimate: Estimate, remark: str) -> Estimate:
    return replace(estimate, remark="; ".join(filter(None, [estimate.remark, remark])))


def _capped(estimate: Estimate, highest: float) -> Estimate:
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


def _rotor_remarks(fit: Fit, told: Information) -> list[str]:
    """For each value, the rotors that hide in the base parameters and would change it."""
    joints: list[list[str]] = [[] for _ in told.values]
    scale = np.where(told.determined, told.std, told.prior_std)
    for choice in fit.comparison:
        term = choice.term
        if choice.reason == "aliased" and term.law == "rotor" and term not in fit.model.terms:
            disguise = _disguise(fit, term)
            moved = np.abs(told.response(disguise)) > _NOTICEABLE * scale
            if not told.problem.conditions.rods:  # which tie every value to every weight
                moved &= ~told.settled_by(np.linalg.svd(disguise[None])[2][1:] @ told.weights, told.equations)
            for k in np.flatnonzero(moved):
                joints[k].append(f"joint {term.motor + 1}'s")
    verbs = ("includes" if name[0] in "IJ" else "would change with" for name in told.names)
    pairs = zip(verbs, joints, strict=True)
    return [f"{verb} {' and '.join(whose)} rotor inertia" if whose else "" for verb, whose in pairs]


def _disguise(fit: Fit, term: Term) -> Array:
    """The change of weights that gives the same torque as one unit of this term."""
    model, joints = Model(fit.model.dynamics, (term,)), fit.robot.size
    q, qd, qdd = np.random.default_rng(0).uniform(-2, 2, (3, 20 + 3 * model.rigid // joints, joints))
    phi = model.regressor(q, qd, qdd, np.zeros(model.rigid + 1)).reshape(-1, model.rigid + 1)
    change = np.linalg.lstsq(phi[:, :-1], phi[:, -1], rcond=None)[0]
    return np.concatenate([change, np.zeros(len(fit.model.terms))])
