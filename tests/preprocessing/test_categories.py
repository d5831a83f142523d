import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score

from sklearn_stability import TableEncoder
from sklearn_stability.utils._filled import filled_cells

pytestmark = pytest.mark.filterwarnings("error")
N = 300
Y = np.arange(N) % 3


def groups():
    """Three far groups, and a region that mostly follows them."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(8 * np.eye(3)[Y] + rng.normal(size=(N, 3)), columns=list("xyz"))
    regions = np.array(["north", "south", "east", "west"])
    return frame.assign(region=regions[np.where(rng.random(N) < 0.8, Y, 3)])


def long_tailed(rng, n_rows):
    shares = np.arange(1, 26) ** -1.6
    return rng.choice([f"v{n}" for n in range(25)], n_rows, p=shares / shares.sum())


def weights_of(frame):
    return dict(zip(frame.columns, TableEncoder().fit(frame).columns_["weight"], strict=True))


@pytest.mark.parametrize("dtype", [object, "category"])
def test_case_and_spaces_make_no_other_value(dtype):
    spellings = ["New York"] * 3 + ["new york", " NEW  YORK", "NewYork"] + ["Köln", "KO\u0308LN "]
    encoder = TableEncoder().fit(pd.DataFrame({"city": pd.Series(spellings, dtype=dtype)}))
    assert encoder.get_feature_names_out().tolist() == ["city=New York"]
    new = encoder.transform(pd.DataFrame({"city": ["nEw york ", "köln"]}))
    assert_allclose(new[:, 0], [0.5, -1.5])


def test_a_third_value_of_a_flag_is_a_gap():
    frame = pd.DataFrame({"member": ["yes", "no"] * 5, "x": np.arange(10.0)})
    encoded = TableEncoder().fit(frame).transform(frame[:2].assign(member=["maybe", "no"]))
    assert filled_cells(encoded)[:, 0].tolist() == [True, False]


@pytest.mark.parametrize(
    ("values", "gaps"),
    [
        (pd.Categorical(["NA", "EU", "", "?"] * 5), 0),
        (pd.Categorical(["-", "1.0", "n/a", None] * 5, ["-", "1.0", "n/a"], ordered=True), 1 / 4),
        (pl.Series(["null", "a", "A", "-"] * 5, dtype=pl.Enum(["null", "a", "A", "-"])), 0),
        (["+", "-", "-", "+"] * 5, 0),
        (["1+", "2+", "-", "-"] * 5, 0),
        (["x", "-", "-", "-"] * 5, 0),
        (["own", "rent", "-", "N/A"] * 5, 1 / 2),
    ],
)
@pytest.mark.filterwarnings("ignore:Column 'c' seems", "ignore:X does not have valid feature names")
def test_declared_levels_and_results_of_tests_are_no_gaps(values, gaps):
    make = pl.DataFrame if isinstance(values, pl.Series) else pd.DataFrame
    frame = make({"c": values, "x": np.linspace(0, 1, 20)})
    encoder = TableEncoder().fit(frame)
    assert encoder.columns_["gaps"][0] == gaps
    is_filled = filled_cells(encoder.transform(frame))
    assert (0 if is_filled is None else is_filled[:, 0].mean()) == gaps


@pytest.mark.parametrize(
    "recast",
    [
        pd.get_dummies,
        lambda frame: pd.get_dummies(frame, drop_first=True, dtype=float),
        lambda frame: pd.get_dummies(frame, dtype=int).sample(frac=1, axis=1, random_state=0),
        lambda frame: pd.get_dummies(frame, dtype=int).replace({1: "yes", 0: "no"}),
        lambda frame: pd.get_dummies(frame, dtype=float).transform(lambda x: x / x.std() - 1),
        lambda frame: pd.get_dummies(frame).assign(region=frame["region"]),
        lambda frame: frame.assign(again=frame["region"].str[::-1]),
        lambda frame: frame.assign(number=frame["region"].factorize()[0]),
    ],
    ids=["dummies", "one dropped", "shuffled", "as text", "scaled", "both", "renamed", "numbered"],
)
def test_a_category_counts_once_in_any_form(recast):
    expected, frame = TableEncoder().fit_transform(groups()), recast(groups())
    assert expected.shape == (N, 7)
    assert_allclose(pdist(TableEncoder().fit(frame).transform(frame)), pdist(expected), atol=1e-4)


def test_dummies_keep_their_names_and_a_copy_names_its_original():
    frame = pd.get_dummies(groups())
    assert TableEncoder().fit(frame).get_feature_names_out().tolist() == list(frame.columns)
    copied = TableEncoder().fit(groups().assign(again=lambda frame: frame["region"]))
    assert copied.columns_["treatment"][-1] == "left out: a copy of 'region'"


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: {f"flag{n}": rng.choice(["yes", "no"], N) for n in range(3)},
        lambda rng: {"a": rng.integers(2, size=N), "b": rng.random(N) < 0.2},
        lambda rng: {"year": rng.integers(2007, 2010, N)},
        lambda rng: {"size": pd.Categorical(rng.choice(list("sml"), N), list("sml"), ordered=True)},
        lambda rng: pd.get_dummies(pd.DataFrame({c: long_tailed(rng, N) for c in "ab"})),
        lambda rng: {"a": (a := rng.random(N) < 0.5), "typed again": a ^ (np.arange(N) < 3)},
        lambda rng: {"a": (a := rng.random(N) < 0.5), "asked again": a ^ (np.arange(N) < 15)},
        lambda rng: {"town": (town := rng.choice(list("abcdef"), N)), "is_north": town < "d"},
    ],
    ids=[
        "text",
        "flags",
        "three numbers",
        "ordered",
        "dummies",
        "near copy",
        "loose copy",
        "nested",
    ],
)
def test_unrelated_categories_cut_no_clusters(draw):
    frame = groups()[list("xyz")].assign(**draw(np.random.default_rng(1)))
    encoder = TableEncoder()
    encoded = encoder.fit_transform(frame)
    assert encoder.columns_["weight"][3:].max() == 0.02
    cuts = (KMeans(k, n_init=1, random_state=0).fit_predict(encoded) for k in (3, 6, 12))
    assert adjusted_rand_score(Y, max(cuts, key=lambda cut: silhouette_score(encoded, cut))) == 1


def test_bands_of_a_number_add_nothing_to_it():
    age = np.random.default_rng(0).integers(18, 80, N)
    bands = pd.cut(age, [0, 30, 50, 100], labels=["young", "middle", "old"]).tolist()
    weights = weights_of(pd.DataFrame({"age": age, "band": bands, "is_retired": age > 65}))
    assert weights == {"age": 1, "band": 0.02, "is_retired": 0.02}


def test_a_loosely_related_flag_gets_a_weight_between():
    flag = np.random.default_rng(0).random(N) < np.array([0.25, 0.5, 0.75])[Y]
    weights = weights_of(groups()[list("xyz")].assign(flag=flag))
    assert 0.2 < weights["flag"] < 0.6


@pytest.mark.parametrize(("n_items", "chance"), [(6, 0.9), (6, 0.975), (150, 0.6)])
def test_classes_that_show_only_in_categories_are_kept(n_items, chance):
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    frame = pd.DataFrame((rng.random((600, n_items)) < chance) ^ (y[:, None] == 1)).add_prefix("q")
    encoded = TableEncoder().fit_transform(frame.assign(age=rng.normal(size=600)))
    assert adjusted_rand_score(y, KMeans(2, n_init=3, random_state=0).fit_predict(encoded)) > 0.85


def test_rare_values_that_meet_by_chance_are_no_association():
    n_related = 0
    for rng in map(np.random.default_rng, range(25)):
        frame = pd.DataFrame({c: long_tailed(rng, N) for c in "abc"})
        frame = frame.assign(rare=rng.random(N) < 0.02, amount=rng.standard_t(2, N))
        n_related += TableEncoder().fit(frame).columns_["weight"][:4].max() > 0.02
    assert n_related <= 1


def test_a_wide_table_of_flags_is_left_as_it_is():
    X = np.random.default_rng(0).integers(2, size=(40, 600))
    assert_array_equal(TableEncoder().fit(X).columns_["weight"], 1)
