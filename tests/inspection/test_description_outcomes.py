import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from outcome_errors import KINDS, error_rates
from scipy import sparse, stats

from sklearn_stability import describe_clusters

pytestmark = pytest.mark.filterwarnings("error")
RNG, Y = np.random.default_rng(0), np.arange(90) % 3
X = pd.DataFrame({"income": 9 * Y + RNG.normal(size=90), "member": RNG.choice(["no", "yes"], 90)})
SPEND, CHURN = Y + RNG.normal(size=90), RNG.random(90) < 0.2 + 0.3 * Y


def outcomes_of(outcomes, labels=Y, **settings):
    return pd.DataFrame(describe_clusters(X, labels, outcomes=outcomes, **settings).outcomes)


def test_a_mean_has_students_interval_and_leaves_out_gaps_and_noise():
    spend, labels = np.r_[np.nan, SPEND[1:]], np.r_[Y[:-3], -1, -1, -1]
    first, own = outcomes_of(spend, labels).iloc[0], SPEND[3:-3:3]
    assert_allclose(
        first[["low", "high"]].tolist(), stats.ttest_1samp(own, 0).confidence_interval()
    )
    assert first[["outcome", "estimate", "count"]].tolist() == [
        "outcome",
        pytest.approx(own.mean()),
        28,
    ]


def test_a_share_has_wilsons_interval():
    first = outcomes_of({"churn": np.arange(90) < 30}).iloc[0]
    assert_allclose(first[["estimate", "low", "high"]].tolist(), [1 / 3, 0.1923, 0.5122], atol=1e-4)


def test_p_values_are_corrected_by_holms_method_for_all_tests():
    raw = [
        max(
            stats.ttest_ind(SPEND[c == Y], SPEND[c != Y], equal_var=same)[1]
            for same in (True, False)
        )
        for c in range(3)
    ]
    raw += [stats.fisher_exact(pd.crosstab(c == Y, CHURN))[1] for c in range(3)]
    order = np.argsort(raw)
    expected = np.minimum(np.maximum.accumulate(np.sort(raw) * [6, 5, 4, 3, 2, 1]), 1)
    assert_allclose(outcomes_of({"spend": SPEND, "churn": CHURN})["p_value"][order], expected)


def test_two_clusters_make_one_test_and_versus_chooses_the_opponent():
    expected = stats.fisher_exact(pd.crosstab(Y[Y < 2], CHURN[Y < 2]))[1]
    assert_allclose(outcomes_of(CHURN, np.where(Y < 2, Y, -1))["p_value"], expected)
    found = outcomes_of(CHURN, versus=0)["p_value"]
    assert np.isnan(found[0])
    assert found[1] == pytest.approx(expected)


def test_each_kind_of_outcome_says_what_is_estimated():
    outcomes = pd.DataFrame({"left": np.where(CHURN, "Yes", "no"), "stay": pd.to_timedelta(Y, "D")})
    outcomes["grade"] = pd.Categorical.from_codes(
        np.arange(90) // 30, ["low", "mid", "high"], ordered=True
    )
    found = outcomes_of(outcomes).groupby("outcome", sort=False)["estimate"].last()
    assert list(found.index) == [
        "left = Yes",
        "stay (days)",
        "grade = low",
        "grade = mid",
        "grade = high",
    ]
    assert_allclose(found, [CHURN[Y == 2].mean(), 2, 1 / 3, 1 / 3, 1 / 3])


@pytest.mark.parametrize(
    "held",
    [
        lambda: pd.Series(SPEND, name="spend").sort_values(),
        lambda: pd.DataFrame({"spend": SPEND})[::-1],
        lambda: {"spend": pd.Series(SPEND)[::-1]},
        lambda: {"spend": SPEND.tolist()},
        lambda: pl.Series("spend", SPEND),
        lambda: pl.DataFrame({"spend": SPEND}),
    ],
)
def test_outcomes_may_be_held_in_any_way_and_go_by_their_index(held):
    pd.testing.assert_frame_equal(outcomes_of(held()), outcomes_of({"spend": SPEND}))


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        ({"income": SPEND}, "also in X, as the column 'income'"),
        (
            {"pay": X["income"].mask(np.arange(90) < 9)},
            "'pay' is also in X, as the column 'income'",
        ),
        ({"debt": -np.exp(X["income"] / 9)}, "as the column 'income'"),
        ({"left": X["member"] == "no"}, "as the column 'member'"),
        ({"name": [f"person{n}" for n in range(90)]}, "no mean or share"),
        ({"day": pd.to_datetime(Y, unit="D")}, "no mean or share"),
        (SPEND[1:], "each of the 90 rows of X; got 89"),
        ("income", "Pass the values themselves"),
        (pd.Series(SPEND, index=np.arange(90) + 1), "index of outcomes"),
    ],
)
def test_outcomes_that_cannot_be_tested_are_refused(outcomes, message):
    with pytest.raises(ValueError, match=message):
        outcomes_of(outcomes)


