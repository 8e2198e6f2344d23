"""Rotors that no log can tell from the links. They count as zero, unless no possible link could hold them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sysid.dynamics.model import Model
from sysid.identification.candidates import aliases_of
from sysid.identification.fit import Fit


def with_hidden_rotors(fit: Fit) -> Iterator[Fit]:
    """The same fit with one more such rotor set apart each time, from the tip. Their torques are all the fit's.

    A rotor may be anything from nothing to all of the base parameter that hides it.
    """
    aliases = aliases_of(Model(fit.model.dynamics, fit.likelihood.terms))
    for term in reversed([term for term in aliases if term.law == "rotor" and term not in fit.model.terms]):
        imitation = np.pad(aliases[term], (0, len(fit.model.terms)))
        half = float(imitation @ fit.mean / (imitation @ imitation)) / 2
        if half > 0:
            shift = half * np.append(-imitation, 1)
            fit = replace(
                fit,
                model=Model(fit.model.dynamics, (*fit.model.terms, term)),
                mean=np.append(fit.mean, 0) + shift,
                covariance=np.pad(fit.covariance, (0, 1)) + np.outer(shift, shift),
                leaning=np.append(fit.leaning, 1),
            )
            yield fit
