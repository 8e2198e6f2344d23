"""Carry the doubt in the torque constants into a Posterior that took them as exact."""

from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.estimation.constants_record import TorqueConstants
from sysid.estimation.posterior import Posterior


def with_constants(posterior: Posterior, constants: TorqueConstants) -> Posterior:
    """By the law of total variance. The likelihood is widened alike, and so are the masses that come from it.

    More logs of the same currents do not lessen this doubt, so an update adds it again to what they tell.
    """
    model, likelihood = posterior.model, posterior.likelihood
    stds = np.sqrt(np.diag(posterior.covariance))
    root = np.zeros((len(model.names), constants.root.shape[1]))
    root[: model.rigid] = constants.base_root
    for k, parameter in enumerate(model.drives, model.rigid):
        if stds[k] and _scales_with_torque(parameter):
            root[k] = posterior.mean[k] * constants.root[parameter.motor]
        if parameter in posterior.hidden_rotors:
            root[: model.rigid] -= np.outer(posterior.hidden_rotors[parameter], root[k])
    shifts = likelihood.restricted(model.drives).factor @ root
    nuisance = shifts if likelihood.nuisance is None else np.hstack([likelihood.nuisance, shifts])
    return replace(
        posterior,
        covariance=posterior.covariance + root @ root.T,
        likelihood=replace(likelihood, nuisance=nuisance),
        torque_constants=constants,
    )


def scale_weights(torque: Array) -> Array:
    """How much each joint has to say in the scale that all share, from their RMS torques. They sum to 1."""
    return torque**2 / np.sum(torque**2)


def scale_std(posterior: Posterior) -> float:
    """By what share all the arm's torques may be off alike. It is zero where the scale is taken on trust."""
    if posterior.torque_constants is None:
        return 0.0
    return float(np.linalg.norm(scale_weights(posterior.activity.torque) @ posterior.torque_constants.root))


def _scales_with_torque(parameter: DriveParameter) -> bool:
    """A share of the load does not, nor does a servo's time or angle."""
    return parameter.coefficient.units[0].startswith(("N", "kg"))
