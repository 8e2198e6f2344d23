"""What an estimator gives: the parameters' distribution, and how far the torque may be from the model's."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.drives.servo import SERVO_TERMS
from sysid.drives.term import NO_CHANNELS
from sysid.dynamics.identifiability import aliases
from sysid.dynamics.model import History, Model, blocks
from sysid.estimation.conflicts import Conflict
from sysid.estimation.constants_record import TorqueConstants
from sysid.estimation.intervals import ParameterEstimate, Source, TorquePrediction, undetermined
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.local_discrepancy import LocalDiscrepancy
from sysid.estimation.motion_record import MotionRecord
from sysid.estimation.records import Activity, LogRecord, OwnZero, Scores, Settings, TermChoice
from sysid.parallel import single_threaded, threaded
from sysid.robot.robot import Robot

MOSTLY_PRIOR = 0.5  # a value with a larger `prior_share` is not identified by the logs
_NOTICEABLE_ROTOR = 0.01  # the share of a hidden rotor in a base parameter that is worth a remark
_BLOCK = 2048  # states at a time, whose regressor stays in the cache


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """The parameters follow Student's t with this `mean`, `covariance` and `dof`, in the order of `model.names`."""

    model: Model
    mean: Array  # (parameters,)
    covariance: Array  # (parameters, parameters)
    dof: float
    prior_share: Array  # (parameters,): how much of each of `estimates` comes from the prior, from 0 to 1
    prior_scales: Array  # (bodies,): how far the evidence puts each from its nominal values, as a share
    likelihood: Likelihood  # of every term that was tried
    comparison: tuple[TermChoice, ...]
    discrepancy: Array  # (joints,): the RMS torque that the model cannot express
    noise: Array  # (joints, 2): a raw sample's noise is the first plus the second times |torque|
    noise_density: Array  # (joints,), N·m·√s: a mean over T seconds is uncertain by this over √T
    activity: Activity
    scores: Scores
    settings: Settings
    logs: tuple[LogRecord, ...]
    local_discrepancy: LocalDiscrepancy | None = None  # what adds to `discrepancy` in some states
    friction_spread: float = 0.0  # by what share friction differs from log to log; `covariance` counts it
    own_zeros: tuple[OwnZero, ...] = ()
    conflicts: tuple[Conflict, ...] = ()  # among the logs of this estimation. A file keeps only their findings.
    motion: MotionRecord | None = None  # of a fit to motion, whose `scores` are then errors of position
    torque_constants: TorqueConstants | None = None  # from a weighed load; `covariance` counts their doubt
    scored_torque: Array | None = None  # (joints,): the RMS torque of which `scores` are shares

    @property
    def robot(self) -> Robot:
        """The description that was fitted."""
        return self.model.robot

    @cached_property
    def estimates(self) -> dict[str, ParameterEstimate]:
        """The base parameters and drive parameters, by name. A base parameter includes the hidden rotors."""
        model = self.model
        sums = identifiable_sums(model, self.hidden_rotors)
        values = sums @ self.mean
        stds = np.sqrt(np.sum(sums @ self.covariance * sums, axis=1).clip(0))
        remarks = [*self._definitions(), *map(self._drive_remark, model.drives)]
        lowest = [-np.inf] * model.rigid + [-np.inf if own.coefficient.signed else 0.0 for own in model.drives]
        return {
            name: self._estimate(k, float(values[k]), float(stds[k]), unit, remarks[k], lowest[k])
            for k, (name, unit) in enumerate(zip(model.names, model.units, strict=True))
        }

    @cached_property
    def constant_estimates(self) -> dict[str, ParameterEstimate]:
        """The torque constants by name, if a weighed load gave them."""
        return self.torque_constants.estimates(self.robot, self.dof) if self.torque_constants else {}

    @cached_property
    def hidden_rotors(self) -> dict[DriveParameter, Array]:
        """As `hidden_rotors_of` gives them. Those that are not among `model.drives` were left in the links."""
        return hidden_rotors_of(self.model, self.comparison)

    @property
    def with_omitted(self) -> Model:
        """The model with the terms that the logs neither show nor rule out. A band needs their history too."""
        omitted = self.local_discrepancy.omitted if self.local_discrepancy else ()
        return Model(self.model.dynamics, self.model.drives + omitted)

    def predict(
        self, q: Array, qd: Array, qdd: Array, t: Array | None = None, channels: Mapping[str, Array] = NO_CHANNELS
    ) -> TorquePrediction:
        """The torque at states that are each (samples, joints). With `t`, they are a motion that friction remembers."""
        return self.predict_with(q, qd, qdd, self.with_omitted.history(q, qd, qdd, t, channels))

    def predict_with(self, q: Array, qd: Array, qdd: Array, history: History) -> TorquePrediction:
        """At some samples of a motion whose history is known already."""
        mean, std = np.empty(q.shape), np.empty(q.shape)
        parts = list(blocks(len(q), _BLOCK))
        results = threaded(lambda part: self._mean_and_std(q[part], qd[part], qdd[part], history[part]), parts)
        with single_threaded() if len(parts) > 1 else nullcontext():
            for part, result in zip(parts, results, strict=True):
                mean[part], std[part] = result
        return TorquePrediction(mean, std, self.noise, self.dof)

    def _mean_and_std(self, q: Array, qd: Array, qdd: Array, history: History) -> tuple[Array, Array]:
        phi = self.model.regressor(q, qd, qdd, self.mean, history).transpose(1, 2, 0)
        variance = np.einsum("jps,jps->sj", self.covariance @ phi, phi)
        if local := self.local_discrepancy:
            variance += local.variance(self.model, self.mean, np.array([q, qd, qdd]), phi.transpose(2, 0, 1), history)
        return (self.mean @ phi).T, np.sqrt(np.maximum(variance, 0) + self.discrepancy**2)

    def _estimate(self, k: int, value: float, std: float, unit: str, remark: str, lowest: float) -> ParameterEstimate:
        share = float(self.prior_share[k])
        source: Source = "prior" if share > MOSTLY_PRIOR else "data"
        if source == "prior" and self.settings.method == "ls":
            return undetermined(unit, remark)
        if std == 0:
            source = "given"
        return ParameterEstimate(value, std, unit, source, remark, share, self.dof, lowest=lowest)

    def _definitions(self) -> list[str]:
        """Of the base parameters, with the rotors that no log can tell from them."""
        formulas = [parameter.formula for parameter in self.model.dynamics.parameters]
        for rotor, shares in self.hidden_rotors.items():
            for k in np.flatnonzero(np.abs(shares) > _NOTICEABLE_ROTOR):
                formulas[k] += f"; includes joint {rotor.motor + 1}'s rotor"
        return formulas

    def _drive_remark(self, parameter: DriveParameter) -> str:
        """Its joint, and its term's shape."""
        joint = self.robot.joints[parameter.motor]
        if parameter in self.hidden_rotors:
            return f"{joint.name}; also counted in the base parameters, since no log can tell it from the links"
        shape = zip(parameter.term.shape_parameters, parameter.shape, strict=True)
        prismatic = joint.kind == "prismatic"
        return ", ".join([joint.name, *(f"{kind.name} {value:g} {kind.units[prismatic]}" for kind, value in shape)])


def hidden_rotors_of(model: Model, comparison: Iterable[TermChoice]) -> dict[DriveParameter, Array]:
    """The unknown rotors that no log can tell from the links, with the change of base parameters that imitates each."""
    aliased = (own for choice in comparison if choice.reason == "aliased" for own in choice.parameters)
    hidden = tuple(own for own in aliased if own.term.inertial)
    return aliases(Model(model.dynamics, hidden)) if hidden else {}


def identifiable_sums(model: Model, hidden_rotors: Mapping[DriveParameter, Array]) -> Array:
    """The matrix, (parameters, parameters), that adds each hidden rotor to the base parameters which imitate it.

    Logs determine only those sums, so they are what is reported as base parameters. The other rows are the identity's.
    """
    sums = np.eye(len(model.names))
    for column, parameter in enumerate(model.drives, model.rigid):
        if parameter in hidden_rotors:
            sums[: model.rigid, column] = hidden_rotors[parameter]
    return sums


def has_servos(posterior: Posterior) -> bool:
    return any(parameter.law in SERVO_TERMS for parameter in posterior.model.drives)
