"""The result of an identification."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from sysid.arrays import Array
from sysid.dynamics.drives import LAWS
from sysid.dynamics.model import Model, blocks
from sysid.dynamics.states import checked_states
from sysid.errors import Finding, SysidError, unknown
from sysid.files import PathLike
from sysid.identification.candidates import aliases_of
from sysid.identification.estimate import HEADER, Estimate, Prediction, footnotes, rows, undetermined
from sysid.identification.physical.given import known_of_links
from sysid.identification.records import Activity, Choice, Likelihood, LogRecord, Scores, Settings
from sysid.logs.effort import WARNINGS, Caveat
from sysid.robot.robot import Robot
from sysid.tables import percent, table
from sysid.wording import counted

if TYPE_CHECKING:
    from sysid.identification.physical.solution import Physical


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """An identified arm. It stands alone: only plots of torque need its logs again."""

    model: Model
    mean: Array  # (weights,), in the order of `model.names`
    covariance: Array  # (weights, weights)
    leaning: Array  # (weights,): the share of each that comes from the description
    dof: float
    likelihood: Likelihood  # of every term that was tried
    prior_scales: Array  # (bodies,): how far each is from its description, as a share, by the evidence
    inadequacy: Array  # (joints,): the RMS torque that the model cannot express
    noise: Array  # (joints, 2): a raw sample's noise is the first plus the second times |torque|
    noise_density: Array  # (joints,), N·m·√s: a mean over T seconds is uncertain by this over √T
    activity: Activity
    scores: Scores
    comparison: tuple[Choice, ...]
    findings: tuple[Finding, ...]
    settings: Settings
    logs: tuple[LogRecord, ...]

    @property
    def robot(self) -> Robot:
        """The description that was fitted."""
        return self.model.robot

    @property
    def parameters(self) -> Mapping[str, Estimate]:
        """Masses, lengths and inertias, base parameters and drive terms, by name."""
        return _Parameters(self)

    @cached_property
    def weights(self) -> dict[str, Estimate]:
        """The base parameters and drive terms alone."""
        remarks = self._formulas() + [
            self.robot.joint_names[t.motor] + (f", fades over {t.scale:g}/s" if t.scale else "")
            for t in self.model.terms
        ]
        bounded = [False] * self.model.rigid + [LAWS[term.law].never_negative for term in self.model.terms]
        found = {}
        for k, (name, unit) in enumerate(zip(self.model.names, self.model.units, strict=True)):
            value, std, leaning = float(self.mean[k]), float(np.sqrt(self.covariance[k, k])), float(self.leaning[k])
            if leaning > 0.5 and self.settings.method == "ls":
                found[name] = undetermined(unit, remarks[k])
            else:
                lowest = 0.0 if bounded[k] else -np.inf
                source = "given" if not std else "prior" if leaning > 0.5 else "data"
                found[name] = Estimate(value, std, unit, source, remarks[k], leaning, self.dof, lowest=lowest)  # type: ignore[arg-type]
        return found

    def _formulas(self) -> list[str]:
        """Of the base parameters, with the rotors that no log can tell from them."""
        formulas = [parameter.formula for parameter in self.model.dynamics.parameters]
        hidden = tuple(
            c.term for c in self.comparison if c.reason == "aliased" and c.term.law == "rotor" and not c.kept
        )
        for term, shares in (aliases_of(Model(self.model.dynamics, hidden)) if hidden else {}).items():
            for k in np.flatnonzero(np.abs(shares) > 0.01):
                formulas[k] += f"; includes joint {term.motor + 1}'s rotor"
        return formulas

    @cached_property
    def physical(self) -> Physical:
        """The physically possible arm that explains the logs. It is solved for when first asked."""
        from sysid.identification.physical.solution import solve

        return solve(self)

    @property
    def arm(self) -> Robot:
        """The description with the identified, physically possible inertials, lengths and drives."""
        return self.physical.arm

    def sample(self, count: int, seed: int = 0) -> list[Robot]:
        """Whole possible arms, drawn from the posterior."""
        if count < 1:
            raise SysidError(f"The number of samples must be at least 1, and not {count}.")
        return self.physical.sample(count, seed)

    def predict(self, q: ArrayLike, qd: ArrayLike, qdd: ArrayLike) -> Prediction:
        """The torque, with friction, at states that are each (samples, joints)."""
        q, qd, qdd = checked_states(self.robot, q, qd, qdd)
        mean, std = np.empty(q.shape), np.empty(q.shape)
        for block in blocks(len(q), 2048):
            phi = self.model.regressor(q[block], qd[block], qdd[block], self.mean).transpose(1, 2, 0)
            mean[block] = (self.mean @ phi).T
            variance = np.einsum("jws,jws->sj", self.covariance @ phi, phi)
            std[block] = np.sqrt(np.maximum(variance, 0) + self.inadequacy**2)
        return Prediction(mean, std, self.noise, self.dof)

    def save(self, path: PathLike) -> None:
        """Write one versioned JSON file, which `load_fit` reads."""
        from sysid.identification.storage import save_fit

        save_fit(self, path)

    def _display(self) -> tuple[list[str], Mapping[str, Estimate], list[str]]:
        """The verdict with all that is wrong, the estimates, and their footnotes."""
        shown: Mapping[str, Estimate] = self.weights
        notes: list[str] = []
        try:
            impossible = is_impossible(self)
            wrong = list(self.physical.advice) if impossible else []
            if self.robot.lengths:
                shown, notes = self.parameters, footnotes(self.physical.estimates)
        except SysidError as refusal:  # the known values contradict each other, but the weights still stand
            impossible, wrong = True, [str(refusal)]
        error = f"{percent(self.scores.held_out[-1])} held-out error"
        verdict = f"{self.robot.name}, by {self.settings.method} from {counted(len(self.logs), 'log')}: {error}"
        wrong += dict.fromkeys(WARNINGS[caveat] for log in self.logs for caveat in log.caveats)
        wrong += [finding.message for finding in self.findings]
        if self.settings.ignore:
            wrong.append(f"Fitted with ignore={list(self.settings.ignore)}.")
        return [verdict + ", but unreliable" * impossible, *(f"! {words}" for words in wrong)], shown, notes

    def __repr__(self) -> str:
        preface, shown, notes = self._display()
        return "\n".join([*preface, table(HEADER, rows(shown), "<<>>"), *notes])

    def _repr_html_(self) -> str:
        return _html(*self._display())


def is_of_current(fit: Fit) -> bool:
    """Whether a log's effort is motor current that no torque constant has converted."""
    return any(Caveat.CURRENT in log.caveats for log in fit.logs)


