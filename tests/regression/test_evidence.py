"""Against the marginal likelihood written out in full, and a search of every model."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from sysid.regression.evidence import Group, Pick, first_picks, select


def single(column, scale=1.0, **options):
    return Group(((np.array([column]), scale * np.eye(1)),), **options)


def problem(weights, seed=0, rows=40):
    rng = np.random.default_rng(seed)
    phi = rng.normal(size=(rows, len(weights))) + 0.4 * rng.normal(size=(rows, 1))
    return phi, phi @ weights + rng.normal(size=rows)


def prior_of(groups, picks, size):
    covariance = np.zeros((size, size))
    for group, pick in zip(groups, picks, strict=True):
        columns, root = group.options[pick.option]
        covariance[np.ix_(columns, columns)] += pick.kept * pick.scale**2 * root @ root.T
    return covariance


def evidence(phi, y, groups, picks):
    return multivariate_normal.logpdf(y, cov=phi @ prior_of(groups, picks, phi.shape[1]) @ phi.T + np.eye(len(y)))


def overlapping():
    """A group of three columns and rank two, one that shares a column with it, and two optional ones."""
    wide = Group(((np.array([0, 1, 2]), np.array([[1.0, 0.2], [0.5, -1.0], [0.0, 0.7]])),))
    return [wide, single(2), single(3, hurdle=2.0), single(4, hurdle=2.0)]


@pytest.mark.parametrize("rows", [3, 40])
def test_the_posterior_is_the_closed_form(rows):
    (phi, y), groups = problem([1, -1, 0.5, 2, 0], rows=rows), overlapping()
    picks = (Pick(True, 0, 2.0), Pick(True, 0, 0.3), Pick(True, 0, 1.0), Pick(False, 0, 1.0))
    found, prior = select(phi, y, groups, picks, sweeps=0), prior_of(groups, picks, 5)
    gain = prior @ phi.T @ np.linalg.inv(phi @ prior @ phi.T + np.eye(rows))
    assert found.picks == picks
    assert found.mean == pytest.approx(gain @ y, abs=1e-10)
    assert found.root @ found.root.T == pytest.approx(prior - gain @ phi @ prior, abs=1e-10)


def test_each_groups_evidence_is_its_bayes_factor():
    (phi, y), groups = problem([1, -1, 0.5, 2, 0]), overlapping()
    picks = select(phi, y, groups, first_picks(groups)).picks
    assert [pick.kept for pick in picks] == [True, True, True, False]
    for k, pick in enumerate(picks):
        having, lacking = ([*picks[:k], pick._replace(kept=kept), *picks[k + 1 :]] for kept in (True, False))
        assert pick.evidence == pytest.approx(evidence(phi, y, groups, having) - evidence(phi, y, groups, lacking))


@pytest.mark.parametrize("seed", range(6))
def test_the_choice_is_the_best_of_all_models(seed):
    phi, y = problem([1.5, 0, 0.5, 0, -0.8, 0.2], seed)
    groups = [single(column, hurdle=1.0) for column in range(6)]
    models = ([Pick(kept, 0, 1.0) for kept in model] for model in product([False, True], repeat=6))
    best = max(models, key=lambda picks: evidence(phi, y, groups, picks) - sum(pick.kept for pick in picks))
    assert [pick.kept for pick in select(phi, y, groups, first_picks(groups)).picks] == [pick.kept for pick in best]


@pytest.mark.parametrize("size", [0.3, 5.0, 1000.0])
def test_the_scale_is_the_best_within_its_range(size):
    phi, y = problem(size * np.random.default_rng(1).normal(size=8))
    groups = [Group(((np.arange(8), np.eye(8)),), scales=(0.01, 30.0))]
    picks = select(phi, y, groups, first_picks(groups)).picks
    best = max(evidence(phi, y, groups, [Pick(True, 0, scale)]) for scale in np.geomspace(0.01, 30, 100))
    assert 0.01 <= picks[0].scale <= 30
    assert evidence(phi, y, groups, picks) > best - 0.3


def test_the_best_option_of_a_group_is_taken():
    phi, y = problem([0, 0, 2, 0])
    groups = [Group(tuple((np.array([column]), np.eye(1)) for column in range(4)), hurdle=2.0)]
    found = select(phi, y, groups, first_picks(groups))
    assert found.picks[0][:2] == (True, 2)
    assert np.flatnonzero(found.mean).tolist() == [2]


def test_of_two_groups_that_stand_in_for_each_other_one_is_taken():
    phi, y = problem([2.0])
    groups = [single(0, 2.0, hurdle=2.0), single(1, 2.0, hurdle=2.0)]
    assert sum(pick.kept for pick in select(np.tile(phi, 2), y, groups, first_picks(groups)).picks) == 1


@pytest.mark.parametrize("weight", [-2.0, 2.0])
def test_a_negative_effect_is_no_evidence_for_a_positive_weight(weight):
    groups = [single(0, hurdle=2.0, positive=True)]
    assert select(*problem([weight]), groups, first_picks(groups)).picks[0].kept == (weight > 0)


def test_a_column_of_zeros_keeps_its_prior():
    phi, y = problem([1.0, 0, 0])
    groups = [single(0), single(1, 3.0), single(2, hurdle=2.0)]
    found = select(phi * [1, 0, 0], y, groups, first_picks(groups))
    assert found.mean[1:] == pytest.approx([0, 0])
    assert np.linalg.norm(found.root[1:], axis=1) == pytest.approx([3, 0])
