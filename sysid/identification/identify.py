"""From a robot and its logs to a Fit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sysid.files import PathLike
from sysid.identification.batch import summarise_all
from sysid.identification.fit import Fit
from sysid.identification.request import Logs, Request, request_of
from sysid.identification.stages import Summary, combine
from sysid.parallel import single_threaded
from sysid.robot.robot import Robot


def identify(
    robot: Robot | PathLike,
    logs: Logs,
    *,
    method: str = "bayes",
    known: Mapping[str, float | tuple[float, float]] | None = None,
    assume: str | None = None,
    terms: Mapping[str, bool] | None = None,
    cutoff: float | None = None,
    prior: Fit | PathLike | None = None,
    ignore: Iterable[str] | None = None,
    objective: str | None = None,
    joints: Sequence[str] | None = None,
    passive: Sequence[str] | None = None,
    columns: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    skip_bad: bool = False,
    loaded: Logs | None = None,
    load_mass: float | None = None,
    load_link: str | None = None,
) -> Fit:
    """Fit an arm's dynamics to one log or several, as `sysid identify` does.

    The `objective` is the error of "torque", or that of simulated "motion". By default a log's torque is fitted, and
    its motion if it has commands or the arm has `passive` joints, which have no motor.

    `method` is "bayes", "ridge" or "ls". `known` gives values or (low, high) by name, such as {"m1": 1.7}, and
    `assume="rods"` makes a planar arm's links uniform rods. `terms` fixes which drive terms the model has, as in
    {"stribeck": False, "rotor2": True}; the evidence chooses the others. `cutoff` is the band to fit, in Hz, and
    is chosen from the motion by default. `ignore` lists kinds of finding, such as ["sign"], that are not to stop the
    fit.

    With `prior`, an earlier fit is updated without its logs. Its `known`, `assume`, `terms` and `ignore` carry over
    wherever this call is silent. An empty dictionary or list keeps none of that option.

    In the `loaded` logs the arm carries `load_mass` kg more, on its last link or on `load_link`. Each joint's torque
    constant is then fitted too. All the logs hold the effort as it was logged, such as current, and the fit is in N·m.

    Logs that are given as paths are read with the column map `columns`, in `jobs` processes or on the Dask cluster
    at `scheduler`. `skip_bad` goes on without those that cannot be used. Unless `joints` or `prior` settles them, the
    joints are then those that the logs have. The fit's `notices` say what was chosen.
    """
    choices = {
        "method": method,
        "known": known,
        "assume": assume,
        "terms": terms,
        "cutoff": cutoff,
        "ignore": ignore,
        "objective": objective,
    }
    request = request_of(
        robot,
        logs,
        choices,
        prior=prior,
        joints=joints,
        passive=passive,
        columns=columns,
        jobs=jobs,
        scheduler=scheduler,
        skip_bad=skip_bad,
        loaded=loaded,
        load_mass=load_mass,
        load_link=load_link,
    )
    return fit_together(*summarise_logs(request))


@single_threaded()
def summarise_logs(request: Request) -> tuple[Request, list[Summary], dict[str, str]]:
    """The first stage: the request with any torque constants, a summary of each log, and why any was skipped."""
    if request.load:
        from sysid.identification.calibration import calibrate

        return calibrate(request, request.load)
    return request, *summarise_all(request.robot, request.logs, request.settings)


@single_threaded()
def fit_together(request: Request, summaries: Sequence[Summary], skipped: Mapping[str, str]) -> Fit:
    """The second stage."""
    return combine(
        request.robot,
        summaries,
        request.settings,
        request.prior,
        notices=request.notices,
        skipped=skipped,
        constants=request.constants,
    )
