"""Fit the motions of an arm without and with a weighed load."""

from collections.abc import Sequence

import numpy as np

from sysid.diagnostics.motion_review import review_motion
from sysid.diagnostics.weighed_load import check_load_shows
from sysid.errors import Finding, Message
from sysid.estimation.motion.carried import Carried
from sysid.estimation.motion.earlier import earlier_rows
from sysid.estimation.motion.estimator import estimate_from_motion
from sysid.estimation.motion.recording import Recording
from sysid.estimation.motion.uncertainty import blurred
from sysid.estimation.posterior import Posterior
from sysid.estimation.records import Settings
from sysid.regression.factors import covariance_root
from sysid.robot.robot import Robot

_ROUGH = 0.25  # of the load's mass: with a larger standard error, the description sets the scale about as well


def posterior_with_load(
    robot: Robot, recordings: Sequence[Recording], settings: Settings
) -> tuple[Posterior, tuple[Finding, ...]]:
    """Of the bare arm, with the findings of both kinds of log."""
    bare, loaded = ([own for own in recordings if bool(own.load) == has_load] for has_load in (False, True))
    name, load = loaded[0].record.name, loaded[0].load
    assert load
    alone, findings = _reviewed(estimate_from_motion(robot, bare, settings))
    carrying, of_loaded = _reviewed(estimate_from_motion(robot, loaded, settings))
    found, std = _weighed(alone, carrying, load)
    check_load_shows(name, load.mass, found, std)
    if std > _ROUGH * abs(found):
        message = Message(
            name,
            f"the load of {load.mass:g} kg does not set the scale of torque, so this log was not used. The "
            "motion cannot tell its mass from where it sits, or it is too light. Use a heavier one, on an arm of two "
            "joints or more, and move them through their range.",
        )
        unused = Finding("scale", (), message)
        if robot.lengths is not None:
            unused = unused.followed_by("Give the links' lengths too, as --known l1=….")
        return alone, (*findings, unused)
    posterior, findings = _reviewed(estimate_from_motion(robot, bare, settings, carrying, load))
    return posterior, (*findings, *(finding for finding in of_loaded if finding.kind != "scale"))


def _reviewed(posterior: Posterior) -> tuple[Posterior, tuple[Finding, ...]]:
    assert posterior.motion
    return posterior, review_motion(posterior, posterior.motion, posterior.settings.ignore)


def _weighed(bare: Posterior, carrying: Posterior, load: Carried) -> tuple[float, float]:
    """The load's mass and its standard error, if the arm weighs what `bare` says."""
    model, places = carrying.model, {name: k for k, name in enumerate(bare.model.names)}
    bare_root = covariance_root(bare.covariance)
    values, root = np.append(carrying.mean, 0.0), np.zeros((len(model.names) + 1, bare_root.shape[1]))
    unmatched = np.abs(values)  # a term that only the loaded logs have is in doubt by all its size
    for k, name in enumerate(model.names):
        if name in places:
            values[k], root[k], unmatched[k] = bare.mean[places[name]], bare_root[places[name]], 0.0
    rows = earlier_rows(model, carrying)
    slopes, to_rigid = rows.slopes(values), np.eye(len(values), model.rigid)
    doubts = np.hstack([root, np.diag(unmatched), to_rigid @ load.root])
    slopes, target = blurred(slopes, -rows.residual(values), doubts)
    per_kg = slopes @ to_rigid @ load.per_kg
    precision = per_kg @ per_kg + 1e-30
    return float(per_kg @ target / precision), float(precision**-0.5)
