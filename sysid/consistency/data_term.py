"""What a Posterior knows about its weights, as rows of a least-squares problem."""

import math

import numpy as np

from sysid.arrays import Array
from sysid.estimation.likelihood import Likelihood
from sysid.estimation.posterior import Posterior


def likelihood_of(posterior: Posterior) -> Likelihood:
    return posterior.likelihood.restricted(posterior.model.drives).widened()


def data_term(posterior: Posterior, spread: Array) -> tuple[Array, Array]:
    """The likelihood's factor and target, with rows that hold the weights near the fit's where it knows more.

    The bodies' prior is wider than the fit's, and says nothing of drives. Those rows make up the difference and no
    more, so that nothing is counted twice. `spread` is a root of that prior's covariance, (weights, unknowns).
    """
    likelihood, (root, whiten) = likelihood_of(posterior), _roots(posterior)
    seen = likelihood.factor @ root
    turn, widths, _ = np.linalg.svd(whiten @ spread, full_matrices=False)
    guessed = (turn / np.maximum(widths, 1)).T
    lacking, directions = np.linalg.eigh(np.eye(len(whiten)) - seen.T @ seen - guessed.T @ guessed)
    rows = (directions * np.sqrt(np.maximum(lacking, 0))).T @ whiten
    return np.vstack([likelihood.factor, rows]), np.concatenate([likelihood.target, rows @ posterior.mean])


def log_ratio(posterior: Posterior, base: Array) -> float:
    """Of the fitted rigid-body torque to that of these base parameters. It tends to zero if the logs show neither."""
    factor = posterior.likelihood.factor[:, : posterior.model.rigid]
    fitted, guessed = (math.hypot(*factor @ psi, 3.0) for psi in (posterior.mean[: posterior.model.rigid], base))
    return math.log(fitted / guessed)


def _roots(posterior: Posterior) -> tuple[Array, Array]:
    """A root of the covariance (weights, free), and its left inverse."""
    std = np.sqrt(np.diag(posterior.covariance))
    free = np.flatnonzero(std)
    variances, axes = np.linalg.eigh(posterior.covariance[np.ix_(free, free)] / np.outer(std[free], std[free]))
    lengths, choice = np.sqrt(np.maximum(variances, 1e-15)), np.eye(len(std))[free]
    return choice.T @ (std[free, None] * axes * lengths), (axes / lengths).T / std[free] @ choice
