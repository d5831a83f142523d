"""What a grid may hold, a grid that misses, and no grid."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, KMeans, MeanShift
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_stability import LeidenClustering, StabilitySearch, switched_mass

from sample_data import simplex_blobs

X, Y = simplex_blobs([120, 100, 80], distance=12)


def search(X, *candidates, **params):
    return StabilitySearch(*candidates, n_resamples=3, random_state=0, **params).fit(X)


def test_lambdas_that_look_alike_are_different_candidates():
    steps = [lambda rows: rows[:, :1] - rows[:, :1].round(), lambda rows: 2 * rows]
    grid = {"functiontransformer__func": steps, "kmeans__n_clusters": [2, 3]}
    fitted = search(X, make_pipeline(FunctionTransformer(), KMeans()), grid)
    assert fitted.best_params_["functiontransformer__func"] is steps[1]
    assert switched_mass(fitted.labels_, Y) == 0


def test_a_seed_in_the_grid_is_the_winners_seed():
    fitted = search(X, KMeans(3), {"random_state": [7, 8]})
    assert fitted.best_estimator_.random_state == fitted.best_params_["random_state"] == 7


def test_the_default_winner_can_be_rebuilt():
    params = dict(search(X).best_params_)
    model = clone(params.pop("estimator")).set_params(**params, random_state=0)
    assert switched_mass(model.fit_predict(X), Y) == 0


@pytest.mark.parametrize("unit", [0.01, 100])
@pytest.mark.parametrize("clusterer", [DBSCAN(), HDBSCAN(copy=True), LeidenClustering()])
def test_a_grid_is_taken_from_the_data(clusterer, unit):
    assert switched_mass(search(unit * X, clusterer).labels_, Y) < 0.03


def test_any_other_single_candidate_gets_a_warning():
    with pytest.warns(UserWarning, match="MeanShift has no parameter.*only candidate"):
        search(X[:90], MeanShift(bandwidth=4, bin_seeding=True))


@pytest.mark.parametrize(("radii", "way"), [([0.01, 0.05], "larger"), ([30, 50], "smaller")])
def test_a_grid_that_misses_says_which_way_to_move(radii, way):
    with pytest.warns(UserWarning, match=f"the grid misses. Try {way} eps"):
        fitted = search(X, DBSCAN(), {"eps": radii})
    assert fitted.summary().startswith("The candidates say nothing about the data.")


@pytest.mark.parametrize("candidates", [(), (KMeans(), {"n_clusters": [2, 3, 4, 5]})])
def test_candidates_outside_the_range_cannot_win(candidates):
    assert search(X, *candidates, n_clusters_range=(4, 5)).n_clusters_ in (4, 5)


@pytest.mark.parametrize(
    ("reach", "message"),
    [((7, 9), "No candidate is within"), (3, r"\(least, most\)"), ((3, 2), "The most of")],
)
def test_an_impossible_range_is_refused(reach, message):
    with pytest.raises(ValueError, match=message):
        search(X, KMeans(), {"n_clusters": [2, 3]}, n_clusters_range=reach)


def test_probabilities_follow_the_winner():
    fitted = search(X, GaussianMixture(), {"n_components": [2, 3]})
    assert_array_equal(fitted.predict_proba(X).argmax(axis=1), fitted.labels_)
    assert not hasattr(search(X, DBSCAN(), {"eps": [2]}), "predict_proba")


def test_more_clusters_than_a_byte_holds():
    y = np.arange(140).repeat(20)
    table = 15 * np.c_[y % 12, y // 12] + np.random.default_rng(0).normal(size=(2800, 2))
    fitted = search(table, DBSCAN(), {"eps": [3]})
    assert (fitted.n_clusters_, fitted.structure_) == (140, "separated")
    assert switched_mass(fitted.labels_at(0), y) < 0.001


@pytest.mark.parametrize("seed", range(4))
def test_a_search_by_density_keeps_a_rare_cluster(seed):
    rng = np.random.default_rng(seed)
    table = np.vstack([rng.normal(size=(990, 2)), rng.normal([10, 0], 0.6, (10, 2))])
    fitted = search(table, DBSCAN())
    assert fitted.n_clusters_ == 2
    assert np.flatnonzero(fitted.labels_ == np.median(fitted.labels_[990:])).min() >= 990
