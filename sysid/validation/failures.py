"""What fails a validation: a gross error, and never one 95% interval in twenty that misses."""

from collections.abc import Iterable, Iterator

import numpy as np

from sysid.arrays import Array
from sysid.estimation.intervals import HIDDEN_ROTOR
from sysid.estimation.posterior import has_servos
from sysid.identification.fit import Fit
from sysid.notices import kind_of
from sysid.tables import figure, percent
from sysid.validation.checked import LogScore
from sysid.validation.closed_loop import Tracking
from sysid.validation.position_check import PositionScore
from sysid.validation.recovery import Recovery
from sysid.validation.score import pooled_errors
from sysid.validation.servo_tracking import ServoTracking
from sysid.wording import listed

TOLERABLE = 0.1  # an error of torque below this never fails
USELESS = 0.5  # and one above this always does
SURPRISE = 4.0  # times the error that the fit expects of itself
WORSE = 1.5  # times the description's error
FAR_OFF = 0.2  # of a parameter's true value
OUTSIDE = 6.0  # of its standard errors
CLOSE = 0.003  # of a large move, or two counts of a 12-bit encoder: an error of position below this never fails
_LISTED_TIMES = 6
_SLIGHT = 0.02  # of the largest true value in the same unit


def failures_of(
    fit: Fit,
    logs: Iterable[LogScore],
    recovery: Recovery | None,
    tracking: Tracking | ServoTracking | None,
    motions: Iterable[PositionScore] = (),
) -> list[str]:
    found: list[str] = []
    for motion in motions:
        found += _of_positions(fit, motion)
    for log in logs:
        failures = log_failures(fit, log.name, log.squares, log.description)
        if log.touched:
            times = listed((f"{start:.1f} to {end:.1f}" for start, end in log.touched.times), _LISTED_TIMES)
            failures[-1] += (
                f" Something seems to have touched the arm, from {times} s."
                f" Without those times it is {percent(log.touched.error)} off."
            )
        found += failures
    if recovery:
        if not has_servos(fit.posterior):
            found += _of_torque(fit, "against the truth", recovery.errors, recovery.description)
        found += _of_parameters(recovery)
    if isinstance(tracking, ServoTracking):
        if tracking.improvement < 1:
            found.append("The fit's inverse model tracks worse than sending the reference.")
    elif tracking:
        found += _of_tracking(tracking)
    return found


def log_failures(fit: Fit, name: str, squares: Array, description: Array) -> list[str]:
    """From the `Score.squares` of the fit and of the description."""
    return list(_of_torque(fit, f"on {name}", pooled_errors([squares]), pooled_errors([description])))


def _of_torque(fit: Fit, where: str, errors: Array, description: Array) -> Iterator[str]:
    expected, error = np.array(fit.scores.held_out), errors[-1]
    if error > USELESS or error > max(TOLERABLE, SURPRISE * expected[-1]):
        yield f"The torque is {percent(error)} off {where}, where the fit expects {percent(expected[-1])}."
    elif error > max(TOLERABLE, WORSE * description[-1]):
        yield f"The torque is {percent(error)} off {where}, and the nominal model's only {percent(description[-1])}."
    else:
        for k in np.flatnonzero(errors[:-1] > np.maximum(USELESS, SURPRISE * expected[:-1])):
            name = fit.robot.joint_names[k]
            found, usual = percent(errors[k]), percent(expected[k])
            yield f"The torque of {name} is {found} off {where}, where the fit expects {usual}."


def _of_positions(fit: Fit, score: PositionScore) -> Iterator[str]:
    """One joint's error varies more from motion to motion than the arm's, and is allowed twice the surprise."""
    assert fit.posterior.motion
    joints, held_out = fit.robot.joints, fit.posterior.motion.errors.held_out
    expected = np.append(held_out, held_out.mean())
    moves = [joint.large_move for joint in joints]
    noticeable = score.untouched > CLOSE * np.append(moves, np.mean(moves))

    def off(k: int) -> str:
        return f"{figure(1e3 * score.untouched[k])} m{joints[k].position_unit} off on {score.name}"

    if noticeable[-1]:
        bars = (
            (SURPRISE, expected, "where the fit expects"),
            (1.0, score.command, "and the command itself only"),
            (WORSE, score.description, "and the nominal model's only"),
            (USELESS, score.still, "where standing still would be"),
        )
        for times, rival, words in bars:
            if score.untouched[-1] > times * rival[-1]:
                yield f"The simulated motion is {off(-1)}, {words} {figure(1e3 * rival[-1])}."
                return
    for k in np.flatnonzero((noticeable & (score.untouched > 2 * SURPRISE * expected))[:-1]).tolist():
        yield f"The simulated {joints[k].name} is {off(k)}, where the fit expects {figure(1e3 * expected[k])}."


def _of_parameters(recovery: Recovery) -> Iterator[str]:
    """Values that are from the prior promise little, and those with a rotor in them are known to be off."""
    found, wrong = recovery.parameters, []
    for name, (estimate, truth) in found.items():
        largest = max(abs(other.truth) for other in found.values() if other.estimate.unit == estimate.unit)
        allowed = max(FAR_OFF * abs(truth), OUTSIDE * estimate.std, _SLIGHT * largest)
        judged = estimate.source in ("data", "given") and kind_of(estimate.remark) != HIDDEN_ROTOR
        if judged and largest and abs(estimate.value - truth) > allowed:
            wrong.append(f"{name} is {estimate.cells()[0]} and not {truth:.4g}")
    if wrong:
        more = f"; and {len(wrong) - 3} more" * (len(wrong) > 3)
        yield f"Far from the truth, and far outside the interval: {'; '.join(wrong[:3])}{more}."


def _of_tracking(tracking: Tracking) -> Iterator[str]:
    identified, described, true = (tracking.trials[name] for name in ("identified", "description", "true"))
    if identified.diverged and not true.diverged:
        yield "The arm ran away under the fit's controller."
    elif identified.overall > max(SURPRISE * true.overall, WORSE * described.overall):
        times = figure(identified.overall / described.overall)
        yield f"The fit's controller has {times} times the tracking error of the nominal model's."
