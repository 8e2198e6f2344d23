import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.linear_model import BayesianRidge, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sysid.errors import SysidError
from sysid.regression import bayes, least_squares, ridge

SHAPES = [(40, 5), (5, 5), (3, 7)]


def data(rows=40, columns=5, seed=0):
    rng = np.random.default_rng(seed)
    phi = rng.normal(size=(rows, columns))
    return phi, phi @ rng.normal(size=columns) + 0.3 * rng.normal(size=rows)


def prior(columns):
    rng = np.random.default_rng(1)
    root = rng.normal(size=(columns, columns + 2))
    return rng.normal(size=columns), root @ root.T


def test_weighted_least_squares_matches_scikit_learn_and_the_textbook_covariance():
    phi, y = data()
    weights = np.r_[0, 0, np.linspace(0.1, 3, 38)]
    fit = least_squares(phi, y, weights=weights)
    assert_allclose(fit.mean, LinearRegression(fit_intercept=False).fit(phi, y, weights).coef_)
    assert fit.noise**2 == pytest.approx(weights @ (y - phi @ fit.mean) ** 2 / (38 - 5))
    assert_allclose(fit.covariance, fit.noise**2 * np.linalg.inv(phi.T * weights @ phi))


@pytest.mark.parametrize("rows", [40, 3])
def test_without_rank_least_squares_gives_the_shortest_solution(rows):
    phi, y = data(rows)
    phi = np.column_stack([phi, 30 * phi[:, 0] - phi[:, 1], np.zeros(rows)])
    fit = least_squares(phi, y, noise=2)
    assert fit.rank == min(rows, 5)
    assert_allclose(fit.mean, np.linalg.pinv(phi) @ y, atol=1e-12)
    assert_allclose(fit.covariance, 4 * np.linalg.pinv(phi) @ np.linalg.pinv(phi).T, atol=1e-12)
    assert_allclose(phi @ fit.null_space, 0, atol=1e-12)
    assert_allclose(fit.null_space.T @ fit.null_space, np.eye(7 - fit.rank), atol=1e-12)


@pytest.mark.parametrize("units", [np.ones(6), np.array([1e4, 1e-4, 1, 1e4, 1e-4, 1])])
def test_what_the_data_cannot_tell_has_an_infinite_error(units):
    phi, y = data()
    phi = np.column_stack([phi, phi[:, 0] + phi[:, 1]]) * units
    fit = least_squares(phi, y)
    assert np.isinf(fit.std).tolist() == [True, True, False, False, False, True]
    assert_allclose(fit.predict(phi).std, least_squares(phi[:, :5], y).predict(phi[:, :5]).std, rtol=1e-6)


def test_noise_cannot_be_estimated_from_an_exact_fit():
    phi, y = data(5, 5)
    fit = least_squares(phi, y)
    assert np.isnan(fit.noise)
    assert_allclose(phi @ fit.mean, y)


@pytest.mark.parametrize("shape", SHAPES)
def test_default_ridge_is_scikit_learn_on_standardised_features(shape):
    phi, y = data(*shape)
    phi = phi * np.arange(1, shape[1] + 1) + 2
    theirs = make_pipeline(StandardScaler(), Ridge(alpha=3.0)).fit(phi, y)
    new = data(9, shape[1], seed=5)[0]
    ours = ridge(np.column_stack([phi, np.full(len(y), 0.1)]), y, strength=3.0)
    assert_allclose(ours.predict(np.column_stack([new, np.full(9, 0.1)])).mean, theirs.predict(new))


@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_is_the_posterior_mode_and_both_match_the_closed_form(shape):
    phi, y = data(*shape)
    mean, covariance = prior(shape[1])
    penalty = np.linalg.inv(covariance)
    expected = np.linalg.inv(phi.T @ phi / 0.3**2 + penalty / 2**2)
    posterior = bayes(phi, y, noise=0.3, prior_mean=mean, prior_covariance=covariance, prior_scale=2)
    for fit in posterior, ridge(phi, y, strength=(0.3 / 2) ** 2, penalty=penalty, prior_mean=mean, noise=0.3):
        assert_allclose(fit.covariance, expected, atol=1e-10)
        assert_allclose(fit.mean, mean + expected @ phi.T @ (y - phi @ mean) / 0.3**2)
    marginal = multivariate_normal(phi @ mean, 4 * phi @ covariance @ phi.T + 0.09 * np.eye(len(y)))
    assert posterior.log_evidence == pytest.approx(marginal.logpdf(y))


def test_a_penalty_may_leave_directions_free():
    phi, y = data()
    bends = np.diff(np.eye(5), 2, axis=0)
    fit = ridge(phi, y, strength=7, penalty=bends.T @ bends, noise=1)
    assert_allclose(fit.covariance, np.linalg.inv(phi.T @ phi + 7 * bends.T @ bends))
    assert_allclose(fit.mean, fit.covariance @ phi.T @ y)


