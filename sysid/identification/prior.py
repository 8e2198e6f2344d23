"""What is believed before the logs are seen: the arm is near its description, and its drives are of a likely size."""

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS, Term
from sysid.dynamics.rigid import Dynamics
from sysid.identification.candidates import Candidates
from sysid.identification.records import Activity
from sysid.identification.reference import arm_length, reference_bodies
from sysid.identification.tune import T
from sysid.regression.evidence import Group
from sysid.robot.inertial import Inertial

SCALES = (T("SMIN", 0.3), 30.0)  # how far, as a share, the evidence may put the arm from its description

# The log Bayes factor that a term needs. An offset or a rotor is common, so it stays unless the log speaks against
# it: leaving out what the log cannot judge would make the other intervals too narrow.
_HURDLES = {"offset": T("HOFF", -0.7), "rotor": T("HROT", -0.7), "load": T("HLOAD", 3.0), "stribeck": T("HSTR", 3.0), "spring": T("HSPR", 8.0)}


def body_roots(dynamics: Dynamics) -> list[Array]:
    """For each body, how ψ moves, (base parameters, any), when the body is 100% off in each way that it can be.

    A body's pseudo-inertia P = L·Lᵀ moves by L·E·Lᵀ with E symmetric, which no choice of units or frames changes.
    A planar arm's few parameters each move by their own size.
    """
    robot, references = dynamics.robot, reference_bodies(dynamics.robot, thickness=T("THICK", 0.1))
    if robot.lengths is not None:
        mass, length = np.mean([body.mass for body in references]), arm_length(robot)
        least = [0.02 * mass * length**p.shares[0].metres for p in dynamics.parameters]
        sizes = np.diag(np.hypot(dynamics.nominal, least))
        owners = np.array([p.shares[0].standard // 10 for p in dynamics.parameters])
        return [sizes[:, owners == i] for i in range(len(references))]
    units = np.zeros((10, 4, 4))
    for unit, (i, k) in zip(units, zip(*np.tril_indices(4), strict=True), strict=True):
        unit[i, k] = unit[k, i] = 1 if i == k else 0.5**0.5
    roots = []
    for body, columns in zip(references, np.split(dynamics.combination(), len(references), axis=1), strict=True):
        factor = np.linalg.cholesky(body.pseudo)
        roots.append(columns @ np.column_stack([Inertial.from_pseudo(factor @ e @ factor.T).vector for e in units]))
    return roots


def base_prior(dynamics: Dynamics) -> tuple[Array, Array]:
    """The mean and covariance of ψ for an arm of which there is no log yet."""
    root = 0.5 * np.hstack(body_roots(dynamics))
    return dynamics.nominal, root @ root.T


def rigid_groups(candidates: Candidates, activity: Activity) -> list[Group]:
    """The whole arm's distance from its description, then each body's own, as a tool that it omits would need."""
    roots, columns = body_roots(candidates.model.dynamics), np.arange(candidates.model.rigid)
    whole = np.linalg.qr(np.hstack(roots).T, mode="r").T
    own = [Group(((columns, root),), (1.0, 300.0), T("HBODY", 4.0), -1) for root in roots if root.size]
    hidden = [_size(candidates, t, activity) * psi for t, psi in candidates.aliases.items() if t.name not in candidates.fixed and t.law != "spring"]
    drives = [Group(((columns, np.column_stack(hidden)),))] if hidden else []
    return [Group(((columns, whole),), SCALES, family=-1), *own, *drives]


def drive_groups(candidates: Candidates, activity: Activity) -> dict[str, Group]:
    """One group for each name that is estimated or open."""
    model, groups = candidates.model, {}
    for name, (kept, _) in candidates.verdicts.items():
        if kept is not False and name not in candidates.fixed:
            options = candidates.options(name)
            term = model.terms[options[0] - model.rigid]
            root = np.array([[np.hypot(_size(candidates, term, activity), term.value(model.robot))]])
            hurdle = -np.inf if kept else _HURDLES[term.law]
            positive = LAWS[term.law].never_negative and not kept
            groups[name] = Group(tuple((np.array([k]), root) for k in options), (1, 1), hurdle, term.motor, positive)
    return groups


def _size(candidates: Candidates, term: Term, activity: Activity) -> float:
    """A value at which the term would be a large share of its joint's torque."""
    torque, speed, acceleration = (float(x[term.motor]) for x in activity)
    unit = 0.2 if candidates.model.robot.joints[term.motor].kind == "prismatic" else 1.0
    sizes = {
        "viscous": T("SV", 0.5) * torque / max(speed, 0.5 * unit),
        "rotor": T("SR", 0.5) * torque / max(acceleration, 2 * unit),
        "load": 0.1,
        "offset": T("SO", 0.2) * torque,
        "spring": 0.2 * torque / unit,
    }
    return sizes.get(term.law, T("SC", 0.5) * torque)
