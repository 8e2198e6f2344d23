"""The doubt of friction as a whole, which is far less than that of its coefficients.

A law that the logs neither show nor rule out would take torque from the laws that were kept. It widens the interval of
each of their coefficients, but the sum of them all is as well known as before.
"""

from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.estimation.posterior import Posterior


def covariance_with_omitted(posterior: Posterior) -> Array:
    """Of the parameters of `posterior.with_omitted`."""
    local = posterior.local_discrepancy
    if not local:
        return posterior.covariance
    kept, omitted = len(posterior.mean), len(local.omitted)
    rows = local.covariance[:omitted, : kept + omitted]
    return np.vstack([np.hstack([posterior.covariance, rows[:, :kept].T]), rows])


def with_effective_friction(posterior: Posterior) -> Posterior:
    """For arms that have only the kept terms: their friction stands in for the omitted laws, as well as it can."""
    model, every = posterior.model, posterior.with_omitted
    variances = np.diag(covariance := covariance_with_omitted(posterior))
    friction = [k for k, own in enumerate(every.drives, every.rigid) if own.term.friction and variances[k] > 0]
    kept = [k for k in friction if k < len(posterior.mean)]
    omitted = [k for k in friction if k >= len(posterior.mean)]
    likelihood = posterior.likelihood
    if not (kept and omitted) or likelihood.nuisance is None:
        return posterior
    phi = likelihood.restricted(every.drives).factor
    imitation = np.linalg.pinv(phi[:, kept])
    folding = np.eye(len(model.names), len(variances))
    folding[np.ix_(kept, omitted)] = imitation @ phi[:, omitted]
    nuisance = likelihood.nuisance - phi[:, kept] @ (imitation @ likelihood.nuisance)
    return replace(
        posterior,
        covariance=folding @ covariance @ folding.T,
        likelihood=replace(likelihood, nuisance=nuisance),
        local_discrepancy=None,
    )
