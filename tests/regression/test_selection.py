from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict

from sysid.errors import SysidError
from sysid.regression import block_folds, cross_validate, k_fold, ridge, split


def noisy(rows, columns):
    rng = np.random.default_rng(3)
    phi = rng.normal(size=(rows, columns))
    return phi, phi @ rng.normal(size=columns) + 2 * rng.normal(size=rows)


@pytest.mark.parametrize("shape", [(30, 8), (8, 8), (8, 20)])
def test_leave_one_out_chooses_as_scikit_learn_does(shape):
    phi, y = noisy(*shape)
    ours = ridge(np.column_stack([np.ones(len(y)), phi]), y, penalty=np.diag([0] + [1] * shape[1]))
    theirs = RidgeCV(ours.strengths, store_cv_results=True).fit(phi, y)
    assert_allclose(ours.errors, theirs.cv_results_.mean(axis=0), rtol=1e-4)
    assert ours.strength == theirs.alpha_


def test_the_closed_form_is_what_refitting_gives():
    phi, y = noisy(12, 4)
    assert_allclose(ridge(phi, y).errors, ridge(phi, y, folds=block_folds(12, 12)).errors)


@pytest.mark.parametrize("shape", [(15, 4), (4, 6)])
def test_leave_one_out_of_least_squares(shape):
    phi, y = noisy(*shape)
    predicted = cross_val_predict(LinearRegression(fit_intercept=False), phi, y, cv=LeaveOneOut())
    assert cross_validate(phi, y) == pytest.approx(np.mean((y - predicted) ** 2))


def test_block_folds_score_as_scikit_learn_does():
    phi, y = noisy(32, 8)
    folds = block_folds(32, 5)
    fit = ridge(phi, y, penalty=np.eye(8), folds=folds)
    predicted = cross_val_predict(Ridge(fit.strength, fit_intercept=False), phi, y, cv=KFold(5))
    assert fit.errors.min() == pytest.approx(np.mean((y - predicted) ** 2))
    estimator = partial(ridge, strength=fit.strength, penalty=np.eye(8))
    assert cross_validate(phi, y, folds=folds, estimator=estimator) == pytest.approx(fit.errors.min())


def test_blocks_see_the_overfitting_that_correlated_noise_hides_from_random_folds():
    rng = np.random.default_rng(0)
    smooth = np.column_stack([np.convolve(rng.normal(size=440), np.hanning(41), "valid") for _ in range(16)])
    phi, y = smooth[:, 1:], smooth[:, 0]
    assert cross_validate(phi, y, folds=k_fold(400)) < np.mean(y**2) < cross_validate(phi, y, folds=block_folds(400))


def test_splits_use_each_row_once():
    for parts in (split(23), split(23, shuffle=False), k_fold(23, 4), block_folds(23, 4)):
        assert sorted(np.concatenate(parts)) == list(range(23))
    assert [part.tolist() for part in split(10, validation=0.3, test=0.1, shuffle=False)[1:]] == [[6, 7, 8], [9]]


@pytest.mark.parametrize(
    "call", [lambda: split(2), lambda: split(9, test=-0.1), lambda: k_fold(3, 4), lambda: block_folds(9, 1)]
)
def test_impossible_splits_are_refused(call):
    with pytest.raises(SysidError, match="rows"):
        call()