def shows_links(fit: Fit) -> bool:
    """Whether the links' own values are worth their time and their room by default."""
    return bool(fit.robot.lengths) or bool(known_of_links(fit.robot, fit.settings.known))


def is_impossible(fit: Fit) -> bool:
    """Whether the links' values are shown, although no possible arm fits both the logs and what was given."""
    return shows_links(fit) and fit.physical.cost.large


def _html(before: Sequence[str], estimates: Mapping[str, Estimate], after: Sequence[str]) -> str:
    def each(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)

    body = "".join(f"<tr>{each('td', row)}</tr>" for row in rows(estimates))
    return f"{each('p', before)}<table><tr>{each('th', HEADER)}</tr>{body}</table>{each('p', after)}"


class _Parameters(Mapping[str, Estimate]):
    """Looks a name up among the weights first, so that the physical arm is solved for only when it is needed."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit

    def __getitem__(self, name: str) -> Estimate:
        if name in self._fit.weights:
            return self._fit.weights[name]
        if name not in self._fit.physical.estimates:
            raise _UnknownParameter(str(unknown("parameter", name, self)))
        return self._fit.physical.estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter({**self._fit.physical.estimates, **self._fit.weights})

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return "\n".join([table(HEADER, rows(self), "<<>>"), *footnotes(self._fit.physical.estimates)])

    def _repr_html_(self) -> str:
        return _html((), self, footnotes(self._fit.physical.estimates))


class _UnknownParameter(SysidError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])
