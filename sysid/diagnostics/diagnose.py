"""What shows only when a log is fitted."""

from collections.abc import Collection, Sequence

import numpy as np

from sysid.diagnostics.causes import LAG_REMEDY, causes, lag_words
from sysid.diagnostics.excerpt import excerpt_of, trusted_rows
from sysid.diagnostics.excerpt_regression import ExcerptRegression, HypothesisFit
from sysid.diagnostics.hypothesis import null_hypothesis
from sysid.diagnostics.link_lengths import wrong_lengths
from sysid.diagnostics.misalignment import TIE, with_any_zeros, with_tilt
from sysid.diagnostics.model_lines import with_model_file
from sysid.diagnostics.plausibility import effort_columns, model_output, unlike_description
from sysid.diagnostics.stepwise import best_hypothesis, is_decisive, penalised_cost
from sysid.diagnostics.stopping import stop_at
from sysid.dynamics.rigid import derive
from sysid.errors import Finding, Message
from sysid.estimation.torque.log_solution import LogSolution
from sysid.wording import listed

_LATE = 0.04  # s: a longer lag is more likely a filter's than a delay
# Shares of the torque that are left unexplained. The roughest sound rig that we know leaves 30%.
_POOR_ARM = 0.5
_POOR_JOINT = 0.55
_HOPELESS = 0.7
_BEYOND_NOISE = 0.25  # of a poor fit's error, at the least, since noise is no fault
_GLARING = 0.15  # a measured angle that leaves less than this when it is not undone only warns
_DECISIVE_FALL = 1.2  # of the cost, for which a mistake stops the fit: twice what it takes to be supposed
_SCALING = ("current", "gravity", "degrees")  # kinds of mistake that explain an effort far from the nominal torque


def diagnose(
    name: str, solution: LogSolution, screened: Sequence[Finding] = (), ignore: Collection[str] = ()
) -> tuple[Finding, ...]:
    """The findings of one log's own fit.

    Raises for those that make it nonsense, with what was `screened` before, unless their kinds are in `ignore`.
    """
    as_built, excerpt = solution.equations.model.dynamics, excerpt_of(solution)
    robot = as_built.robot
    # Misalignments that the fit has measured are no mistake. But if one is left, they may have stood in for it.
    for dynamics in (as_built, derive(robot)):
        regression = ExcerptRegression(dynamics, excerpt)
        logged = _as_fitted(regression, solution.lag)
        mistakes, stops = _mistakes(name, regression, logged)
        if not (mistakes and as_built.angles):
            break
    if stops:
        stop_at(with_model_file(robot, mistakes), ignore, screened)

    columns = effort_columns(regression, logged.lag)
    unlike = list(unlike_description(name, regression, logged, columns))
    currents = [finding for finding in unlike if finding.kind == "current"]
    if mistakes:
        if not any(finding.kind in _SCALING for finding in mistakes):
            mistakes += currents
        said = {finding.kind for finding in screened}
        return tuple(with_model_file(robot, [finding for finding in mistakes if finding.kind not in said]))

    found = _poor_fit(name, solution, logged, screened)
    if found and logged.error > _HOPELESS:
        stop_at(found, ignore, screened)
    found += with_model_file(robot, currents if found else unlike)
    found += wrong_lengths(name, regression, logged)
    found += model_output(name, regression, columns)
    if not found and min(abs(solution.lag), abs(logged.lag)) > _LATE:
        message = Message(
            name, f"{lag_words(solution.lag)}. The fit allows for a delay, but not for a filter. {LAG_REMEDY}"
        )
        found.append(Finding("lag", (), message))
    return tuple(found)


def _as_fitted(regression: ExcerptRegression, lag: float) -> HypothesisFit:
    """The log as it stands, shifted by the lag that its own fit found if that halves the error and leaves little."""
    null = null_hypothesis(regression.robot.size)
    plain = regression.fit(null)
    shift = round(lag * regression.excerpt.rate)
    if not shift:
        return plain
    shifted = regression.fit(null._replace(shift=shift))
    return shifted if shifted.error < min(plain.error / 2, _BEYOND_NOISE) else plain


def _mistakes(name: str, regression: ExcerptRegression, logged: HypothesisFit) -> tuple[list[Finding], bool]:
    """The findings of the best hypothesis, and whether they are to stop the fit."""
    selected = best_hypothesis(regression, logged)
    level = with_any_zeros(regression, logged, selected)
    tilted = with_tilt(regression, logged, selected)
    best, rival = level, tilted
    if tilted and penalised_cost(tilted) < penalised_cost(level) - TIE:
        best, rival = tilted, level
    if rival and penalised_cost(rival) > penalised_cost(best) + 2 * TIE:
        rival = None
    if best.hypothesis.shift == logged.hypothesis.shift:  # the fit has allowed for it
        best = best._replace(hypothesis=best.hypothesis._replace(shift=0))
    found = causes(name, regression, logged, best, rival)
    glaring = selected is not logged or logged.error > _GLARING
    far_better = logged.cost - best.cost > _DECISIVE_FALL and is_decisive(logged, best)
    return found, bool(found) and glaring and far_better


def _poor_fit(name: str, solution: LogSolution, logged: HypothesisFit, screened: Sequence[Finding]) -> list[Finding]:
    """A joint is judged by the size of its torque, and the arm by how that varies, which a steady load cannot hide."""
    beyond_noise = logged.errors > _BEYOND_NOISE
    if not beyond_noise.any():
        return []
    names, used = solution.equations.model.robot.joint_names, trusted_rows(solution)
    share, torque = solution.rows.share * used, solution.torque * used
    squares = np.sum(torque**2, axis=0)
    residuals = np.sum((solution.residual * used) ** 2, axis=0)
    of_the_mean = np.sum(torque * share, axis=0) ** 2 / (np.sum(share**2, axis=0) + 1e-300)
    variations = np.maximum(squares - of_the_mean, 1e-4 * squares + 1e-300)
    unexplained = np.sqrt(residuals / variations)

    poor_arm = residuals.sum() > _POOR_ARM**2 * variations.sum()
    poor = unexplained > _POOR_ARM if poor_arm else residuals > _POOR_JOINT**2 * squares
    blamed = {finding.joints for finding in screened}
    joints = [j for j in np.flatnonzero(poor & beyond_noise) if (names[j],) not in blamed]
    if not joints:
        return []
    figures = listed(f"{min(unexplained[j], 1):.0%} at {names[j]}" for j in joints)
    message = Message(
        name,
        f"the fit is poor: of the torque's variation, it leaves unexplained {figures}. Check the columns "
        "(--position, --effort), the description's axes and zeros, and that nothing touched the arm. --report "
        "FILE.html plots the log.",
    )
    return [Finding("poor-fit", tuple(names[j] for j in joints), message)]
