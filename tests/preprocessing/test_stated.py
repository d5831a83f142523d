"""What the encoder does not guess: it says so, or is told."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import scale

from sklearn_stability import TableEncoder
from sklearn_stability.utils._filled import filled_cells

pytestmark = pytest.mark.filterwarnings("error")
N = 120
PLAIN = np.random.default_rng(0).normal(size=N)
AMOUNTS = np.random.default_rng(0).integers(60, 400, N)
RATINGS = np.arange(N) % 5 + 1


def beside_plain(values):
    return pd.DataFrame({"x": values, "plain": PLAIN})


@pytest.mark.parametrize(
    "form",
    [
        "4.{} €",
        "{}:12",
        "{} mg/dL",
        "R$ {}",
        "${}",
        "{}%",
        "1,{}",
        "1_{}",
        "<{}",
        "EUR{}",
        "{}円",
        "Q3 1{}",
    ],
)
def test_other_figures_are_named_with_a_value_and_a_remedy(form):
    texts = list(map(form.format, AMOUNTS))
    with pytest.warns(UserWarning, match="Column 'x' .* is left out.*pandas.to_numeric") as caught:
        TableEncoder().fit(beside_plain(texts))
    assert any(repr(text) in str(caught[0].message) for text in texts)


def test_a_point_that_may_part_thousands_is_pointed_out():
    with pytest.warns(UserWarning, match="'x' has values such as '1.0.*decimal point"):
        TableEncoder().fit(beside_plain([f"{7 * n:,}".replace(",", ".") for n in AMOUNTS]))


@pytest.mark.parametrize(("n_words", "kind"), [(6, "number"), (7, "identifier")])
def test_all_rows_decide_whether_text_is_numbers(n_words, kind):
    texts = np.where(np.arange(N) < n_words, "unknown", PLAIN.astype(str))
    for rows in (texts, texts[::-1]):
        with pytest.warns(UserWarning, match="such as 'unknown'"):
            assert TableEncoder().fit(beside_plain(rows)).columns_["kind"][0] == kind


@pytest.mark.parametrize(
    ("code", "values"),
    [(99, RATINGS), (9, RATINGS), (-999, 1000 * AMOUNTS), (999.9, PLAIN), (-1, AMOUNTS + 1600)],
)
def test_codes_are_pointed_out_until_they_are_declared(code, values):
    is_coded = np.arange(N) % 17 == 0
    frame = beside_plain(
        np.where(is_coded, code, values).astype(np.float32 if code < 999 else float)
    )
    with pytest.warns(UserWarning, match=f": {code} in 'x'.*missing_values"):
        TableEncoder().fit(frame)
    expected = TableEncoder().fit_transform(frame.assign(x=frame["x"].mask(is_coded)))
    for missing in ([code], code, {"x": [str(code)]}):
        encoder = TableEncoder(missing_values=missing)
        assert_array_equal(encoder.fit_transform(frame), expected)
        assert_array_equal(encoder.transform(frame), expected)


def test_a_code_that_first_comes_in_new_rows_is_pointed_out():
    encoder = TableEncoder().fit(beside_plain(RATINGS))
    with pytest.warns(UserWarning, match="99 in 'x'"):
        encoder.transform(beside_plain(np.r_[99, RATINGS[1:]]))


@pytest.mark.parametrize(
    "values",
    [np.r_[99, 99, AMOUNTS[2:] // 4], np.resize([4, 5, 6, 8], N), RATINGS - 3, RATINGS + 4],
    ids=["among others", "cylinders", "from -2 to 2", "up to 9"],
)
def test_a_value_that_only_looks_like_a_code_draws_no_word(values):
    assert TableEncoder().fit(beside_plain(values)).columns_["gaps"][0] == 0


def test_missing_values_may_be_text_or_dates_and_hold_for_their_column_alone():
    days = pd.to_datetime(["1900-01-01", "2024-03-01", "2024-03-02", "2024-03-05"])
    frame = pd.DataFrame({"a": ["Refused", "1", "2", "4"], "day": days, "b": [1, 2, 1, 3]})
    missing = {"a": ["refused"], "day": [pd.Timestamp("1900-01-01")]}
    encoder = TableEncoder(missing_values=missing)
    assert filled_cells(encoder.fit_transform(frame)).sum(axis=0).tolist() == [1, 1, 0]
    assert encoder.columns_["kind"].tolist() == ["number", "date", "number"]


@pytest.mark.parametrize(
    ("name", "values", "kind", "expected"),
    [
        ("lines_of_code", AMOUNTS, "number", AMOUNTS),
        ("row", np.arange(N), "number", np.arange(N)),
        ("x", np.char.zfill((7 * RATINGS).astype(str), 4), "number", RATINGS),
        ("x", pd.Categorical(RATINGS**2), "number", RATINGS**2),
        ("x", (RATINGS**3).astype(str), "ordered", RATINGS),
        ("x", np.array(list("zsmlx"))[RATINGS - 1], list("zsmlx"), RATINGS),
        ("x", np.array([20240229, 20240301, 20240302])[RATINGS % 3], "date", RATINGS % 3),
    ],
)
def test_kinds_overrule_the_guess(name, values, kind, expected):
    frame = pd.DataFrame({name: values})
    encoder = TableEncoder(kinds={name: kind})
    assert_allclose(encoder.fit_transform(frame)[:, 0], scale(expected), atol=1e-9)
    assert_allclose(encoder.transform(frame)[:, 0], scale(expected), atol=1e-9)


def test_numbers_may_be_a_category_or_ignored_and_an_array_goes_by_position():
    X = np.c_[RATINGS, PLAIN + 2 * (RATINGS == 3), AMOUNTS]
    encoder = TableEncoder(kinds={0: "category", "x2": "ignore"}).fit(X)
    assert encoder.get_feature_names_out().tolist() == [*(f"x0={n}" for n in range(1, 6)), "x1"]
    assert encoder.columns_["treatment"][2] == "left out: as you asked"


def test_words_have_no_known_order():
    with pytest.warns(UserWarning, match="alphabet: high, low, medium"):
        TableEncoder(kinds={"x": "ordered"}).fit(beside_plain(["low", "medium", "high"] * 40))


def test_weights_multiply_a_column_and_give_an_unrelated_flag_a_say():
    frame = beside_plain(AMOUNTS).assign(flag=np.arange(N) % 2 == 0, other=PLAIN[::-1])
    encoder = TableEncoder(weights={"x": 3, "flag": 2, "other": 0})
    expected = np.c_[3 * scale(AMOUNTS), scale(PLAIN), np.where(frame["flag"], 2, -2)]
    assert_allclose(encoder.fit_transform(frame), expected, atol=1e-9)
    assert encoder.columns_["weight"].tolist() == [3, 1, 2, 0]


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"kinds": {"y": "number"}}, ValueError, "kinds names 'y', but the columns of X are 'x'"),
        ({"kinds": {"x": "text"}}, ValueError, r"kinds\['x'\] must be one of 'number'"),
        ({"kinds": {"x": "number"}}, ValueError, "values such as 'a' cannot be read"),
        ({"kinds": {"x": ["a"]}}, ValueError, "the value 'b', which kinds does not list"),
        ({"kinds": ["x"]}, TypeError, "kinds must be a dict"),
        ({"missing_values": {"y": [9]}}, ValueError, "missing_values names 'y'"),
        ({"weights": {"x": -1}}, ValueError, r"weights\['x'\]"),
        ({"weights": {"x": "high"}}, TypeError, "must be a number"),
    ],
)
def test_wrong_settings_are_named(settings, error, message):
    with pytest.raises(error, match=message):
        TableEncoder(**settings).fit(beside_plain(["a", "b"] * 60))