def test_a_prior_may_fix_a_weight():
    phi, y = data()
    fit = bayes(phi, y, prior_mean=np.full(5, 0.7), prior_covariance=np.diag([0, 1, 1, 1, 1]))
    assert (fit.mean[0], fit.std[0]) == pytest.approx((0.7, 0))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_vanishing_penalty_gives_least_squares(shape):
    phi, y = data(*shape)
    assert_allclose(ridge(phi, y, strength=1e-13, penalty=np.eye(shape[1])).mean, least_squares(phi, y).mean)


def test_evidence_and_prediction_match_scikit_learn():
    phi, y = data()
    flat = dict.fromkeys(("alpha_1", "alpha_2", "lambda_1", "lambda_2"), 0)
    theirs = BayesianRidge(fit_intercept=False, tol=1e-13, compute_score=True, **flat).fit(phi, y)
    ours = bayes(phi, y, prior_covariance=np.eye(5))
    assert (ours.noise, ours.prior_scale) == pytest.approx((theirs.alpha_**-0.5, theirs.lambda_**-0.5), rel=1e-5)
    assert ours.log_evidence == pytest.approx(theirs.scores_[-1])
    assert_allclose(ours.predict(3 * phi, noise=True), theirs.predict(3 * phi, return_std=True), rtol=1e-5)
    assert bayes(phi, y, prior_covariance=np.eye(5), noise=ours.noise).prior_scale == pytest.approx(ours.prior_scale)
    assert bayes(phi, y, prior_covariance=np.eye(5), prior_scale=ours.prior_scale).noise == pytest.approx(ours.noise)


def test_a_prior_that_agrees_with_the_data_does_not_collapse():
    phi, y = data()
    plain = least_squares(phi, y)
    assert (bayes(phi, y, prior_mean=plain.mean).std > 0.4 * plain.std).all()


def test_samples_have_the_posterior_moments():
    fit = bayes(*data(8, 5))
    samples = fit.sample(100_000, seed=0)
    assert_allclose(samples.mean(axis=0), fit.mean, atol=0.02 * fit.std.max())
    assert_allclose(np.cov(samples.T), fit.covariance, atol=0.02 * fit.std.max() ** 2)


@pytest.mark.parametrize("estimator", [least_squares, ridge, bayes])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_columns_units_do_not_matter(estimator, shape):
    phi, y = data(*shape)
    units = np.logspace(-4, 4, shape[1])
    plain, scaled = estimator(phi, y, noise=0.3), estimator(phi * units, y, noise=0.3)
    assert scaled.rank == plain.rank
    assert_allclose(scaled.predict(phi * units), plain.predict(phi), rtol=1e-5)


@pytest.mark.parametrize(
    ("estimator", "options"),
    [(least_squares, {}), (ridge, {"strength": 2, "penalty": np.eye(5)}), (bayes, {"prior_covariance": np.eye(5)})],
)
def test_a_triangular_factor_stands_for_its_rows(estimator, options):
    phi, y = data()
    left, factor = np.linalg.qr(phi)
    whole, small = estimator(phi, y, noise=1, **options), estimator(factor, left.T @ y, noise=1, **options)
    assert_allclose(small.mean, whole.mean, rtol=1e-6)
    assert_allclose(small.covariance, whole.covariance, rtol=1e-5)


@pytest.mark.parametrize("estimator", [least_squares, ridge, bayes])
def test_intervals_hold_the_truth_as_often_as_they_say(estimator):
    rng = np.random.default_rng(2)
    inside = []
    for _ in range(150):
        phi, truth = rng.normal(size=(60, 6)), rng.normal(size=6)
        fit = estimator(phi, phi @ truth + rng.normal(size=60))
        inside.append(np.abs(fit.mean - truth) < 1.96 * fit.std)
    assert 0.92 < np.mean(inside) < 0.975


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("estimator", [least_squares, ridge, bayes])
def test_degenerate_data(estimator):
    phi, y = data()
    assert_allclose(estimator(phi, phi @ np.arange(5)).mean, np.arange(5), atol=1e-5)
    assert_allclose(estimator(phi, 0 * y).mean, 0)
    assert_allclose(estimator(0 * phi, y).mean, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda phi, y: least_squares(phi, y[1:]), r"y must have the shape \(40,\)"),
        (lambda phi, y: least_squares(phi[:0], y[:0]), "at least one row"),
        (lambda phi, y: least_squares(phi, np.r_[y[:-1], np.nan]), r"y\[39\] is not finite"),
        (lambda phi, y: least_squares(phi, y, weights=-(y**2)), "negative"),
        (lambda phi, y: least_squares(phi * 1j, y), "real numbers"),
        (lambda phi, y: ridge(phi, y, strength=-1), "strength must be positive"),
        (lambda phi, y: ridge(phi, y, penalty=-1e-12 * np.eye(5)), "semi-definite"),
        (lambda phi, y: ridge(phi, y, folds=[[40]]), "row numbers"),
        (lambda phi, y: bayes(phi, y, prior_covariance=np.triu(np.ones((5, 5)))), "symmetric"),
        (lambda phi, y: bayes(phi, y).predict(phi[:, 1:]), "shape"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(SysidError, match=message):
        call(*data())
