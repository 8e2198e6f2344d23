"""What shows only when a log is fitted."""

from collections.abc import Collection, Sequence

import numpy as np

from sysid.diagnostics.causes import LAG_REMEDY, causes, lag_words
from sysid.diagnostics.excerpt import excerpt_of, trusted
from sysid.diagnostics.model_lines import with_model_file
from sysid.diagnostics.readings import as_logged
from sysid.diagnostics.resemblance import model_output, unlike_description
from sysid.diagnostics.scale import columns_of
from sysid.diagnostics.search import best_reading, decisive
from sysid.diagnostics.stopping import stop_at
from sysid.diagnostics.trial import Bench, Trial
from sysid.diagnostics.zeros import with_zeros
from sysid.errors import Finding
from sysid.estimation.torque.log_solution import LogSolution
from sysid.wording import listed

_LATE = 0.04  # s
_POOR, _POOR_JOINT, _HOPELESS = 0.5, 0.55, 0.7  # of the torque, left unexplained
_GLARING = 0.15  # of the torque: a wrong zero that leaves less than this only warns
_DECISIVE = 1.2  # the gain in `Trial.badness` for which a mistake stops the fit


def diagnose(
    name: str, solution: LogSolution, screened: Sequence[Finding] = (), ignore: Collection[str] = ()
) -> tuple[Finding, ...]:
    """The findings of one log's own fit.

    Raises for those that make it nonsense, with what was `screened` before, unless their kinds are in `ignore`.
    """
    bench = Bench(solution.equations.model.dynamics, excerpt_of(solution))
    logged = _as_fitted(bench, solution.lag)
    searched = best_reading(bench, logged)
    meant = _with_any_zeros(bench, logged, searched)
    plain = searched is not logged or logged.error > _GLARING
    if meant.reading.shift == logged.reading.shift:
        meant = meant._replace(reading=meant.reading._replace(shift=0))
    found = causes(name, bench, logged, meant)
    columns = columns_of(bench, logged.lag)
    unlike = list(unlike_description(name, bench, logged, columns))
    if found:
        if plain and logged.badness - meant.badness > _DECISIVE and decisive(logged, meant):
            stop_at(with_model_file(bench.robot, found), ignore, screened)
        if not any(finding.kind in ("current", "gravity", "degrees") for finding in found):
            found += [finding for finding in unlike if finding.kind == "current"]
        said = {finding.kind for finding in screened}
        return tuple(with_model_file(bench.robot, [finding for finding in found if finding.kind not in said]))
    found = _poor_fit(name, solution, logged, screened)
    if found and logged.error > _HOPELESS:
        stop_at(found, ignore, screened)
    if found:
        unlike = [finding for finding in unlike if finding.kind == "current"]
    found += with_model_file(bench.robot, unlike)
    found += model_output(name, bench, columns)
    if not found and min(abs(solution.lag), abs(logged.lag)) > _LATE:
        message = f"{name}: {lag_words(solution.lag)}. The fit allows for a delay, but not for a filter. {LAG_REMEDY}"
        found.append(Finding("lag", (), message))
    return tuple(found)


def _with_any_zeros(bench: Bench, logged: Trial, searched: Trial) -> Trial:
    """Wrong zeros alone may explain what the search put down to other mistakes, or they may come on top of those."""
    alone = with_zeros(bench, logged)
    if searched is logged:
        return alone or logged
    both = with_zeros(bench, searched) or searched
    return alone if alone and alone.badness < both.badness + 0.1 else both


def _as_fitted(bench: Bench, lag: float) -> Trial:
    """The log as it stands, with the lag that its own fit found if that is any better."""
    plain = as_logged(bench.robot.size)
    readings = dict.fromkeys([plain, plain._replace(shift=round(lag * bench.excerpt.rate))])
    first, *others = map(bench.fit, readings)
    return next((trial for trial in others if trial.error < min(0.5 * first.error, _POOR / 2)), first)


def _poor_fit(name: str, solution: LogSolution, logged: Trial, screened: Sequence[Finding]) -> list[Finding]:
    """A joint is judged by the size of its torque, and the arm by how that varies, which a steady load cannot hide."""
    if logged.errors.max() < _POOR / 2:
        return []
    names, used = solution.equations.model.robot.joint_names, trusted(solution)
    share, torque = solution.rows.share * used, solution.torque * used
    squares, errors = (np.sum(x**2, axis=0) for x in (torque, solution.residual * used))
    swings = squares - np.sum(torque * share, axis=0) ** 2 / (np.sum(share**2, axis=0) + 1e-300)
    swings = np.maximum(swings, 1e-4 * squares + 1e-300)
    shares, whole = np.sqrt(errors / swings), np.sqrt(errors.sum() / swings.sum())
    poor = shares > _POOR if whole > _POOR else errors > _POOR_JOINT**2 * squares
    poor &= [not any(finding.joints == (joint,) for finding in screened) for joint in names]
    poor &= logged.errors > _POOR / 2  # these leave out noise, which is no fault
    if not poor.any():
        return []
    figures = listed(f"{min(shares[j], 1):.0%} at {names[j]}" for j in np.flatnonzero(poor))
    message = (
        f"{name}: the fit is poor: of the torque's variation, it leaves unexplained {figures}. Check the columns "
        "(--position, --effort), the description's axes and zeros, and that nothing touched the arm. --report "
        "FILE.html plots the log."
    )
    return [Finding("poor-fit", tuple(names[j] for j in np.flatnonzero(poor)), message)]
