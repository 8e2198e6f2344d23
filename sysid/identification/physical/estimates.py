"""Each physical value with its interval and its source."""

import math
from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import Term
from sysid.dynamics.model import Model
from sysid.identification.estimate import Estimate, undetermined
from sysid.identification.fit import Fit
from sysid.identification.physical.given import TOTAL, is_positive, limits, unit_of
from sysid.identification.physical.information import Information
from sysid.identification.physical.prior import WIDEST
from sysid.identification.student import half_width

_NOTICEABLE = 0.1  # of a value's standard error


def estimates_of(fit: Fit, names: tuple[str, ...], told: Information, from_data: Array) -> dict[str, Estimate]:
    """`from_data` is (values,): what the logs say on their own, which matters only where they determine it."""
    ranges, remarks = limits(fit.settings.known), _rotor_remarks(fit, told)
    found = {}
    for k, name in enumerate(names):
        low, high = ranges.get(name, (-math.inf, math.inf))
        value, unit = float(np.clip(told.values[k], low, high)), unit_of(name)
        lowest = max(low, 0.0) if is_positive(name) else low
        if told.given[k]:
            found[name] = Estimate(value, 0.0, unit, "given")
        elif told.determined[k] and told.std[k] > 0.9 * (high - low) / math.sqrt(12):
            ends = (low + 0.025 * (high - low), high - 0.025 * (high - low))
            found[name] = Estimate(value, float(told.std[k]), unit, "given", bounds=_including(ends, value))
        elif told.determined[k]:
            remark = remarks[k]
            if lowest < from_data[k] < high:
                value = float(from_data[k])
            else:
                remark = "; ".join(filter(None, [remark, f"held at its limit: the logs alone give {from_data[k]:.3g}"]))
            estimate = Estimate(value, float(told.data_std[k]), unit, "data", remark, dof=fit.dof, lowest=lowest)
            found[name] = _capped(estimate, high)
        elif fit.settings.method == "bayes":
            std, leaning = float(told.std[k]), min(float(told.std[k] / told.prior_std[k]) ** 2, 1.0)
            bounds = _skewed(value, std) if is_positive(name) else None
            estimate = Estimate(value, std, unit, "prior", remarks[k], leaning, bounds=bounds, lowest=lowest)
            found[name] = _capped(estimate, high)
        else:
            found[name] = undetermined(unit, remarks[k])
    del found[TOTAL]
    return found


def _including(ends: tuple[float, float], value: float) -> tuple[float, float]:
    return min(ends[0], value), max(ends[1], value)


def _capped(estimate: Estimate, highest: float) -> Estimate:
    if math.isinf(highest):
        return estimate
    low, high = estimate.interval()
    return replace(estimate, bounds=(low, highest)) if high > highest else estimate


def _skewed(value: float, std: float) -> tuple[float, float]:
    """A 95% interval that is symmetric in the log, or in that of a shifted value if this one is all but zero."""
    size = max(value, std / WIDEST)
    factor = math.exp(half_width(0.95, math.inf) * std / size)
    return max(value - size * (1 - 1 / factor), 0.0), value + size * (factor - 1)


def _rotor_remarks(fit: Fit, told: Information) -> list[str]:
    """For each value, the rotors that hide in the base parameters and would change it."""
    joints: list[list[str]] = [[] for _ in told.values]
    for choice in fit.comparison:
        term = choice.term
        if choice.reason == "aliased" and term.law == "rotor" and term not in fit.model.terms:
            moved = np.abs(told.response(_disguise(fit, term))) > _NOTICEABLE * told.std
            for k in np.flatnonzero(moved):
                joints[k].append(f"joint {term.motor + 1}'s")
    return [f"includes {' and '.join(whose)} rotor inertia" if whose else "" for whose in joints]


def _disguise(fit: Fit, term: Term) -> Array:
    """The change of weights that gives the same torque as one unit of this term."""
    model, joints = Model(fit.model.dynamics, (term,)), fit.robot.size
    q, qd, qdd = np.random.default_rng(0).uniform(-2, 2, (3, 20 + 3 * model.rigid // joints, joints))
    phi = model.regressor(q, qd, qdd, np.zeros(model.rigid + 1)).reshape(-1, model.rigid + 1)
    change = np.linalg.lstsq(phi[:, :-1], phi[:, -1], rcond=None)[0]
    return np.concatenate([change, np.zeros(len(fit.model.terms))])
