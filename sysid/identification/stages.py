"""The two stages of an identification: each log by itself, then all of them together."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from sysid.diagnostics.as_built import misalignment_findings
from sysid.diagnostics.diagnose import diagnose
from sysid.diagnostics.disagreement import disagreements
from sysid.diagnostics.known_drives import contradicted_drives
from sysid.diagnostics.link_masses import mass_findings
from sysid.diagnostics.raw import screen_raw
from sysid.diagnostics.review import merged, review
from sysid.diagnostics.screen import screen
from sysid.diagnostics.weighed_load import open_constants
from sysid.dynamics.geometry import geometry_of
from sysid.dynamics.rigid import derive
from sysid.errors import Finding, SysidError
from sysid.estimation.candidates import candidates_of
from sysid.estimation.constants.doubt import with_constants
from sysid.estimation.constants_record import TorqueConstants
from sysid.estimation.motion.recording import Recording
from sysid.estimation.records import LogRecord, Settings
from sysid.estimation.torque.discrepancy import with_discrepancy
from sysid.estimation.torque.fgls import fit_log
from sysid.estimation.torque.periodic_terms import above_band
from sysid.estimation.torque.reduction import ReducedLog, label_of, reduce_log
from sysid.identification.fit import Fit
from sysid.identification.motion_fit import posterior_of
from sysid.identification.objective import uses_of
from sysid.logs.log import Log
from sysid.logs.stretches import shared_times
from sysid.robot.robot import Robot
from sysid.signals.prepare import prepare


class Summary(NamedTuple):
    """All that the second stage needs of a log. It is small, so the first stage can run anywhere."""

    reduced: ReducedLog | None  # of its torque, if that is fitted
    findings: tuple[Finding, ...]
    recording: Recording | None = None  # of its motion, if that is fitted. It is as long as the log.

    @property
    def record(self) -> LogRecord:
        part = self.reduced or self.recording
        assert part
        return part.record


def summarise(robot: Robot, log: Log, settings: Settings) -> Summary:
    """Clean one log, fit it, diagnose it and reduce it. Raises for findings that would make a fit nonsense."""
    uses = uses_of(robot, log, settings)
    if not uses.torque:
        return Summary(None, uses.findings, uses.recording)
    candidates = candidates_of(derive(robot), settings)
    overruled = screen_raw(robot, log, settings.ignore)
    with ThreadPoolExecutor(1) as pool:
        labelling = pool.submit(label_of, log)  # hashing a long log takes as long as filtering it
        signals = prepare(robot, log, cutoff=settings.cutoff)
        screened, dead = screen(robot, log, signals, settings.ignore)
    findings, label = (*overruled, *screened), labelling.result()
    del log  # a long one's samples can go before its rows are built, if the caller keeps no hold of them
    try:
        first, above = fit_log(label.name, candidates, signals, dead)
        solution, discrepancy = with_discrepancy(first, above)
    except SysidError as error:
        raise SysidError(str(error), [*findings, *error.findings]) from None
    findings += diagnose(label.name, solution, findings, settings.ignore)
    findings += tuple(own for own in uses.findings if own.kind == "command")
    if uses.recording and not any(uses.recording.inputs.held):  # its torque drives the simulation, and counts once
        return Summary(None, findings, uses.recording)
    if solution is not first or above.ripple:  # each changes the estimate from which `above` was taken
        above = above_band(solution)
    return Summary(reduce_log(label, solution, above, discrepancy), findings, uses.recording)


def combine(
    robot: Robot,
    summaries: Sequence[Summary],
    settings: Settings,
    earlier: Fit | None = None,
    *,
    notices: Sequence[str] = (),
    skipped: Mapping[str, str] | None = None,
    constants: TorqueConstants | None = None,
) -> Fit:
    """Fit the logs together, with what an earlier fit's logs said. The Fit keeps `notices` and `skipped`.

    `constants` are those with which the logs were read, if a weighed load gave them.
    """
    if earlier:
        _check_same_arm(robot, earlier.robot)
    check_new_logs([summary.record for summary in summaries], earlier.logs if earlier else ())
    logs = [summary.reduced for summary in summaries if summary.reduced]
    recordings = [summary.recording for summary in summaries if summary.recording]
    posterior, of_motion = posterior_of(robot, logs, recordings, settings, earlier.posterior if earlier else None)
    findings = merged([summary.findings for summary in summaries]) + of_motion
    findings += tuple(disagreements(posterior, [log.record.name for log in logs]))
    findings += tuple(misalignment_findings(posterior, findings))
    findings += contradicted_drives(posterior)
    findings += review(posterior, findings)
    if constants:
        posterior = with_constants(posterior, constants)
        findings += tuple(open_constants(posterior))
    findings += mass_findings(posterior, findings)
    return Fit(posterior, findings, tuple(notices), dict(skipped or {}))


def _check_same_arm(robot: Robot, earlier: Robot) -> None:
    same = (
        earlier.joint_names == robot.joint_names
        and geometry_of(earlier) == geometry_of(robot)
        and np.array_equal(earlier.coupling, robot.coupling)
    )
    if not same:
        raise SysidError(
            f"The earlier fit is of {earlier.name} with the joints {', '.join(earlier.joint_names)}, and this arm's "
            "joints, shape or coupling differ. Give the description that it was made from, or no prior."
        )


def check_new_logs(logs: Sequence[LogRecord], earlier: Sequence[LogRecord]) -> None:
    """No sample may count twice, whether as a whole log or in two parts of one recording."""
    seen = [(log, f"{log.name}, which the earlier fit has used") for log in earlier]
    for log in logs:
        for other, description in seen:
            if log.sha256 == other.sha256:
                raise SysidError(
                    f"{log.name}: it holds the same samples as {description}. Counting them twice would make the "
                    "intervals too narrow, so leave it out."
                )
            if shared := shared_times(log, other):
                raise SysidError(
                    f"{log.name}: for {shared}, it holds the same samples as {description}. Counting them twice would "
                    "make the intervals too narrow, so leave those times out, with --start, --end or --exclude."
                )
        seen.append((log, log.name))
