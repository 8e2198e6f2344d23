"""The tables of a fit."""

from collections.abc import Iterable

from sysid.drives.drive import DriveParameter
from sysid.drives.table import EVERY_TERM, TERMS
from sysid.estimation.intervals import ParameterEstimate
from sysid.estimation.records import TermChoice
from sysid.identification.fit import COMPARED, Fit, compared_rows
from sysid.identification.steady_friction import steady_friction
from sysid.identification.torque_errors import held_out_errors
from sysid.report.sheet import Sheet, duration, figure, percent, plus_minus
from sysid.tables import rounded

_FRICTION = tuple(name for name, term in TERMS.items() if term.friction and term.usual)


def base_names(fit: Fit) -> tuple[str, ...]:
    return fit.posterior.model.names[: fit.posterior.model.rigid]


def drive_names(fit: Fit) -> tuple[str, ...]:
    return fit.posterior.model.names[fit.posterior.model.rigid :]


def joint_sheet(fit: Fit) -> Sheet:
    """Each joint's errors, its viscous and Coulomb friction unless those would mislead, and its other drive terms."""
    posterior, alike = fit.posterior, len({joint.kind for joint in fit.robot.joints}) == 1
    shown = () if coefficients_mislead(fit) else _FRICTION
    errors, rows = held_out_errors(posterior), []
    for k, name in enumerate(fit.robot.joint_names):
        own = {term.law: posterior.estimates[term.name] for term in posterior.model.drives if term.motor == k}
        friction = [_friction(own[law], with_unit=not alike) if law in own else "" for law in shown]
        others = ", ".join(law for law in own if law not in _FRICTION)
        sizes = percent(errors.shares[k]), errors.torque(k), percent(fit.scores.description[k])
        rows.append([name, *sizes, *friction, others])
    titles = (f"{law}, {fit.robot.drive_unit(DriveParameter(law, 0))}" if alike else law for law in shown)
    header = ("joint", "held-out error", "RMS", "nominal model", *titles, "other terms")
    return Sheet(header, rows, "<>>>" + ">" * len(shown)).trimmed()


def coefficients_mislead(fit: Fit) -> bool:
    """Whether some joint's friction in steady sliding is more than viscous and Coulomb friction."""
    further = (own.term for own in fit.posterior.model.drives if own.law not in _FRICTION)
    return any(term.friction and not term.has_memory for term in further)


FRICTION_KEY = "Friction is in steady motion, averaged over the travel. Typical values are the logs' RMS."


def friction_sheet(fit: Fit) -> Sheet:
    """Each joint's friction torque at a low and a typical speed, with half its 95% interval."""
    rows = []
    for motor, joint in enumerate(fit.robot.joints):
        point, low, typical = steady_friction(fit.posterior, motor)
        slow = _friction(low, with_unit=True), f"{point.low_speed:g} {joint.position_unit}/s"
        usual = _friction(typical, with_unit=True), f"{point.speed:g} {joint.position_unit}/s"
        rows.append([joint.name, *slow, *usual, f"{point.load:g} {joint.torque_unit}"])
    return Sheet(("joint", "friction", "at low speed", "friction", "at typical speed", "typical load"), rows, "<><><>")


def _friction(estimate: ParameterEstimate, *, with_unit: bool) -> str:
    value = f"{plus_minus(estimate)} {estimate.unit}" if with_unit else plus_minus(estimate)
    return value if estimate.source in ("data", "given") else f"({estimate.source})"


def parameter_sheet(fit: Fit, names: Iterable[str]) -> Sheet:
    estimates = {name: fit.parameters[name] for name in names}
    rows = [(*row, own.remark) for row, own in zip(compared_rows(fit, estimates), estimates.values(), strict=True)]
    return Sheet((*COMPARED, "remark"), rows, "<<>>>").trimmed()


COMPARISON_KEY = (
    "A number is the log of the Bayes factor for having the term, given the others, and + marks those that were kept. "
    "A common term, such as an offset, is kept even just below zero, and one that can imitate many errors needs up to "
    "10. No log can tell an aliased term from the links."
)


def compared_laws(fit: Fit) -> list[str]:
    """A fit to motion tries only some of the terms, and perhaps a servo's. Those that it always has are left out."""
    tried = {choice.law for choice in fit.posterior.comparison if choice.reason != "always"}
    return [law for law in EVERY_TERM if law in tried] if fit.posterior.motion and tried else list(TERMS)


def comparison_sheet(fit: Fit) -> Sheet:
    laws = compared_laws(fit)
    cells = {(choice.motor, choice.law): choice_text(choice) for choice in fit.posterior.comparison}
    rows = [[name, *(cells.get((k, law), "") for law in laws)] for k, name in enumerate(fit.robot.joint_names)]
    return Sheet(("joint", *laws), rows, "<" + ">" * len(laws))


def choice_text(choice: TermChoice) -> str:
    size = f"{choice.evidence:z.{int(abs(choice.evidence) < 9.95)}f}"
    return f"{size if choice.reason == 'evidence' else choice.reason} {'+' if choice.kept else ' '}"


def log_sheet(fit: Fit) -> Sheet:
    rows = [
        (
            log.name,
            str(log.samples),
            f"{log.rate:.0f}",
            duration(log.seconds),
            figure(log.cutoff),
            lag_text(log.lag, log.lag_std),
            log.sha256[:12],
        )
        for log in fit.logs
    ]
    return Sheet(("log", "samples", "rate, Hz", "used", "cutoff, Hz", "lag, ms", "SHA-256"), rows, "<>>>>>")


def lag_text(lag: float, std: float) -> str:
    """In ms, with its 95% interval."""
    reach = 1.96e3 * std
    return f"{rounded(1e3 * lag, reach)} ± {rounded(reach, reach)}"
