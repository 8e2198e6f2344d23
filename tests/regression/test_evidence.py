"""Against the marginal likelihood written out in full, and a search of every model."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from sysid.regression.evidence import Group, GroupSelection, Option, first_selections, select


def single(column, scale=1.0, **options):
    return Group((Option(np.array([column]), scale * np.eye(1)),), **options)


def problem(weights, seed=0, rows=40):
    rng = np.random.default_rng(seed)
    phi = rng.normal(size=(rows, len(weights))) + 0.4 * rng.normal(size=(rows, 1))
    return phi, phi @ weights + rng.normal(size=rows)


def prior_of(groups, selections, size):
    covariance = np.zeros((size, size))
    for group, selection in zip(groups, selections, strict=True):
        columns, root = group.options[selection.option]
        covariance[np.ix_(columns, columns)] += selection.kept * selection.scale**2 * root @ root.T
    return covariance


def evidence(phi, y, groups, selections):
    return multivariate_normal.logpdf(y, cov=phi @ prior_of(groups, selections, phi.shape[1]) @ phi.T + np.eye(len(y)))


def overlapping():
    """A group of three columns and rank two, one that shares a column with it, and two optional ones."""
    wide = Group((Option(np.array([0, 1, 2]), np.array([[1.0, 0.2], [0.5, -1.0], [0.0, 0.7]])),))
    return [wide, single(2), single(3, threshold=2.0), single(4, threshold=2.0)]


@pytest.mark.parametrize("rows", [3, 40])
def test_the_posterior_is_the_closed_form(rows):
    (phi, y), groups = problem([1, -1, 0.5, 2, 0], rows=rows), overlapping()
    selections = (
        GroupSelection(True, 0, 2.0),
        GroupSelection(True, 0, 0.3),
        GroupSelection(True, 0, 1.0),
        GroupSelection(False, 0, 1.0),
    )
    found, prior = select(phi, y, groups, selections, sweeps=0), prior_of(groups, selections, 5)
    gain = prior @ phi.T @ np.linalg.inv(phi @ prior @ phi.T + np.eye(rows))
    assert found.selections == selections
    assert found.mean == pytest.approx(gain @ y, abs=1e-10)
    assert found.root @ found.root.T == pytest.approx(prior - gain @ phi @ prior, abs=1e-10)


def test_each_groups_evidence_is_its_bayes_factor():
    (phi, y), groups = problem([1, -1, 0.5, 2, 0]), overlapping()
    selections = select(phi, y, groups, first_selections(groups)).selections
    assert [selection.kept for selection in selections] == [True, True, True, False]
    for k, selection in enumerate(selections):
        having, lacking = (
            [*selections[:k], selection._replace(kept=kept), *selections[k + 1 :]] for kept in (True, False)
        )
        assert selection.evidence == pytest.approx(evidence(phi, y, groups, having) - evidence(phi, y, groups, lacking))


@pytest.mark.parametrize("seed", range(6))
def test_the_choice_is_the_best_of_all_models(seed):
    phi, y = problem([1.5, 0, 0.5, 0, -0.8, 0.2], seed)
    groups = [single(column, threshold=1.0) for column in range(6)]
    models = ([GroupSelection(kept, 0, 1.0) for kept in model] for model in product([False, True], repeat=6))
    best = max(
        models,
        key=lambda selections: evidence(phi, y, groups, selections) - sum(selection.kept for selection in selections),
    )
    assert [selection.kept for selection in select(phi, y, groups, first_selections(groups)).selections] == [
        selection.kept for selection in best
    ]


@pytest.mark.parametrize("size", [0.3, 5.0, 1000.0])
def test_the_scale_is_the_best_within_its_range(size):
    phi, y = problem(size * np.random.default_rng(1).normal(size=8))
    groups = [Group((Option(np.arange(8), np.eye(8)),), scales=(0.01, 30.0))]
    selections = select(phi, y, groups, first_selections(groups)).selections
    best = max(evidence(phi, y, groups, [GroupSelection(True, 0, scale)]) for scale in np.geomspace(0.01, 30, 100))
    assert 0.01 <= selections[0].scale <= 30
    assert evidence(phi, y, groups, selections) > best - 0.3


def test_the_best_option_of_a_group_is_taken():
    phi, y = problem([0, 0, 2, 0])
    groups = [Group(tuple(Option(np.array([column]), np.eye(1)) for column in range(4)), threshold=2.0)]
    found = select(phi, y, groups, first_selections(groups))
    assert found.selections[0][:2] == (True, 2)
    assert np.flatnonzero(found.mean).tolist() == [2]


def test_of_two_groups_that_stand_in_for_each_other_one_is_taken():
    phi, y = problem([2.0])
    groups = [single(0, 2.0, threshold=2.0), single(1, 2.0, threshold=2.0)]
    assert (
        sum(selection.kept for selection in select(np.tile(phi, 2), y, groups, first_selections(groups)).selections)
        == 1
    )


@pytest.mark.parametrize("weight", [-2.0, 2.0])
def test_a_negative_effect_is_no_evidence_for_a_positive_weight(weight):
    groups = [single(0, threshold=2.0, positive=True)]
    assert select(*problem([weight]), groups, first_selections(groups)).selections[0].kept == (weight > 0)


def test_a_column_of_zeros_keeps_its_prior():
    phi, y = problem([1.0, 0, 0])
    groups = [single(0), single(1, 3.0), single(2, threshold=2.0)]
    found = select(phi * [1, 0, 0], y, groups, first_selections(groups))
    assert found.mean[1:] == pytest.approx([0, 0])
    assert np.linalg.norm(found.root[1:], axis=1) == pytest.approx([3, 0])
