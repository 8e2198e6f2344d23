import numpy as np
import pytest
from scipy.optimize import lsq_linear
from sklearn.linear_model import Ridge

from sysid.regression.reweighted import gram_matrices, solve_reweighted

ROWS, NOISE, TRUTH = np.full(3, 400), np.array([0.01, 0.1, 1.0]), np.array([0.8, -0.5, 0.3, -1.2])
RNG = np.random.default_rng(0)
PHI = RNG.normal(size=(3, 4, 400))
Y = TRUTH @ PHI + NOISE[:, None] * RNG.normal(size=(3, 400))
GRAMS = gram_matrices(np.concatenate([PHI, Y[:, None]], axis=1))


def test_one_pass_is_weighted_ridge_regression():
    ridge = Ridge(alpha=1, fit_intercept=False).fit(np.hstack(PHI).T, Y.ravel(), np.repeat(NOISE**-2, 400))
    assert solve_reweighted(GRAMS, ROWS, NOISE**2).mean == pytest.approx(ridge.coef_)


def test_further_passes_find_each_groups_noise():
    found = solve_reweighted(GRAMS, ROWS, np.ones(3), passes=4)
    assert np.sqrt(found.mean_squares) == pytest.approx(NOISE, rel=0.1)
    assert np.all(np.abs(found.mean - TRUTH) < 3 * np.sqrt(np.diag(found.covariance)))


def test_bounds_give_the_bounded_least_squares_solution():
    expected = lsq_linear(np.vstack([np.hstack(PHI).T, np.eye(4)]), np.append(Y, np.zeros(4)), (0, np.inf)).x
    found = solve_reweighted(GRAMS, ROWS, np.ones(3), bounds=(np.eye(4), np.zeros(4)))
    assert found.mean == pytest.approx(expected, abs=1e-6)
