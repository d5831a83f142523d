import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.pipeline import Pipeline

from sklearn_stability import StabilityCurveDisplay, StabilityKSelector, StabilitySearch

from sample_data import simplex_blobs


def solid_points(ax):
    """The x of the round markers that are filled."""
    lines = [line for line in ax.lines if line.get_marker() == "o" and line.get_mfc() != "white"]
    return sorted(x for line in lines for x in line.get_xdata())


def tick_names(display):
    return [name.get_text() for name in display.axes_[1].get_xticklabels()]


def regridded(search, params):
    """A display of the search's results, as if it had tried other parameters."""
    results = search.results_ | {"params": np.array(params, dtype=object)}
    return StabilityCurveDisplay(results=results, verdict="clusters")


def test_draws_the_score_the_valleys_and_which_are_separated(pipeline):
    results, display = pipeline[-1].results_, StabilityCurveDisplay.from_estimator(pipeline)
    assert_array_equal(display.score_[0].get_ydata(), [np.nan, *results["score"][1:]])
    assert_array_equal(display.valley_[0].get_ydata(), [np.nan, *results["valley_z"][1:]])
    assert 3 in solid_points(display.ax_)
    for panel in display.ax_, display.valley_ax_:
        assert solid_points(panel) == results["k"][results["separated"]].tolist()


def test_the_third_panel_hides_no_instability(no_clusters):
    display = StabilityCurveDisplay.from_estimator(no_clusters)
    display.figure_.canvas.draw()
    assert display.axes_[1].transData.transform((1, 1))[1] < display.valley_ax_.bbox.y0


def test_drawing_twice_keeps_one_panel_of_valleys(pipeline, no_clusters):
    first = StabilityCurveDisplay.from_estimator(pipeline)
    assert (
        StabilityCurveDisplay.from_estimator(no_clusters, ax=first.ax_).valley_ax_
        is first.valley_ax_
    )


def test_marks_the_other_levels(pipeline, texts_of):
    results = pipeline[-1].results_
    display = StabilityCurveDisplay(results=results, verdict="clusters", levels=[2, 3, 5]).plot()
    assert [line.get_xdata()[0] for line in display.levels_] == [2, 5]
    assert "Next best: 2, 5" in texts_of(display)


def test_without_structure_the_scores_are_shown_not_to_count(no_clusters, texts_of):
    display = StabilityCurveDisplay.from_estimator(no_clusters)
    assert np.nanmax(display.score_[0].get_ydata()) > 0
    assert "Noise has a best score too" in texts_of(display)
    assert not any(line.get_visible() for line in display.runner_up_)


@pytest.mark.parametrize(
    ("has_clusters", "settings", "title"),
    [
        (True, {"rule": lambda results: 4}, "Clusters found at k = 3; the rule chose k = 4"),
        (True, {"rule": lambda results: 3}, "Clusters found: k = 3"),
        (True, {"rule": "cliff"}, "Clusters found: k = 3"),
        (False, {"rule": lambda results: 4}, "No clusters found; the rule chose k = 4"),
        (False, {"k_values": [4]}, "No clusters found; without 1 as a candidate, k = 4"),
    ],
)
@pytest.mark.filterwarnings("ignore:The data does not support")
def test_the_title_tells_the_finding_from_the_choice(X, noise, has_clusters, settings, title):
    selector = StabilityKSelector(**{"k_values": range(1, 6), "random_state": 0} | settings)
    display = StabilityCurveDisplay.from_estimator(selector.fit(X if has_clusters else noise))
    assert display.ax_.get_title() == title
    assert display.choice_[0].get_xdata()[0] == selector.n_clusters_


@pytest.mark.filterwarnings("ignore:The best n_clusters=3 lies at the edge")
def test_says_why_the_last_k_is_taken():
    X, _ = simplex_blobs([60] * 8)
    selector = StabilityKSelector(k_values=[1, 2, 3], random_state=0).fit(X)
    display = StabilityCurveDisplay.from_estimator(selector)
    assert display.ax_.get_title() == "More clusters than the candidates: k = 3"


@pytest.mark.parametrize("verdict", ["ambiguous", "no_clusters", "range_too_small"])
def test_the_note_is_the_reason_that_it_was_given(pipeline, verdict, texts_of):
    display = StabilityCurveDisplay(results=pipeline[-1].results_, verdict=verdict, reason="$a^$.")
    assert "$a^$." in texts_of(display.plot())


def test_the_markers_of_a_hundred_candidates_stay_apart(pipeline):
    results = {name: np.resize(values, 100) for name, values in pipeline[-1].results_.items()}
    results |= {"k": np.arange(1, 101), "rank": np.roll(np.arange(1, 101), 84)}
    for ax in None, plt.subplots(figsize=(7, 6))[1]:
        display = StabilityCurveDisplay(results=results, verdict="clusters").plot(ax)
        display.figure_.canvas.draw()
        step = np.ptp(display.ax_.transData.transform([(1, 0), (2, 0)])[:, 0])
        for line in *display.score_, *display.valley_, display.worst_cluster_:
            assert (line.get_ms() + line.get_mew()) * display.figure_.dpi / 72 < step


