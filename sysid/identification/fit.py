"""The result of an identification: a Posterior, the physically consistent arm that goes with it, and findings."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.consistency.given import known_of_links
from sysid.consistency.link_values import physical_values, symbol_of
from sysid.diagnostics.as_built import has_measured_zeros
from sysid.dynamics.states import checked_channels, checked_states, checked_times
from sysid.errors import Finding, SysidError, unknown
from sysid.estimation.intervals import ParameterEstimate, TorquePrediction, footnotes
from sysid.estimation.motion.prediction import MotionPrediction
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import LogRecord, Scores, Settings
from sysid.files import PathLike
from sysid.identification.fit_file import read_fit_file, write_fit_file
from sysid.identification.simulating import simulated
from sysid.identification.torque_errors import held_out_errors
from sysid.logs.effort import WARNINGS, Caveat
from sysid.robot.robot import Robot
from sysid.tables import percent, table
from sysid.wording import counted

if TYPE_CHECKING:
    from sysid.consistency.physical import Physical

COMPARED = ("parameter", "unit", "nominal", "identified", "95% interval", "source")
_MOST_LINKS = 14  # as two arms have. The time to find consistent links grows with the cube of their number.
_DISTORTING = ("zero", "absolute")  # the kinds of finding with which the links' values mean little


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """An identified arm. It stands alone: only plots of torque need its logs again."""

    posterior: Posterior
    findings: tuple[Finding, ...]
    notices: tuple[str, ...] = ()  # what was chosen for the user: the joints, and the options kept from a prior
    skipped: Mapping[str, str] = field(default_factory=dict)  # why a log was left out, by its path

    @property
    def robot(self) -> Robot:
        """The description that was fitted."""
        return self.posterior.robot

    @property
    def settings(self) -> Settings:
        return self.posterior.settings

    @property
    def logs(self) -> tuple[LogRecord, ...]:
        return self.posterior.logs

    @property
    def scores(self) -> Scores:
        return self.posterior.scores

    @property
    def inadequacy(self) -> Array:
        """The model discrepancy: for each joint, the RMS torque that the model cannot express."""
        return self.posterior.discrepancy

    @property
    def parameters(self) -> Mapping[str, ParameterEstimate]:
        """Masses, lengths and inertias, base parameters, drive parameters and any torque constants, by name."""
        return _Parameters(self)

    @cached_property
    def physical(self) -> "Physical":
        """The physically consistent arm that explains the logs. It is solved for when first asked."""
        from sysid.consistency.physical import consistent_arm

        distorting = (finding for finding in self.findings if finding.kind in _DISTORTING)
        wrong_zero = not all(has_measured_zeros(self.posterior, finding.joints) for finding in distorting)
        return consistent_arm(self.posterior, wrong_zero=wrong_zero)

    @property
    def arm(self) -> Robot:
        """The description with the identified, physically consistent inertials, lengths and drives."""
        return self.physical.arm

    def sample(self, count: int, seed: int = 0) -> list[Robot]:
        """Whole, physically consistent arms, drawn from the posterior."""
        if count < 1:
            raise SysidError(f"The number of samples must be at least 1, and not {count}.")
        return self.physical.sample(count, seed)

    def predict(
        self,
        q: ArrayLike,
        qd: ArrayLike,
        qdd: ArrayLike,
        *,
        t: ArrayLike | None = None,
        channels: Mapping[str, ArrayLike] | None = None,
    ) -> TorquePrediction:
        """The torque, with friction, at states that are each (samples, joints).

        With their times `t`, the states are one motion, which friction may remember. Without, each stands alone.
        `channels` has a log's other signals, for the drive terms that read any.
        """
        q, qd, qdd = checked_states(self.robot, q, qd, qdd)
        times = None if t is None else checked_times(t, len(q))
        return self.posterior.predict(q, qd, qdd, times, checked_channels(channels or {}, np.shape(q)))

    def simulate(
        self,
        t: ArrayLike,
        q0: ArrayLike,
        *,
        command: ArrayLike | None = None,
        tau: ArrayLike | None = None,
        qd0: ArrayLike = 0.0,
    ) -> MotionPrediction:
        """The motion at the times `t`, from the position `q0` and from rest, with its band.

        It is driven by the servos' `command`, held from each time to the next, or by the torque `tau`. Either is
        (samples, joints), and a passive joint's column is not read.
        """
        return simulated(self.posterior, t, q0, qd0, command, tau)

    def save(self, path: PathLike) -> None:
        """Write one versioned JSON file, which `load_fit` reads."""
        save_fit(self, path)

    def _display(self) -> tuple[list[str], list[tuple[str, ...]], list[str]]:
        """The verdict with all that is wrong, the rows of a table with the links first, and its footnotes."""
        links: Mapping[str, ParameterEstimate] = {}
        try:
            unreliable = is_impossible(self)
            wrong = list(self.physical.advice) if unreliable else []
            if shows_links(self):
                links = self.physical.estimates
        except SysidError as refusal:  # the known values contradict each other, but the base parameters still stand
            unreliable, wrong = True, [str(refusal)]
        if not self.robot.lengths:
            links = {name: estimate for name, estimate in links.items() if symbol_of(name) == "m"}
        notes = footnotes(links)
        if not self.robot.lengths:
            notes.append("fit.parameters has each link's mass, centre of mass and inertia.")
        wrong += dict.fromkeys(WARNINGS[caveat] for log in self.logs for caveat in log.caveats)
        wrong += [finding.message for finding in self.findings]
        wrong += [f"Skipped {reason}" for reason in self.skipped.values()]
        if self.settings.ignore:
            wrong.append(f"Fitted with ignore={list(self.settings.ignore)}.")
        preface = [self._verdict(unreliable), *(f"! {words}" for words in wrong), *self.notices]
        shown = {**links, **self.posterior.constant_estimates, **self.posterior.estimates}
        return preface, compared_rows(self, shown), notes

    def _verdict(self, unreliable: bool) -> str:
        source = f"by {self.settings.method} from {counted(len(self.logs), 'log')}"
        start = f"{self.robot.name}, {source}: {percent(self.scores.held_out[-1])} held-out error"
        doubt = ", but unreliable" if unreliable else ""
        if self.posterior.motion:
            return f"{start} of position{doubt}."
        errors = held_out_errors(self.posterior)
        return f"{start}{errors.overall_torque()}{doubt}.{errors.worst_joint()}"

    def __repr__(self) -> str:
        return _text(*self._display())

    def _repr_html_(self) -> str:
        return _html(*self._display())


def load_fit(path: PathLike) -> Fit:
    """Read what `Fit.save` wrote."""
    return Fit(*read_fit_file(path))


def as_fit(fit: Fit | PathLike, caller: str) -> Fit:
    """The fit itself, or the one in this file."""
    if isinstance(fit, str | os.PathLike):
        return load_fit(fit)
    if not isinstance(fit, Fit):
        raise SysidError(f"{caller} needs a fit, as identify or load_fit gives it, or its path, and not {fit!r:.60}.")
    return fit


def file_of(fit: Fit | PathLike) -> list[PathLike]:
    """The file from which `as_fit` reads it, if any: an output must not replace that."""
    return [fit] if isinstance(fit, str | os.PathLike) else []


def save_fit(fit: Fit, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """None of `inputs` is ever written over."""
    write_fit_file(path, fit.posterior, fit.findings, fit.notices, fit.skipped, inputs)


def is_of_current(fit: Fit) -> bool:
    """Whether a log's effort is motor current that no torque constant has converted."""
    return any(Caveat.CURRENT in log.caveats for log in fit.logs)


