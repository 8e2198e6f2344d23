"""The lengths that a fit found, as far as a load's effect depends on them."""

import numpy as np

from sysid.estimation.load_effect import PlanarLengths
from sysid.identification.fit import Fit
from sysid.robot.mount import Mount


def planar_lengths(fit: Fit, mount: Mount) -> PlanarLengths | None:
    """None for a spatial arm, whose lengths are known, and for a load on the first link."""
    if fit.robot.lengths is None or not mount.body:
        return None
    estimates = {f"l{k + 1}": fit.parameters[f"l{k + 1}"] for k in range(fit.robot.size)}
    before_the_load = list(estimates)[: mount.body]
    guessed = tuple(name for name in before_the_load if estimates[name].source not in ("data", "given"))
    stds = np.array([estimate.std for estimate in estimates.values()])
    return PlanarLengths(np.array(fit.arm.lengths), stds, guessed)
