"""Which traits are listed, against whom, and what the clusters are called."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from sklearn_stability import describe_clusters

pytestmark = pytest.mark.filterwarnings("error")
Y = np.arange(300) % 3
NOISE = np.random.default_rng(0).normal(size=(300, 30))


def names_of(labels=Y, **columns):
    return describe_clusters(pd.DataFrame(columns), labels).clusters["name"].tolist()


def traits_of(description, label):
    return description.features["trait"][description.features["cluster"] == label].tolist()


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (10 * Y + NOISE[:, 0], ["low x", "medium x", "high x"]),
        (pd.to_datetime(10 * Y, unit="D"), ["early x", "mid x", "late x"]),
        (pd.to_timedelta(10 * Y, unit="h"), ["short x", "medium x", "long x"]),
        (np.array(["own", "rent", "share"])[Y], ["x = own", "x = rent", "x = share"]),
        (Y == 2, ["not x (1)", "not x (2)", "x"]),
        (np.where(Y == 0, np.nan, 10 * Y + NOISE[:, 0]), ["x missing", "low x", "high x"]),
        (NOISE[:, 0], [f"no clear trait ({n})" for n in (1, 2, 3)]),
    ],
)
def test_names_are_in_plain_words(values, names):
    assert names_of(x=values, other=NOISE[:, 1]) == names


def test_a_name_has_a_second_trait_only_if_that_is_strong_or_needed():
    y = np.arange(300) % 4
    income, age, weak = (
        9 * (y // 2) + NOISE[:, 0],
        9 * (y % 2) + NOISE[:, 1],
        NOISE[:, 2] + (y == 0) / 2,
    )
    found = [set(name.split(", ")) for name in names_of(y, income=income, age=age, weak=weak)]
    assert found == [{f"{a} income", f"{b} age"} for a in ("low", "high") for b in ("low", "high")]


def test_forty_clusters_along_one_column_go_by_their_values():
    y = np.arange(400) % 40
    assert names_of(y, x=y + 100.0) == [f"x near {100 + n}" for n in range(40)]


@pytest.mark.parametrize(
    ("form", "words"),
    [
        ("How satisfied are you with the {} of our product, overall?", ["price", "speed", "range"]),
        ("お客様は当社の製品の{}についてどの程度満足していますか", ["価格", "速度", "品質"]),
        ("आप हमारे उत्पाद की {} से कुल मिलाकर कितने संतुष्ट हैं", ["कीमत", "गति", "बनावट"]),
        ("expression_of_the_gene_in_peripheral_blood_{}", ["day_1", "day_2", "day_3"]),
    ],
)
def test_long_columns_are_known_by_the_part_in_which_they_differ(form, words):
    X = 9 * np.eye(3)[Y] + NOISE[:, :3]
    names = describe_clusters(X, Y, feature_names=list(map(form.format, words))).clusters["name"]
    assert [name.replace("…", "") for name in names] == [f"high {word}" for word in words]


def test_noise_is_not_listed():
    description = describe_clusters(np.c_[9 * (Y == 0) + NOISE[:, 0], NOISE[:, 1:]], Y)
    assert description.features["feature"].tolist() == ["x0"] * 3
    assert "No column is clearly" in describe_clusters(NOISE, Y).summary()


def test_versus_finds_what_parts_a_cluster_from_its_neighbour():
    labels = np.array(["far", "left", "right"])[Y]
    frame = pd.DataFrame(20.0 * (Y[:, None] == 0) + NOISE[:, :4]).add_prefix("big")
    frame["small"] = np.array([0, -3, 3])[Y] + NOISE[:, 4]
    rest = describe_clusters(frame, labels)
    nearest = describe_clusters(frame, labels, versus="nearest")
    assert len(traits_of(rest, "left")) == 5
    assert traits_of(nearest, "left") == traits_of(nearest, "right") == ["small"]
    assert nearest.clusters["versus"].tolist()[1:] == ["right", "left"]
    assert nearest.clusters["name"].tolist() == rest.clusters["name"].tolist()
    pair = describe_clusters(frame[Y > 0], labels[Y > 0]).features
    chosen = describe_clusters(frame, labels, versus="right")
    assert traits_of(chosen, "right") == []
    assert (chosen.features["effect"][-1], chosen.features["text"][-1]) == (
        pair["effect"][0],
        pair["text"][0],
    )
    with pytest.raises(ValueError, match="one of the labels 'far', 'left', 'right'; got 'up'"):
        describe_clusters(frame, labels, versus="up")


@pytest.mark.parametrize(
    "held", [sparse.csr_matrix, np.asarray, lambda X: sparse.csr_matrix(np.log1p(X))]
)
@pytest.mark.parametrize("versus", ["rest", "nearest"])
def test_markers_allow_for_the_totals_and_are_never_shared_or_absent(held, versus):
    """The last cluster has five times the counts. Columns from 6 to 25 have one share in all."""
    shares = np.c_[3 * np.eye(3).repeat(2, axis=1), np.full((3, 20), 0.3), np.zeros((3, 40))]
    X = np.random.default_rng(0).poisson((shares * [[1], [1], [5]])[Y])
    description = describe_clusters(held(X), Y, n_features=30, versus=versus)
    for cluster in range(3):
        assert set(traits_of(description, cluster)) == {f"x{2 * cluster}", f"x{2 * cluster + 1}"}
        assert set(description.clusters["name"][cluster].split(", ")) == set(
            traits_of(description, cluster)
        )


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_matrix])
def test_many_dummies_do_not_make_a_table_of_counts(held):
    X = np.c_[np.eye(100)[np.arange(300) // 3], 30 + 20 * Y + NOISE[:, 0].round()]
    features = describe_clusters(held(X), Y).features
    assert (features["feature"][0], features["effect"][0]) == ("x100", -1)


def test_a_rare_level_among_hundreds_defines_its_cluster():
    towns = np.r_[np.arange(4000) % 200, np.full(8, 200)]
    frame = pd.DataFrame({"town": [f"t{town}" for town in towns]})
    description = describe_clusters(frame, towns == 200)
    assert traits_of(description, True) == ["town = t200"]
    assert description.table()["variable"].tolist()[-2:] == ["town = t200", "town: any other"]


def test_dates_are_given_as_their_own_clock_showed_them():
    days = pd.Timestamp("2024-03-01", tz="Pacific/Auckland") + pd.to_timedelta(Y, "D")
    assert describe_clusters(pd.DataFrame({"day": days}), Y).features["inside"][0] == "2024-03-01"


@pytest.mark.parametrize("held", [np.asarray, sparse.csr_matrix])
def test_deep_counts_without_zeros_allow_for_the_totals(held):
    rng, is_marker = np.random.default_rng(0), Y[:, None] == np.arange(150) // 2
    rates = rng.uniform(10, 90, 150) * np.where(is_marker, 3, 1) * np.array([[1], [1], [4]])[Y]
    description = describe_clusters(held(rng.poisson(rates)), Y)
    for cluster in range(3):
        assert set(traits_of(description, cluster)) == {f"x{2 * cluster}", f"x{2 * cluster + 1}"}


def test_many_ratings_are_no_counts():
    ratings = np.random.default_rng(0).integers(2, 6, (300, 150))
    ratings[Y == 0, 7] = 1
    features = describe_clusters(ratings, Y).features
    assert (features["feature"][0], features["effect"][0]) == ("x7", -1)


def test_a_word_that_every_text_has_is_no_marker_of_short_texts():
    chances = np.c_[np.ones(3), np.eye(3).repeat(20, axis=1) * [[0.2], [0.2], [0.9]]]
    has_word = np.random.default_rng(0).random((300, 61)) < chances[Y]
    description = describe_clusters(sparse.csr_matrix(has_word, dtype=int), Y, n_features=61)
    assert set(description.features["feature"]) == {f"x{n}" for n in range(1, 61)}


def test_two_rows_far_beyond_all_others_have_a_trait():
    labels = np.arange(300) < 2
    description = describe_clusters(np.c_[NOISE[:, 0] + 9 * labels, NOISE[:, 1:5]], labels * 1)
    assert description.clusters["name"][1] == "high x0"