@pytest.mark.parametrize(
    ("structure", "words"),
    [("overlapping", "Overlapping groups"), ("segments", "Segments, with no gap shown")],
)
def test_names_the_groups_that_are_not_separated(pipeline, structure, words):
    results = pipeline[-1].results_
    display = StabilityCurveDisplay(results=results, verdict="ambiguous", structure=structure)
    assert display.plot().ax_.get_title() == f"{words}: k = 3"


def test_a_search_against_its_parameter(search):
    display = StabilityCurveDisplay.from_estimator(search)
    (line,), scores = display.score_, search.results_["score"]
    assert_array_equal(line.get_xydata().T, [[-1, 0.07, 0.2, 1], [np.nan, *scores[1:3], np.nan]])
    assert [line.get_xdata()[0] for line in display.choice_] == [0.2, 0.2]
    assert [x.get_xdata()[0] for x in display.ax_.lines if x.get_label() == "Not fitted"] == [-1]
    counts = {text.xy[0]: int(text.get_text()) for text in display.ax_.texts}
    assert counts == {0.07: search.labels_at(1).max() + 1, 0.2: 2, 1: 1}


def test_a_search_without_structure_marks_no_candidate(empty_search):
    display = StabilityCurveDisplay.from_estimator(empty_search)
    assert (display.choice_, display.ax_.get_title()) == ([], "No clusters found: k = 1")


def test_a_search_that_must_cut_noise_shows_the_cut_that_it_delivers(noise):
    with pytest.warns(UserWarning, match="1 is not among them"):
        search = StabilitySearch(param_grid={"n_clusters": [2, 3]}, random_state=0).fit(noise)
    display, k = StabilityCurveDisplay.from_estimator(search), search.n_clusters_
    assert display.choice_[0].get_xdata()[0] == k > 1
    assert display.ax_.get_title() == f"No clusters found; without 1 as a candidate, k = {k}"


def test_the_default_search_has_a_line_or_a_slot_for_each_clusterer(moons):
    search = StabilitySearch(n_resamples=4, random_state=0).fit(moons[:-1])
    mixtures = "NormalMixture", "NormalMixture(covariance_type='full')"
    names = ["BregmanKMeans", *mixtures, "NormalizedSpectralClustering"]
    display = StabilityCurveDisplay.from_estimator(search)
    assert [line.get_label() for line in display.score_] == names
    assert np.nanmax(display.score_[3].get_ydata()) == search.results_["score"].max()
    by_clusterer = StabilityCurveDisplay.from_estimator(search, param_name="estimator")
    assert tick_names(by_clusterer) == names
    assert round(by_clusterer.choice_[0].get_xdata()[0]) == 3


def test_a_list_of_grids_is_drawn_by_clusterer(moons):
    grids = [
        {"step": [KMeans(), AgglomerativeClustering()], "step__n_clusters": [2, 3]},
        {"step": [DBSCAN()], "step__eps": [0.2]},
    ]
    search = StabilitySearch(Pipeline([("step", KMeans())]), grids, n_resamples=4, random_state=0)
    display = StabilityCurveDisplay.from_estimator(search.fit(moons))
    assert tick_names(display) == ["KMeans", "AgglomerativeClustering", "DBSCAN"]
    x = display.score_[0].get_xdata()
    assert (np.rint(x).tolist(), len(set(x))) == ([0, 0, 1, 1, 2], 5)
    assert tick_names(display.plot(param_name="step__eps")) == ["(not set)", "0.2"]


def test_other_parameters_make_lines_that_run_left_to_right(search):
    display = regridded(search, [{"a": a, "b": b} for a in "xy" for b in (100, 1)]).plot()
    assert [line.get_label() for line in display.score_] == ["a=x", "a=y"]
    assert display.score_[1].get_xdata().tolist() == [1, 100]
    assert display.score_[1].get_ydata()[1] == search.results_["score"][2]
    assert display.ax_.get_xscale() == "log"


@pytest.mark.parametrize(
    "params",
    [
        [{"$a^$": "$b^$" * (n // 2), "$n^$": n % 2} for n in range(4)],
        [{"$a^$": value} for value in ("$b^$", None, True, np.inf)],
        [{"$a^$": "$b^$", "n": n % 2} if n > 1 else {"$a^$": "$c^$", "n": n} for n in range(4)],
        [{"$a^$": "$b^$"}, {"c": 1}, {"d": 2}, {}],
    ],
)
def test_parameters_stay_text(search, params, texts_of):
    said = texts_of(regridded(search, params).plot())
    assert "$a^$" in said
    assert "$b^$" in said


def test_bad_param_name(search, pipeline):
    with pytest.raises(ValueError, match=r"one of \['eps'\]; got 'k'"):
        StabilityCurveDisplay.from_estimator(search, param_name="k")
    with pytest.raises(ValueError, match="only to a search"):
        StabilityCurveDisplay.from_estimator(pipeline, param_name="k")
    assert not plt.get_fignums()