def shows_links(fit: Fit) -> bool:
    """Whether the links' own values are worth their time and their room by default."""
    is_small = len(fit.robot.bodies) <= _MOST_LINKS
    return is_small or bool(fit.robot.lengths) or bool(known_of_links(fit.robot, fit.settings.known))


def nominal_values(fit: Fit) -> dict[str, float]:
    """Of the links' values, the base parameters and the drive parameters."""
    model = fit.posterior.model
    return physical_values(fit.robot) | dict(zip(model.names, model.values(fit.robot).tolist(), strict=True))


def compared_rows(fit: Fit, estimates: Mapping[str, ParameterEstimate]) -> list[tuple[str, ...]]:
    """The cells of a table under `COMPARED`."""
    nominal = {name: f"{value:z.4g}" for name, value in nominal_values(fit).items()}
    return [(name, own.unit, nominal.get(name, "-"), *own.cells(), own.source) for name, own in estimates.items()]


def is_impossible(fit: Fit) -> bool:
    """Whether the links' values are shown, although no consistent arm fits both the logs and what was given."""
    return shows_links(fit) and fit.physical.cost.large


def _text(before: Sequence[str], rows: Sequence[Sequence[str]], after: Sequence[str]) -> str:
    return "\n".join([*before, table(COMPARED, rows, "<<>>>"), *after])


def _html(before: Sequence[str], rows: Sequence[Sequence[str]], after: Sequence[str]) -> str:
    def each(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    body = "".join(f"<tr>{each('td', row)}</tr>" for row in rows)
    return f"{each('p', before)}<table><tr>{each('th', COMPARED)}</tr>{body}</table>{each('p', after)}"


class _Parameters(Mapping[str, ParameterEstimate]):
    """Looks a name up in the posterior first, so that the consistent arm is solved for only when it is needed."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._of_posterior = fit.posterior.estimates | fit.posterior.constant_estimates

    def __getitem__(self, name: str) -> ParameterEstimate:
        if name in self._of_posterior:
            return self._of_posterior[name]
        if name not in self._fit.physical.estimates:
            raise _UnknownParameter(str(unknown("parameter", name, self)))
        return self._fit.physical.estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter({**self._fit.physical.estimates, **self._of_posterior})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return _text((), compared_rows(self._fit, self), footnotes(self._fit.physical.estimates))

    def _repr_html_(self) -> str:
        return _html((), compared_rows(self._fit, self), footnotes(self._fit.physical.estimates))


class _UnknownParameter(SysidError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])