def test_a_column_of_a_sparse_table_is_refused_too():
    counts = np.random.default_rng(0).poisson(0.2, (90, 50))
    with pytest.raises(ValueError, match="as the column 'x7'"):
        describe_clusters(sparse.csr_matrix(counts), Y, outcomes=counts[:, 7])


def test_an_outcome_that_follows_the_clusters_exactly_is_no_copy():
    assert (outcomes_of(Y == 0)["p_value"] < 1e-6).all()


def test_the_first_table_worked_by_hand():
    frame = pd.DataFrame(
        {
            "name": list("stuvwxyz"),
            "age": [20, 30, 40, None, 50, 60, 70, 80],
            "home": ["own", "rent", "rent", "rent", "own", "own", "own", None],
        }
    )
    labels = pd.Categorical(["young"] * 4 + ["old"] * 4, ["young", "old"], ordered=True)
    description = describe_clusters(frame, labels, outcomes={"spend": [1, 3, 3, 1, 7, 7, 9, 9]})
    table = pd.DataFrame(pickle.loads(pickle.dumps(description)).table())
    assert list(table.columns) == ["variable", "statistic", "all", "young", "old"]
    assert table.to_numpy().tolist() == [
        ["rows", "n", "8", "4", "4"],
        ["age", "median (quartiles)", "50 (35 to 65)", "30 (25 to 35)", "65 (57.5 to 72.5)"],
        ["age", "missing", "1", "1", "0"],
        ["home = own", "n (%)", "4 (57%)", "1 (25%)", "3 (100%)"],
        ["home = rent", "n (%)", "3 (43%)", "3 (75%)", "0 (0%)"],
        ["home", "missing", "1", "0", "1"],
        [
            "spend",
            "mean (95% interval)",
            "5 (2.17 to 7.83)",
            "2 (0.163 to 3.84)",
            "8 (6.16 to 9.84)",
        ],
    ]
    assert "6.16 to 9.84" in description.summary()
    assert "6.16 to 9.84" in description._repr_html_()


def test_the_table_shows_no_single_row_and_only_the_traits_of_a_wide_table():
    wide = np.random.default_rng(0).normal(size=(90, 200)) + 9 * np.eye(3, 200)[Y]
    assert_array_equal(
        np.sort(describe_clusters(wide, Y).table()["variable"]), ["rows", "x0", "x1", "x2"]
    )
    assert set(describe_clusters(X, np.r_[3, Y[1:]]).table()["3"][1:]) == {"-"}


@pytest.mark.parametrize("kind", ["normal", "common flag"])
def test_intervals_cover_and_tests_hold_their_level(kind):
    coverage, false_alarms = error_rates(
        KINDS[kind], sizes=[15, 40, 100], n_tables=20, n_outcomes=10
    )
    assert 0.925 < coverage < 0.98
    assert false_alarms <= 3 / 20


TOWNS = pd.Series(np.random.default_rng(1).choice(list("abcd"), 90), name="town")


@pytest.mark.parametrize("recast", [pd.DataFrame, pd.get_dummies], ids=["column", "dummies"])
@pytest.mark.parametrize(
    "outcome",
    [TOWNS.map(dict(zip("abcd", "xwzy", strict=True))), TOWNS.map("cadb".index), TOWNS == "b"],
    ids=["renamed", "numbered", "one level"],
)
def test_a_category_of_x_is_refused_in_any_form(outcome, recast):
    with pytest.raises(ValueError, match="also in X, as the column 'town"):
        describe_clusters(X.join(recast(TOWNS.to_frame())), Y, outcomes={"other": outcome})


def test_a_flag_that_nearly_always_goes_with_a_level_is_tested():
    outcome = (TOWNS == "b") ^ (np.arange(90) == 0)
    found = describe_clusters(X.join(TOWNS), Y, outcomes={"other": outcome}).outcomes
    assert found["count"].tolist() == [30] * 3
