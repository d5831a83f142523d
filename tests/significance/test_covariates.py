"""Is it only the batch?"""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

from sklearn_stability import assess_clustering, switched_mass

from sample_data import simplex_blobs

X, LINE = simplex_blobs([150] * 3, n_features=6)
RNG = np.random.default_rng
SHIFT = 9 * np.eye(6)[5]


def assess(X, labels, covariates):
    return assess_clustering(X, labels, covariates=covariates, n_resamples=4, random_state=0)


@pytest.mark.parametrize("shares", [[0.5] * 3, [0.25, 0.5, 0.7]])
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
        ({"subject": [f"s{n // 2}" for n in range(450)]}, "'subject'.*groups"),
    ],
)
def test_covariates_that_cannot_be_used_are_named(covariates, message):
    with pytest.raises(ValueError, match=message):
        assess(X, LINE, covariates)
