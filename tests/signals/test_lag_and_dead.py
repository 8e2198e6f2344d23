import numpy as np
import pytest
from spoilt_logs import run

import sysid
from sysid.signals.condition import condition_of
from sysid.signals.lag import estimate_lag, lag_column
from sysid.signals.prepare import prepare

ROBOT = sysid.load_robot("two-link")
T = np.arange(0, 20, 0.01)[:, None]


def lag_of(true, amplitude):
    noise = np.random.default_rng(0).normal(0, 0.05, (len(T), 2))

    def torque(t):
        return amplitude * np.sin(t * [2.0, 3.0])

    column = lag_column(torque(T), lambda x: np.gradient(x, 0.01, axis=0))
    return estimate_lag(lambda lag: torque(T + lag - true) + noise - torque(T), column, np.full(2, len(T)), 2.0)


@pytest.mark.parametrize("true", [0.004, -0.12])
def test_a_lag_is_found(true):
    assert lag_of(true, amplitude=1.0) == pytest.approx(true, abs=1e-3)


def test_a_torque_that_shows_no_lag_leaves_it_at_the_prior_mean():
    assert abs(lag_of(0.1, amplitude=1e-4)) < 0.002


def test_a_long_free_swing_is_no_dead_sensor_but_one_joints_dropout_is():
    def dead(joints):
        spoilt = run(rate=100.0)
        spoilt.tau[spoilt.t > 8, joints] = 0
        return list(condition_of(ROBOT, prepare(ROBOT, spoilt.log())).dead)

    assert (dead(slice(None)), dead(1)) == ([], [1])
