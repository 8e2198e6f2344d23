"""From a robot and its logs to a Fit."""

from collections.abc import Iterable, Mapping

from sysid.errors import SysidError
from sysid.identification.fit import Fit
from sysid.identification.options import settings_of
from sysid.identification.stages import combine, summarise
from sysid.logs.log import Log
from sysid.parallel import single_threaded
from sysid.robot.robot import Robot


@single_threaded()
def identify(
    robot: Robot,
    logs: Log | Iterable[Log],
    *,
    method: str = "bayes",
    known: Mapping[str, float | tuple[float, float]] | None = None,
    assume: str | None = None,
    terms: Mapping[str, bool] | None = None,
    cutoff: float | None = None,
    prior: Fit | None = None,
    ignore: Iterable[str] | None = None,
    objective: str | None = None,
) -> Fit:
    """Fit an arm's dynamics to one log or several.

    The `objective` is the error of "torque", or that of simulated "motion". By default a log's torque is fitted, and
    its motion if it has commands or the arm has passive joints.

    `method` is "bayes", "ridge" or "ls". `known` gives values or (low, high) by name, such as {"m1": 1.7}, and
    `assume="rods"` makes a planar arm's links uniform rods. `terms` fixes which drive terms the model has, as in
    {"stribeck": False, "rotor2": True}; the evidence chooses the others. `cutoff` is the band to fit, in Hz, and
    is chosen from the motion by default. With `prior`, an earlier fit is updated without its logs. `ignore` lists
    kinds of finding, such as ["sign"], that are not to stop the fit.
    """
    if not isinstance(robot, Robot):
        raise SysidError(f"identify needs a robot, as load_robot gives it, and not {robot!r}.")
    if not isinstance(prior, Fit | None):
        raise SysidError(f"The prior must be a fit, as identify or load_fit gives it, and not {prior!r:.60}.")
    settings = settings_of(
        robot, method=method, known=known, assume=assume, terms=terms, cutoff=cutoff, ignore=ignore, objective=objective
    )
    summaries = []
    for log in logs if isinstance(logs, Iterable) and not isinstance(logs, str) else [logs]:
        if not isinstance(log, Log):
            raise SysidError(f"identify needs logs, as read_log or Log gives them, and not {log!r:.60}.")
        summaries.append(summarise(robot, log, settings))
    if not summaries:
        raise SysidError("identify needs at least one log.")
    return combine(robot, summaries, settings, prior)
