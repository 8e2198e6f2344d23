"""An observer's thresholds hold the error of an arm that nothing touches, and little more."""

import numpy as np
import planted_logs

from sysid.contacts.thresholds import thresholds_of


def test_they_hold_the_models_error_and_stuck_friction():
    fit = planted_logs.fit()
    thresholds = thresholds_of(fit.posterior, bandwidth=5.0)
    coulomb = np.array([fit.parameters[f"coulomb{k}"].value for k in (1, 2)])
    at_rest, moving = thresholds.at(
        np.array([[0.0, 0.0], [1.0, -1.0]]), np.array([[0, 0], [1, -1]]) * coulomb, np.eye(2)
    )
    assert np.all(at_rest > coulomb + thresholds.moving)
    assert np.all(moving < at_rest)

    states = planted_logs.states(np.arange(0, 10, 0.01), seed=3)
    assert np.all(thresholds.moving > 2 * fit.predict(*states).std.mean(axis=0))
    assert np.all(thresholds.moving < 0.2 * planted_logs.rigid(*states).std(axis=0))
