"""Fit the torque constants together with the arm and the load, from reduced logs.

The logs were turned into torque y with constants that are too small by the shares d. For each motor,

    (1 + d)·y = Φ·(ψ + K·load) + the drive terms

where only the loaded logs have the load, whose mass is known. In d·y the model's torque stands for y, so that the noisy
current stays on the left: there it would draw every constant towards zero.

No term is chosen here. Every one that is tried is integrated out, and each log has friction and offsets of its own, so
that a warm or loaded gear cannot pass for a constant.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.drives.scale_error import ScaleError
from sysid.dynamics.alignment import Misalignment
from sysid.dynamics.rigid import derive
from sysid.estimation.candidates import candidates_of
from sysid.estimation.constants.doubt import scale_weights
from sysid.estimation.constants.first_guess import CONSTANT_SPREAD
from sysid.estimation.load_effect import PlanarLengths, load_effect, load_sizes
from sysid.estimation.parameter_prior import prior_of
from sysid.estimation.records import Activity, Settings
from sysid.estimation.torque.equations import TORQUE, Equations
from sysid.estimation.torque.pooling import pool_of
from sysid.estimation.torque.reduction import ReducedLog
from sysid.regression.evidence import GroupSelection, prior_root
from sysid.regression.factors import integrated_out, r_factor
from sysid.robot.inertial import PARAMETERS
from sysid.robot.mount import Mount
from sysid.robot.robot import Robot

_LOAD = len(PARAMETERS)
_STEPS = 4  # the first takes the constants as they are, and the others settle to a small part of a standard error
_FURTHEST = 5.0  # times: the most that one fit changes a constant
_WIDER = 3.0  # than the links' own prior, so that the load sets the scale, and not the description
_STATED_SPREAD = 0.7  # of the logarithm of a stated constant: a wrong gear or RMS for peak is within twice this
_ASIDE = 1.0  # rad: how far a load may turn a planar link's first moment from the link's line
_EXACT = 1e6  # the weight of a row that is to hold exactly


class JointFit(NamedTuple):
    """The roots are as those of `TorqueConstants`, about the constants with which the logs were read."""

    factors: Array  # (joints,): 1 + d, by which to multiply those constants
    stds: Array  # (joints,): of d
    root: Array
    base_root: Array
    prior_share: Array
    arm: Array  # (pooled columns,): the bare arm's values
    load: Array  # (pooled columns,): what the load adds to them
    body: Array  # (10,): the load's `Inertial.vector`
    mass_std: float  # kg
    turn: float  # rad: by which the load turns the first moment of a planar arm's last link


@dataclass(frozen=True, eq=False)
class LoadedLogs:
    """The regression of the constants. Its unknowns are the arm's, the lengths', the load's, and last d."""

    robot: Robot
    settings: Settings
    bare: Sequence[ReducedLog]
    loaded: Sequence[ReducedLog]
    mount: Mount
    lengths: PlanarLengths | None
    constants: Array  # (joints,): with which the logs were read
    stated: Array  # (joints,): the description's, or NaN

    def fitted(self, mass: float | None) -> JointFit:
        """Without the load's `mass`, that is found instead of the scale that all the joints share."""
        fit = None
        for _ in range(_STEPS):
            fit = self._solved(mass, fit)
        assert fit
        return fit

    def unloaded(self, fit: JointFit) -> list[ReducedLog]:
        """The loaded logs as logs of the bare arm: the load's torque is taken out, and what is left of it is free."""
        per_kg, of_load, of_lengths = self._load_roots(fit.body)
        root = np.column_stack([per_kg * load_sizes(self.robot)[0], of_load, of_lengths])

        def without_load(joint: int, table: Array) -> Array:
            columns = self._equations.pooled_columns(joint)
            table = table.copy()
            table[:, TORQUE] -= table[:, : len(columns)] @ fit.load[columns]
            return table

        def each(folds: Sequence[Sequence[Array]]) -> tuple[tuple[Array, ...], ...]:
            return tuple(tuple(without_load(*pair) for pair in enumerate(fold)) for fold in folds)

        return [
            replace(log, folds=each(log.folds), unweighted=each(log.unweighted), load_root=root) for log in self.loaded
        ]

    @cached_property
    def weights(self) -> Array:
        """Of the joints, in the scale that they share."""
        return scale_weights(self._equations.prior.activity.torque)

    @cached_property
    def _equations(self) -> Equations:
        activity = Activity(*np.max([log.activity for log in (*self.bare, *self.loaded)], axis=0))
        return Equations(prior_of(candidates_of(derive(self.robot), self.settings), activity))

    @cached_property
    def _nominal(self) -> Array:
        equations = self._equations
        return np.pad(equations.prior.mean, (0, equations.pooled - equations.parameters))

    def _term_root(self, drifting: bool) -> Array:
        """Of the prior of every shape of the drive terms that drift, or of those that do not."""
        prior = self._equations.prior
        groups, selections = [], []
        for group, candidate in zip(prior.groups[prior.first_term_group :], prior.estimated, strict=True):
            term = candidate.term
            if term.drifts == drifting and not (term.relative or term.periodic):
                groups += [group] * len(group.options)
                selections += [GroupSelection(True, option, 1.0) for option in range(len(group.options))]
        return prior_root(groups, selections, self._equations.pooled)

    @cached_property
    def _drift_root(self) -> Array:
        return self._term_root(drifting=True)

    @cached_property
    def _arm_roots(self) -> tuple[Array, Array]:
        """Of the links with the terms that all logs share, and of the misalignments, as a bare log sizes them."""
        equations, prior = self._equations, self._equations.prior
        selections = max(self.bare, key=lambda log: log.record.seconds).selections
        first_term = prior.first_term_group
        links = _WIDER * prior_root(prior.groups[:first_term], selections[:first_term], equations.pooled)
        of_angles = selections[len(prior.groups) : len(equations.pooled_groups)]
        angles = [GroupSelection(True, 0, own.scale if own.kept else 1.0) for own in of_angles]
        misalignments = prior_root(equations.alignment_groups, angles, equations.pooled)
        return np.hstack([links, self._term_root(drifting=False)]), misalignments

    @cached_property
    def _aside(self) -> list[int]:
        """The column, if any, of the angle by which a load beside a planar link turns that link's first moment."""
        if self.robot.lengths is None:
            return []
        is_last = self.mount.body == self.robot.size - 1
        wanted = Misalignment("zero" if is_last else "aside", self.mount.body)
        every = enumerate(self._equations.model.dynamics.misalignments, self._equations.parameters)
        return [column for column, own in every if own == wanted or (self.robot.size == 1 and own.kind == "tilt")]

    def _load_roots(self, body: Array) -> tuple[Array, Array, Array]:
        """In the pooled columns: what 1 kg adds, and the roots of the load's other values and of the lengths.

        The lengths' effect is for a load with the `Inertial.vector` `body`.
        """
        pooled, sizes = self._equations.pooled, load_sizes(self.robot)
        effect, slopes = load_effect(self._equations.model.dynamics, self.mount, self.lengths)
        effect = np.pad(effect, [(0, pooled - len(effect)), (0, 0)])
        others = np.hstack([effect[:, 1:] * sizes[1:], _ASIDE * np.eye(pooled)[:, self._aside]])
        by_lengths = np.zeros((pooled, len(slopes)))
        for k, slope in enumerate(slopes):
            by_lengths[: len(slope), k] = slope @ body
        return effect[:, 0], others, by_lengths

    def _solved(self, mass: float | None, last: JointFit | None) -> JointFit:
        """One Gauss–Newton step from the `last` fit."""
        joints = self.robot.size
        of_links, of_angles = self._arm_roots
        per_kg, of_load, of_lengths = self._load_roots(last.body if last else np.zeros(_LOAD))
        sizes = load_sizes(self.robot)
        if mass:
            sizes[0] = 0.0
        arm_root = np.hstack([of_links, of_angles])
        load_root = np.column_stack([of_lengths, per_kg * sizes[0], of_load])
        arm_end = arm_root.shape[1]
        load_end = arm_end + load_root.shape[1]
        known_load = per_kg * (mass or 0.0)

        rows = []
        for part, by_motor, loaded in self._parts(last):
            phi = part[:, :TORQUE]
            target = part[:, TORQUE] - phi @ (self._nominal + loaded * known_load)
            table = np.column_stack([phi @ arm_root, loaded * phi @ load_root, -by_motor, target])
            rows.append(integrated_out(phi @ self._drift_root, table)[1])
        of_constants = np.pad(self._prior_of_constants(fixed_scale=mass is None), [(0, 0), (load_end, 0)])
        prior_rows = np.vstack([np.eye(load_end, load_end + joints + 1), of_constants])
        factor = r_factor(*rows, prior_rows)[: load_end + joints]
        root = np.linalg.inv(factor[:, :TORQUE])
        mean = root @ factor[:, TORQUE]

        is_belief = np.ones(len(prior_rows), bool)  # as against a tolerance or a measurement
        is_belief[of_links.shape[1] : arm_end] = False
        is_belief[arm_end : arm_end + of_lengths.shape[1]] = bool(self.lengths and self.lengths.guessed)
        covariances = root @ root[load_end:].T
        variances = np.diag(covariances[load_end:])
        from_beliefs = np.sum((prior_rows[is_belief, :TORQUE] @ covariances) ** 2, axis=0)

        with_constants = root[:, load_end:]
        still_to_change = with_constants @ factor[load_end:, TORQUE]
        doubt = np.column_stack([with_constants, still_to_change])
        load = known_load + load_root @ mean[arm_end:load_end]
        mass_row = arm_end + of_lengths.shape[1]
        return JointFit(
            factors=(1 + mean[load_end:]).clip(1 / _FURTHEST, _FURTHEST),
            stds=np.sqrt(variances),
            root=doubt[load_end:],
            base_root=self._base_sums @ arm_root @ doubt[:arm_end],
            prior_share=(from_beliefs / variances).clip(0, 1),
            arm=self._nominal + arm_root @ mean[:arm_end],
            load=load,
            turn=self._turn(load),
            body=sizes * mean[mass_row : mass_row + _LOAD] + np.eye(_LOAD)[0] * (mass or 0.0),
            mass_std=float(sizes[0] * np.linalg.norm(root[mass_row])),
        )

    def _turn(self, load: Array) -> float:
        """The rows are linear in its tangent."""
        is_last = 0 < self.mount.body == self.robot.size - 1
        return float(np.arctan(load[self._aside].sum())) if is_last else 0.0

    @cached_property
    def _base_sums(self) -> Array:
        """From the pooled columns to the base parameters with their hidden rotors."""
        candidates = self._equations.prior.candidates
        sums = np.eye(candidates.model.rigid, self._equations.pooled)
        for parameter, imitation in candidates.aliases.items():
            if parameter.term.inertial:
                sums[:, candidates.column[parameter]] = imitation
        return sums

    def _prior_of_constants(self, fixed_scale: bool) -> Array:
        """Rows [·d, target]. A constant is near its stated value, or else like the others that are not stated."""
        is_stated = np.isfinite(self.stated)
        identity = np.eye(self.robot.size)
        logarithms = np.log(np.abs(self.constants / np.where(is_stated, self.stated, 1)))
        alike = identity[~is_stated] - ~is_stated / max(1, np.sum(~is_stated))
        beliefs = np.vstack([identity[is_stated] / _STATED_SPREAD, alike / CONSTANT_SPREAD])
        rows = np.column_stack([beliefs, -beliefs @ logarithms])
        scale = self.weights * (_EXACT if fixed_scale else 1 / CONSTANT_SPREAD)
        return np.vstack([rows, np.append(scale, 0)])

    def _parts(self, last: JointFit | None) -> list[tuple[Array, Array, bool]]:
        """For each log: [Φ, y] with unit noise, the columns of d, and whether it is loaded."""
        equations, joints = self._equations, self.robot.size
        logs = [*self.bare, *self.loaded]
        is_loaded = [k >= len(self.bare) for k in range(len(logs))]
        arm, load = (last.arm, last.load) if last else np.zeros((2, equations.pooled))
        factors = last.factors if last else np.ones(joints)
        is_rigid = np.arange(equations.pooled) < equations.model.rigid
        links = [(arm + loaded * load) * is_rigid for loaded in is_loaded]
        logs = [self._with_loads(log, own, factors) for log, own in zip(logs, links, strict=True)]
        pool = pool_of(equations, logs, None, np.zeros((0, equations.pooled + 1)))

        found = []
        for part, own, loaded in zip(pool.parts, links, is_loaded, strict=True):
            part = part / np.sqrt(pool.dispersion)
            others = part[:, self._scale_columns] * bool(last)
            first = part[:, :TORQUE] @ own - others.sum(axis=1)
            by_motor = np.column_stack([first, others]) + part[:, :TORQUE] @ self._known_drives * bool(last)
            found.append((part, by_motor / factors, loaded))
        return found

    @cached_property
    def _scale_columns(self) -> list[int]:
        """Those that hold the rigid bodies' torque on each motor but the first."""
        column = self._equations.prior.candidates.column
        return [column[DriveParameter(ScaleError.name, motor)] for motor in range(1, self.robot.size)]

    @cached_property
    def _known_drives(self) -> Array:
        """(pooled columns, motors): the drive values that were given. They are in N·m, and so tell of the scale."""
        candidates = self._equations.prior.candidates
        values = np.zeros((self._equations.pooled, self.robot.size))
        for parameter, column in candidates.column.items():
            if parameter.name in candidates.fixed and not parameter.term.follows_load:
                values[column, parameter.motor] = self._nominal[column]
        return values

    def _with_loads(self, log: ReducedLog, links: Array, factors: Array) -> ReducedLog:
        """With `_scale_columns` from these values of the links, where the log has them from its own, noisier fit.

        A coupled motor's torque is not among one joint's columns, so there the log's own stays.
        """
        coupling = self.robot.coupling != 0
        is_alone = np.diag(coupling) & (coupling.sum(axis=0) == 1) & (coupling.sum(axis=1) == 1)

        def changed(joint: int, table: Array) -> Array:
            columns, table = self._equations.pooled_columns(joint), table.copy()
            for motor, column in enumerate(self._scale_columns, 1):
                for place in np.flatnonzero(columns == column):
                    if is_alone[motor]:
                        table[:, place] = table[:, : len(columns)] @ links[columns]
                    else:
                        table[:, place] *= factors[motor]
            return table

        return replace(log, folds=tuple(tuple(changed(*pair) for pair in enumerate(fold)) for fold in log.folds))
