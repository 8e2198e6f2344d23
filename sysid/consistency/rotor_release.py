"""Setting free a hidden rotor that a Posterior holds fixed, at zero or at a given value."""

from dataclasses import replace

import numpy as np

from sysid.arrays import Array
from sysid.drives.drive import DriveParameter
from sysid.dynamics.identifiability import aliases
from sysid.dynamics.model import Model
from sysid.estimation.posterior import Posterior


def given_hidden_rotors(posterior: Posterior) -> dict[DriveParameter, Array]:
    """Those that the user gave or ruled out, with the change of base parameters that imitates one unit of each."""
    given = (own for choice in posterior.comparison if choice.reason == "given" for own in choice.parameters)
    rotors = tuple(own for own in given if own.term.inertial)
    return aliases(Model(posterior.model.dynamics, rotors)) if rotors else {}


def with_free_rotor(posterior: Posterior, rotor: DriveParameter, imitation: Array) -> Posterior:
    """The same torque, with the rotor anything from nothing to all of the inertia that hides it."""
    if rotor not in posterior.model.drives:
        posterior = replace(
            posterior,
            model=Model(posterior.model.dynamics, (*posterior.model.drives, rotor)),
            mean=np.append(posterior.mean, 0),
            covariance=np.pad(posterior.covariance, (0, 1)),
            prior_share=np.append(posterior.prior_share, 1),
        )
    model = posterior.model
    column = model.rigid + model.drives.index(rotor)
    exchange = np.pad(-imitation, (0, len(model.drives)))  # from the links to the rotor
    exchange[column] = 1
    in_links = float(imitation @ posterior.mean[: model.rigid] / (imitation @ imitation))
    half = abs(in_links + posterior.mean[column]) / 2
    return replace(
        posterior,
        mean=posterior.mean + (half - posterior.mean[column]) * exchange,
        covariance=posterior.covariance + half**2 * np.outer(exchange, exchange),
    )
