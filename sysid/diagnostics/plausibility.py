"""What a good fit can hide: a torque without gravity, in another unit, or that was never measured.

For the unit, the efforts are regressed on the nominal gravity torque g and the nominal inertial torque m,

    τ = s_g·g(q) + s_m·m(q, q̇, q̈) + friction + offsets + rotor inertias,

so that a scale rests only on what the drive terms cannot imitate. A joint that works against its friction alone leaves
both scales wide open. Nothing here stops a fit, since it may be the description that is wrong.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.diagnostics.causes import GRAVITY_REMEDY, MISNAMED_REMEDY, upside_down_remedy
from sysid.diagnostics.excerpt_regression import ExcerptRegression, HypothesisFit
from sysid.diagnostics.model_lines import is_built_in
from sysid.errors import Finding, Message, ModelKeys
from sysid.regression.reweighted import gram_matrices, solve_reweighted
from sysid.robot.robot import Robot
from sysid.tables import percent

_FAR = 4.0  # a tool or a rough description puts the torque off by 2 or 3; a geared drive has 5 N·m/A or more
_FAR_FROM_PLACEHOLDER = 5.0  # a real double pendulum is 2.8 times lighter than the built-in two-link
_ABSURD = 200.0  # not even a placeholder description is off by this; mA for A, or mN·m for N·m, is
_OTHER_SIZE = 1.25  # inertia's scale over gravity's is a ratio of lengths: beyond this, the arm is of another size
_UNFITTED = 0.5  # of the torque: with more error, the fitted parameters mean nothing
_HEAVY = 0.3  # of the nominal torque's variation: with less of it gravity's, a log cannot show what became of that
_FAINT = 0.15  # of the nominal gravity torque, for an arm with the nominal inertia
_MOST_INERTIA = 1.5  # of the nominal: more may be the rotors', and implies no more weight
_LEAST_INERTIA = 1 / 15  # of the nominal: with less, it is not gravity alone that is missing
_OPPOSED = -0.8  # the cosine between the fitted and the nominal gravity torque, where the arm hangs upside down
_EXACT = 0.003  # of the torque: the best real rig that we know leaves 1%, and a dry joint has more friction
_QUIET = 0.002  # of a torque's variation: a raw sample of a sensor, or of a motor's current, has more noise
# A residual is mostly model discrepancy, which does not average out. An interval allows for this share of it to lie
# along the regressor.
_ALIGNED = 0.5
_NEGLIGIBLE = 1e-4  # of a column: what the normal equations may leave of one that the others imitate
_LEAST_RESIDUAL = 0.01  # of a joint's effort: numerical derivatives are no truer


class EffortColumns(NamedTuple):
    """Each is (joints, columns, rows)."""

    effort: Array  # one column
    regressor: Array  # of the base parameters
    gravity: Array  # one column: the nominal gravity torque
    rotors: Array
    drives: Array  # the other drive terms


class _Ratio(NamedTuple):
    """The logged effort over the nominal torque, without its sign."""

    value: float
    low: float
    high: float


def effort_columns(regression: ExcerptRegression, lag: float) -> EffortColumns:
    """The effort is moved earlier by `lag` seconds, to first order."""
    excerpt, dynamics = regression.excerpt, regression.dynamics
    effort = excerpt.tau - lag * excerpt.lag_column()
    gravity = dynamics.regressor(excerpt.states[0], 0, 0) @ dynamics.nominal
    drives = excerpt.drive_rows(regression.robot, regression.drives)
    is_rotor = np.array([parameter.term.inertial for parameter in regression.drives])
    return EffortColumns(
        effort=excerpt.rows(effort.T[:, None]),
        regressor=excerpt.rows(dynamics.regressor(*excerpt.states).transpose(1, 2, 0)),
        gravity=excerpt.rows(gravity.T[:, None]),
        rotors=drives[:, is_rotor],
        drives=drives[:, ~is_rotor],
    )


def unlike_description(
    name: str, regression: ExcerptRegression, fit: HypothesisFit, columns: EffortColumns
) -> Iterator[Finding]:
    """Gravity that is missing or reversed, and efforts in another unit."""
    robot, nominal = regression.robot, regression.dynamics.nominal
    mostly_massless = np.mean([body.inertial.mass > 0 for body in robot.bodies]) < 0.5
    if fit.error > _UNFITTED or mostly_massless:
        return
    (nominal_gravity, gravity), (nominal_inertial, inertial) = _torque_parts(regression, nominal, fit.parameters)
    if not nominal_inertial.any():
        return
    inertia_share = float(np.linalg.norm(inertial) / np.linalg.norm(nominal_inertial))
    heavy = _variation(nominal_gravity) > _HEAVY * _variation(nominal_gravity + nominal_inertial)
    weight_share = float(np.linalg.norm(gravity) / np.linalg.norm(nominal_gravity)) if heavy else 1.0

    if weight_share < _FAINT * min(_MOST_INERTIA, inertia_share) and inertia_share > _LEAST_INERTIA:
        message = Message(
            name,
            f"gravity seems to have been removed from the torque, unless the arm is counterbalanced: it "
            f"shows {percent(weight_share)} of the nominal weight, but {percent(inertia_share)} of the inertia. "
            f"{GRAVITY_REMEDY}",
            ModelKeys.TOP,
        )
        yield Finding("gravity", (), message)
        return
    if evidence := _other_unit(robot, *_ratios(columns, nominal)):
        message = Message(
            name,
            f"its efforts show {evidence}. If they are currents or in another unit, masses and inertias are "
            f"off by that factor. {MISNAMED_REMEDY} If they are torques, it is the description that is off.",
            ModelKeys.DRIVES,
        )
        yield Finding("current", (), message)
    sizes = np.linalg.norm(gravity) * np.linalg.norm(nominal_gravity)
    if heavy and np.sum(gravity * nominal_gravity) < _OPPOSED * sizes:
        message = Message(
            name,
            f"gravity pulls the other way than described, with {percent(weight_share)} of the nominal torque. "
            f"{upside_down_remedy(robot)}",
            ModelKeys.TOP,
        )
        yield Finding("gravity", (), message)


def model_output(name: str, regression: ExcerptRegression, columns: EffortColumns) -> Iterator[Finding]:
    """Rigid bodies alone explain the effort, with no friction and no noise: no sensor gives that."""
    excerpt = regression.excerpt
    noisy = excerpt.raw_noise > _QUIET * np.std(excerpt.tau, axis=0)
    if noisy[excerpt.used].mean() >= 0.5:
        return
    residual = _unexplained(columns.effort, columns.regressor, columns.rotors)
    error = np.linalg.norm(residual) / np.linalg.norm(columns.effort)
    if error < _EXACT:
        message = Message(
            name,
            f"rigid bodies with no friction explain its effort to {error:.2%}, which no real arm allows. "
            "Unless it is simulated, this is a model's output, such as a target or feedforward torque, and the fit "
            "only recovers that model. Choose the measured torque or current with --effort.",
        )
        yield Finding("model-output", (), message)


def _torque_parts(regression: ExcerptRegression, *parameters: Array) -> tuple[list[Array], list[Array]]:
    """The gravity torque and the inertial torque, (rows, used joints), for each set of base parameters."""
    excerpt = regression.excerpt
    q, qd, qdd = excerpt.states[:, :: excerpt.stride]
    resting = regression.dynamics.regressor(q, 0, 0)[:, excerpt.used]
    moving = regression.dynamics.regressor(q, qd, qdd)[:, excerpt.used] - resting
    return [resting @ psi for psi in parameters], [moving @ psi for psi in parameters]


def _variation(torque: Array) -> float:
    return float(np.linalg.norm(np.std(torque, axis=0)))


def _other_unit(robot: Robot, gravity: _Ratio, inertia: _Ratio) -> str:
    """The evidence in words, if a ratio is surely far from 1 and neither is surely near it."""
    if any(ratio.low > 1 / _FAR and ratio.high < _FAR for ratio in (gravity, inertia)):
        return ""
    far = _FAR
    if robot.lengths is not None or is_built_in(robot):
        # A wrong unit scales both alike. A description that only gives the arm's shape may be of another size, which
        # scales inertia by one more length than gravity.
        unequal = inertia.high * _OTHER_SIZE < gravity.low or inertia.low > _OTHER_SIZE * gravity.high
        far = _ABSURD if unequal else _FAR_FROM_PLACEHOLDER
    evidence = []
    for what, ratio in (("gravity torque", gravity), ("inertia", inertia)):
        if ratio.high < 1 / far or ratio.low > far:
            size = f"{ratio.value:.2g}" if ratio.low else f"at most {ratio.high:.2g}"
            evidence.append(f"{size} times the nominal {what}")
    return " and ".join(evidence)


def _ratios(columns: EffortColumns, nominal: Array) -> tuple[_Ratio, _Ratio]:
    """s_g and s_m. `nominal` has the description's base parameters."""
    inertial = (nominal @ columns.regressor)[:, None] - columns.gravity
    of_gravity = _ratio(columns, columns.gravity, inertial, columns.rotors, columns.drives)
    of_inertia = _ratio(columns, inertial, columns.gravity, columns.rotors, columns.drives)
    if of_inertia.high == np.inf:  # rotors can only add inertia, so a fit without them bounds the links' from above
        of_inertia = _ratio(columns, inertial, columns.gravity, columns.drives)._replace(low=0.0)
    return of_gravity, of_inertia


