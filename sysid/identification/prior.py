"""What is believed before the logs are seen: the arm is near its description, and its drives are of a likely size."""

import numpy as np

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS, Term
from sysid.dynamics.rigid import Dynamics
from sysid.identification.candidates import Candidates
from sysid.identification.records import Activity
from sysid.identification.reference import arm_length, reference_bodies
from sysid.regression.evidence import Group
from sysid.robot.inertial import Inertial

_SCALES = (0.3, 30.0)  # how far, as a share, the evidence may put the arm from its description
_THICKNESS = 0.25  # of the arm's length: a centre of mass may be off by more than a slender body's own width

# The log Bayes factor that a term needs. An offset or a rotor is common, so it stays unless the log speaks against
# it: leaving out what the log cannot judge would make the other intervals too narrow.
_HURDLES = {"offset": -0.7, "rotor": -0.7, "load": 2.0, "stribeck": 4.0, "spring": 8.0}


def body_roots(dynamics: Dynamics) -> list[Array]:
    """For each body, how ψ moves, (base parameters, any), when the body is 100% off in each way that it can be.

    A body's pseudo-inertia P = L·Lᵀ moves by L·E·Lᵀ with E symmetric, which no choice of units or frames changes.
    A planar arm's few parameters each move by their own size.
    """
    robot, references = dynamics.robot, reference_bodies(dynamics.robot, thickness=_THICKNESS)
    if robot.lengths is not None:
        mass, length = np.mean([body.mass for body in references]), arm_length(robot)
        least = [0.02 * mass * length ** p.shares[0].metres for p in dynamics.parameters]
        sizes = np.diag(np.hypot(dynamics.nominal, least))
        owners = np.array([p.shares[0].standard // 10 for p in dynamics.parameters])
        return [sizes[:, owners == i] for i in range(len(references))]
    units = np.zeros((10, 4, 4))
    for unit, (i, k) in zip(units, zip(*np.tril_indices(4), strict=True), strict=True):
        unit[i, k] = unit[k, i] = 1 if i == k else 0.5**0.5
    to_vector = np.array([Inertial.from_pseudo(e).vector for e in np.eye(16).reshape(16, 4, 4)])
    factors = np.linalg.cholesky(np.array([body.pseudo for body in references]))[:, None]
    moves = (factors @ units @ factors.swapaxes(2, 3)).reshape(-1, 10, 16) @ to_vector
    return [own @ move.T for own, move in zip(np.split(dynamics.combination(), len(moves), axis=1), moves, strict=True)]


def body_groups(dynamics: Dynamics) -> list[Group]:
    """The whole arm's distance from its description, then each body's own, as a tool that it omits would need."""
    roots, columns = body_roots(dynamics), np.arange(len(dynamics.parameters))
    whole = np.asarray(np.linalg.qr(np.hstack(roots).T, mode="r")).T
    own = [Group(((columns, np.pad(root, [(0, 0), (0, not root.size)])),), (1.0, 300.0), 4.0, -1) for root in roots]
    return [Group(((columns, whole),), _SCALES, family=-1), *own]


def hidden_groups(candidates: Candidates, activity: Activity) -> list[Group]:
    """A rotor that no log can tell from its link is in that link's base parameters, and may dwarf them."""
    shifts = [
        _size(candidates, term, activity) * psi
        for term, psi in candidates.aliases.items()
        if term.law == "rotor" and term.name not in candidates.fixed
    ]
    return [Group(((np.arange(candidates.model.rigid), np.column_stack(shifts)),))] if shifts else []


def reversal_group(joint: int, columns: Array, torque: float) -> Group:
    """A joint that sticks, or gives before it slides, reverses its friction early or late, and not at once.

    The columns are a delay in s and a spreading in s², then the two of `Rows.hesitation`.
    """
    return Group(((columns, torque * np.diag([1, 0.03, 60, 60])),), (3e-4, 3e-2), 0.0, joint)


def drive_groups(candidates: Candidates, activity: Activity) -> dict[str, Group]:
    """One group for each name that is estimated or open."""
    model, groups = candidates.model, {}
    for name, (kept, _) in candidates.verdicts.items():
        if kept is not False and name not in candidates.fixed:
            terms = {k: model.terms[k - model.rigid] for k in candidates.options(name)}
            first = next(iter(terms.values()))
            root = np.array([[np.hypot(_size(candidates, first, activity), first.value(model.robot))]])
            # A Stribeck term that fades slower than the joint moves would be only more viscous friction.
            speed = max(activity.speed[first.motor], first.scale)
            options = tuple((np.array([k]), root * (term.scale <= speed)) for k, term in terms.items())
            positive = LAWS[first.law].never_negative and not kept
            groups[name] = Group(options, (1, 1), -np.inf if kept else _HURDLES[first.law], first.motor, positive)
    return groups


def _size(candidates: Candidates, term: Term, activity: Activity) -> float:
    """A value at which the term would be a large share of its joint's torque, in the logs or in ordinary work."""
    torque, speed, acceleration = (float(x[term.motor]) for x in activity)
    unit = 0.2 if candidates.model.robot.joints[term.motor].kind == "prismatic" else 1.0
    sizes = {
        "viscous": 0.35 * torque / max(speed, 0.5 * unit),
        "rotor": 0.5 * torque / max(acceleration, 2 * unit),
        "load": 0.1,
        "offset": 0.2 * torque,
        "spring": 0.2 * torque / unit,
    }
    return sizes.get(term.law, 0.5 * torque)
