"""Is it only the batch?"""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from covariates import CLUSTERS, NO_CLUSTERS, rates
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import pairwise_distances

from sklearn_stability import assess_clustering, switched_mass

from sample_data import simplex_blobs

X, LINE = simplex_blobs([150] * 3, n_features=6)
RNG = np.random.default_rng
SHIFT = 9 * np.eye(6)[5]


def assess(X, labels, known, **settings):
    return assess_clustering(X, labels, covariates=known, n_resamples=4, random_state=0, **settings)


@pytest.mark.parametrize("shares", [[0.5] * 3, [0.25, 0.5, 0.7], [0.1, 0.5, 0.9]])
def test_three_lines_on_two_platforms_are_three_clusters(shares):
    is_new = RNG(0).random(450) < np.array(shares)[LINE]
    known = pd.DataFrame(
        {"age": RNG(1).normal(size=450), "platform": np.where(is_new, "new", "old")}
    )
    found = assess(X + np.outer(is_new, SHIFT), 2 * LINE + is_new, known)
    assert switched_mass(found.tested_labels, LINE) == 0
    assert found.splits["explained_by"].tolist() == [None, None, *["platform"] * 3]
    assert "cannot be told apart from the covariate 'platform'" in " ".join(found.summary().split())


def test_clusters_that_are_the_batches_cannot_be_told_apart_from_them():
    found = assess(X, LINE, pd.Series(np.array(list("xyz"))[LINE], name="site"))
    assert (found.structure, len(set(found.merged_labels))) == ("none", 1)
    assert found.finding == "The clusters cannot be told apart from 'site'."


def test_a_number_with_two_peaks_explains_the_clusters_that_it_makes():
    age = RNG(0).normal(size=400) + 10 * (np.arange(400) % 2)
    table = RNG(1).normal(size=(400, 3)) + age[:, None]
    labels = KMeans(2, random_state=0).fit_predict(table)
    assert assess(table, labels, None).structure == "separated"
    found = assess(table, labels, {"age": age})
    assert (found.structure, found.splits["explained_by"][0]) == ("none", "age")


@pytest.mark.parametrize("kind", ["idle", "goes with the clusters"])
def test_a_covariate_that_does_not_move_the_rows_costs_no_power(kind):
    table, y = simplex_blobs([200, 200], n_features=5, distance=4.5)
    sex = (RNG(0).random(400) < 0.5) if kind == "idle" else (y == 1) ^ (RNG(0).random(400) < 0.2)
    plain, adjusted = (np.log(assess(table, y, known).p_value) for known in (None, sex))
    assert adjusted == pytest.approx(plain, rel=0.15)


def test_covariates_come_with_gaps_dates_and_another_order():
    frame, day = pd.DataFrame(X), pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(450), "D")
    known = pd.DataFrame(
        {"day": day, "dose": RNG(0).random(450), "site": np.array(list("xyz"))[LINE]}
    )
    known = known.mask(RNG(1).random(known.shape) < [0.1, 0.1, 0]).sample(frac=1, random_state=0)
    assert set(assess(frame, LINE, known).splits["explained_by"]) == {"site"}


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (LINE[1:], "covariates"),
        ({"dose": np.append(np.inf, np.arange(449))}, "'dose' has infinite"),
        ({"subject": [f"s{n // 2}" for n in range(450)]}, "'subject'.*groups"),
    ],
)
def test_covariates_that_cannot_be_used_are_named(covariates, message):
    with pytest.raises(ValueError, match=message):
        assess(X, LINE, covariates)


@pytest.mark.parametrize(
    "known",
    [
        {"site": RNG(0).integers(40, size=450).astype(str)},
        RNG(0).normal(size=(450, 10)),
        {"same": np.ones(450), "empty": np.full(450, np.nan)},
    ],
    ids=["40 sites", "10 numbers", "no variation"],
)
def test_idle_covariates_change_nothing(known):
    table, y = simplex_blobs([150] * 3, distance=4)
    plain, adjusted = assess(table, y, None), assess(table, y, known)
    assert (adjusted.p_value, adjusted.cloud_p_value) == (plain.p_value, plain.cloud_p_value)


IS_NEW = RNG(0).random(450) < 0.5
HOURS = pd.to_timedelta(RNG(1).normal(size=450) / 20 + 5 * IS_NEW, "h")
PLATFORMS = {
    "flags": IS_NEW,
    "list": np.where(IS_NEW, "new", "old").tolist(),
    "categorical": pd.Series(pd.Categorical.from_codes(IS_NEW * 2, [7, 8, 9])),
    "nullable": pd.Series(IS_NEW * 1, dtype="Int64").mask(IS_NEW),
    "polars": pl.DataFrame({"platform": IS_NEW, "again": ~IS_NEW}),
    "codes of 20 plates": 2 * RNG(1).integers(10, size=450) + IS_NEW,
    "durations": pd.Series(HOURS),
    "times of one day": pd.Series(pd.Timestamp("2024-01-01 09:00", tz="UTC") + HOURS),
    "NumPy times": (pd.Timestamp("2024-01-01 09:00") + HOURS).to_numpy(),
}


@pytest.mark.parametrize("form", PLATFORMS)
def test_a_covariate_may_have_any_form(form):
    found = assess(X + np.outer(IS_NEW, SHIFT), 2 * LINE + IS_NEW, PLATFORMS[form])
    assert switched_mass(found.tested_labels, LINE) == 0


@pytest.mark.parametrize("kind", ["wide", "sparse", "precomputed", "grouped"])
def test_the_table_may_have_any_form(kind):
    table, settings = X + np.outer(IS_NEW, SHIFT), {}
    if kind in ("wide", "sparse"):
        table = np.hstack([table, RNG(2).normal(0, 0.5, (450, 300))])
        table = sparse.csr_array(table) if kind == "sparse" else table
    elif kind == "precomputed":
        table = pairwise_distances(table)
        settings["estimator"] = AgglomerativeClustering(6, metric="precomputed", linkage="average")
    else:
        settings["groups"] = np.arange(450) // 3
    found = assess(table, 2 * LINE + IS_NEW, IS_NEW, **settings)
    assert switched_mass(found.tested_labels, LINE) == 0


@pytest.mark.parametrize(
    "case", ["two batches in five pieces", "a flat bar at 40 sites", "20 idle numbers, 100 rows"]
)
def test_false_alarms_are_rare(case):
    """At the level of 5%, more than 3 of 20 happen once in 60 times."""
    assert rates(NO_CLUSTERS[case], n_tables=20)[0] <= 3 / 20


def test_lines_are_restored_if_the_platform_treats_each_in_its_own_way():
    assert rates(CLUSTERS["the same, with effects of its own"], n_tables=5)[2] == 1
