"""Rotors that no log can tell from the links. They count as zero, unless no possible link could hold them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sysid.dynamics.identifiability import aliases
from sysid.dynamics.model import Model
from sysid.estimation.posterior import Posterior


def with_hidden_rotors(posterior: Posterior) -> Iterator[Posterior]:
    """The same fit with one more such rotor set apart each time, from the tip. Their torques are all the fit's.

    A rotor may be anything from nothing to all of the base parameter that hides it.
    """
    hidden = aliases(Model(posterior.model.dynamics, posterior.likelihood.drives))
    for term in reversed([term for term in hidden if term.term.inertial and term not in posterior.model.drives]):
        imitation = np.pad(hidden[term], (0, len(posterior.model.drives)))
        half = float(imitation @ posterior.mean / (imitation @ imitation)) / 2
        if half > 0:
            shift = half * np.append(-imitation, 1)
            posterior = replace(
                posterior,
                model=Model(posterior.model.dynamics, (*posterior.model.drives, term)),
                mean=np.append(posterior.mean, 0) + shift,
                covariance=np.pad(posterior.covariance, (0, 1)) + np.outer(shift, shift),
                prior_share=np.append(posterior.prior_share, 1),
            )
            yield posterior