def _ratio(columns: EffortColumns, regressor: Array, *others: Array) -> _Ratio:
    """One coefficient, from what `others` leave of its regressor and of the effort (Frisch and Waugh, 1933)."""
    x, y = _unexplained(regressor, *others), _unexplained(columns.effort, *others)
    power = np.sum(x**2)
    if power <= _NEGLIGIBLE**2 * (np.sum(columns.gravity**2) + np.sum(regressor**2)):
        return _Ratio(1.0, 0.0, np.inf)
    value = float(np.sum(x * y) / power)
    residuals = np.linalg.norm(y - value * x, axis=1)
    residuals = np.maximum(residuals, _LEAST_RESIDUAL * np.linalg.norm(columns.effort[:, 0], axis=1))
    reach = float(_ALIGNED * np.linalg.norm(np.linalg.norm(x, axis=1) * residuals) / power)
    return _Ratio(abs(value), max(abs(value) - reach, 0), abs(value) + reach)


def _unexplained(target: Array, *parts: Array) -> Array:
    """The residual, (joints, rows), of one column's regression on others, with every joint weighted alike."""
    others = np.concatenate(parts, axis=1)
    others = others / np.maximum(np.linalg.norm(others, axis=(0, 2), keepdims=True), 1e-300)
    alike = np.ones(len(target))
    grams = gram_matrices(np.concatenate([others, target], axis=1))
    return target[:, 0] - solve_reweighted(grams, alike, _NEGLIGIBLE**2 * alike).mean @ others
