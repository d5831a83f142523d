import pickle
import re
import sys
import time
from html.parser import HTMLParser

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_stability as sks
from sklearn_stability import StabilityKSelector, TableEncoder, report_clusters
from sklearn_stability.report import _report

from sample_data import simplex_blobs

X, Y = simplex_blobs([70, 50, 40])
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(X, columns=["age", "income", "visits"]).assign(
    customer=[f"CUST-{n:04}" for n in range(len(X))],
    spend=10 * Y + RNG.normal(size=len(X)),
    site=RNG.choice(["north", "south"], len(X)),
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.parts = [], [], {"": ""}
        self.feed(html)
        self.text = " ".join(self.parts.values())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        if self.tags[-1:] == ["h2"]:
            self.parts[text] = ""
        elif self.tags[-1:] not in (["style"], ["title"]):
            self.parts[list(self.parts)[-1]] += f"{text} "


def page_of(report):
    return Page(report._repr_html_())


def selector():
    return StabilityKSelector(k_values=range(1, 5))


@pytest.fixture(scope="module")
def report():
    new = FRAME.drop(columns="spend").iloc[:, ::-1].assign(age=FRAME["age"] + 0.1, year=2)
    return report_clusters(FRAME, outcomes="spend", covariates=["site"], X_new=new, random_state=0)


def test_the_results_are_those_of_the_calls(report):
    table = FRAME.drop(columns=["spend", "site"])
    model = make_pipeline(TableEncoder(), sks.StabilitySearch(random_state=0)).fit(table)
    labels, winner = model[-1].labels_, model[-1].best_estimator_
    assert adjusted_rand_score(Y, labels) == 1
    assert_array_equal(report.labels, labels)
    assert_array_equal(report.model.predict(FRAME), labels)
    assessment = sks.assess_clustering(
        model[0].transform(table), labels, estimator=winner, covariates=FRAME.site, random_state=0
    )
    assert report.assessment.summary() == assessment.summary()
    description = sks.describe_clusters(table, labels, outcomes=FRAME["spend"])
    assert report.description.summary() == description.summary()
    assert report.replication.clusters["replicates"].all()


def test_the_page_has_each_part_in_its_place(report):
    parts = page_of(report).parts
    expected = {
        "": [report.assessment.finding, report.assessment.reason],
        "The clusters": [*report.description.clusters["name"], "70 rows (44%)", "stability 1.00"],
        "Map": ["80 of 160 rows"],
        "Profile": ["age", "income", "visits", "+1.00"],
        "Why this number": ["The best candidate", "score"],
        "Covariates": ["explained by"],
        "Outcomes": ["spend", "95% interval"],
        "Replication": ["All 3 clusters replicate"],
        "What was done to each column": [*FRAME, "standardised", "identifier", "set aside"],
        "Warnings": ["none"],
        "Methods": [report.assessment.methods(), sks.__version__, "random_state=0"],
    }
    assert list(parts) == list(expected)
    assert [text for part, own in expected.items() for text in own if text not in parts[part]] == []
    assert all(name in report.summary() for name in report.description.clusters["name"])


def test_the_file_stands_alone_and_names_no_row(report, tmp_path):
    path = report.save(str(tmp_path / "page.html"))
    html = path.read_text("utf-8")
    page = Page(html)
    assert path == tmp_path / "page.html"
    assert [v[:22] for k, v in page.attributes if k in ("src", "href")] == [
        "data:image/png;base64,"
    ]
    assert not re.search(r"<script|@import|url\(|CUST-", html)


def test_a_pickle_gives_the_same_page(report):
    stored = pickle.dumps(report)
    assert b"sklearn_stability." not in stored
    assert pickle.loads(stored)._repr_html_() == report._repr_html_()


def test_without_matplotlib_the_tables_still_come(report, monkeypatch):
    whole = page_of(report)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    page = page_of(report)
    assert "pip install matplotlib" in page.parts.pop("Map")
    assert page.parts == {part: text for part, text in whole.parts.items() if part != "Map"}


def test_the_seed_on_the_page_gives_the_page_again():
    first = report_clusters(X, selector())
    seed = int(re.findall(r"random_state=(\d+)", page_of(first).text)[-1])
    assert report_clusters(X, selector(), random_state=seed)._repr_html_() == first._repr_html_()


def test_one_cluster_has_nothing_to_test():
    noise = np.random.default_rng(0).normal(size=(200, 3))
    report = report_clusters(noise, selector(), covariates=noise[:, 0], X_new=noise, random_state=0)
    parts = page_of(report).parts
    assert (report.assessment, report.replication, set(report.labels)) == (None, None, {0})
    assert "no clusters" in parts[""]
    assert "nothing to test" in parts["Covariates"]
    assert "nothing to test" in parts["Replication"]


def test_segments_are_not_called_clusters():
    angle = np.random.default_rng(0).uniform(0, np.pi, 500)
    arc = np.c_[np.cos(angle), np.sin(angle)] + np.random.default_rng(1).normal(0, 0.1, (500, 2))
    parts = page_of(report_clusters(arc, KMeans(2), random_state=0)).parts
    assert "2 segments" in parts[""]
    assert "The segments" in parts


def test_a_covariate_that_makes_the_clusters_is_the_finding():
    table, batch = simplex_blobs([100, 100])
    frame = pd.DataFrame(table, columns=["a", "b"]).assign(batch=batch)
    report = report_clusters(frame, selector(), covariates="batch", random_state=0)
    assert report.model[-1].structure_ == "separated"
    assert "cannot be told apart from 'batch'" in page_of(report).parts[""]


def test_a_search_that_knew_of_groups_overrules_the_assessment():
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(45), 10)
    visits = rng.normal(size=(45, 2))[patient] + rng.normal(scale=0.01, size=(450, 2))
    model = StabilityKSelector(k_values=[6], random_state=0)
    with pytest.warns(UserWarning, match="no clusters"):
        model.fit(visits, groups=patient)
    report = report_clusters(visits, model, random_state=0)
    assert report.assessment.structure != "none"
    assert "no clusters" in page_of(report).parts[""]


def test_text_stays_text_in_any_script():
    names = ["</style><b>x", "$a^$ & 每月消费", "الدخل"]
    frame = pd.DataFrame(X, columns=names)
    labels = np.array(["<i>", '"><em>', "&amp; नया"])[Y]
    given = {"outcomes": {"<u>": FRAME["spend"]}, "covariates": {"<s>": FRAME["site"]}}
    report = report_clusters(frame, labels, **given, X_new=frame, random_state=0)
    page = page_of(report)
    assert all(text in page.text for text in [*names, *labels[:20], "<u>", "<s>"])
    assert not {"i", "em", "u", "s"} & set(page.tags)
    assert "<b>x" not in report._repr_html_()


def test_a_cluster_of_one_row_does_not_show_that_row():
    frame, labels = FRAME[["age", "income", "spend"]].copy(), Y.copy()
    frame.iloc[0], labels[0] = [13.7, 14.7, 15.7], 3
    text = page_of(report_clusters(frame, labels, outcomes="spend", random_state=0)).text
    assert "1 row " in text
    assert not re.search(r"1[345]\.7", text)


def test_each_warning_is_issued_once_and_is_on_the_page():
    frame = FRAME[["age", "income", "visits"]].copy()
    frame.iloc[7] = np.nan
    with pytest.warns(UserWarning, match="empty") as caught:
        report = report_clusters(frame, selector(), X_new=frame[2:], random_state=0)
    old, new = (str(one.message) for one in caught)
    assert report.warnings == [old, f"In the new data: {new}"]
    assert all(text in page_of(report).parts["Warnings"] for text in report.warnings)
    assert {one.filename for one in caught} == {__file__}


@pytest.mark.parametrize(
    ("table", "model"),
    [
        (X, DBSCAN(eps=3)),
        (X.tolist(), Y.tolist()),
        (np.float32(X), GaussianMixture(3, n_init=3)),
        (sparse.csr_array(X), KMeans(3, n_init=3)),
        (FRAME, AgglomerativeClustering(3)),
        (pl.DataFrame(FRAME.to_dict("list")), selector()),
        (FRAME, make_pipeline(TableEncoder(), StandardScaler(), KMeans(3, n_init=3))),
        (FRAME, make_pipeline(make_column_transformer(("passthrough", [0, 1, 2])), selector())),
    ],
)
def test_any_model_on_any_table(table, model):
    before = joblib.hash((table, model))
    report = report_clusters(table, model, X_new=table, random_state=0)
    assert adjusted_rand_score(Y, report.labels) == 1
    assert "3 groups with gaps" in page_of(report).parts[""]
    assert_array_equal(report.replication.labels, report.labels)
    assert joblib.hash((table, model)) == before


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(100)])
def test_a_fitted_model_keeps_its_clusters(rows):
    model = selector().set_params(random_state=0).fit(X)
    report = report_clusters(X[rows], model, random_state=0)
    assert_array_equal(report.labels, model.labels_[rows])
    assert report.is_chosen == (rows == slice(None))


@pytest.mark.parametrize(
    ("model", "treatment"),
    [
        (selector(), "standardised"),
        (KMeans(3), "used as it is"),
        (
            StabilityKSelector(make_pipeline(StandardScaler(), KMeans()), k_values=[3]),
            "StandardScaler",
        ),
    ],
)
def test_only_the_default_clusterers_get_numbers_on_a_new_scale(model, treatment):
    report = report_clusters(FRAME[["age", "income", "visits"]], model, random_state=0)
    assert [treatment in own for own in report.columns["treatment"]] == [True] * 3


def test_the_finding_is_about_the_clusters_that_a_rule_delivers():
    report = report_clusters(X, selector().set_params(rule=lambda results: 2), random_state=0)
    assert "2 groups" in page_of(report).parts[""]


def test_a_number_is_no_model():
    with pytest.raises(TypeError, match=r"such as KMeans\(3\)"):
        report_clusters(X, 3)


def test_labels_that_are_a_column_do_not_describe_themselves():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(160, 3))).assign(group=Y)
    report = report_clusters(noise, noise["group"][::-1], random_state=0)
    assert_array_equal(report.labels, Y)
    assert report.assessment.structure == "none"
    assert "group" not in report.description.features["feature"]


def test_a_column_that_the_encoder_ignores_stays_off_the_page():
    frame = FRAME.assign(owner=np.array(["Ann", "Bob", "Cyd"])[Y])
    model = make_pipeline(TableEncoder(kinds={"owner": "ignore"}), KMeans(3, n_init=3))
    assert "Ann" not in page_of(report_clusters(frame, model, random_state=0)).text


@pytest.mark.parametrize(
    ("table", "arguments", "message"),
    [
        (FRAME, {"outcomes": "spent"}, "X has no column 'spent'"),
        (X, {"covariates": ["age"]}, "must name columns of a frame"),
        (X, {"covariates": np.zeros(5)}, "160 rows"),
        (FRAME[["age"]], {"outcomes": "age"}, "No column is left"),
        (X, {"model": Y[:5]}, "one entry for each of the 160 rows"),
        (X, {"model": np.zeros(160)}, "one cluster only"),
        (X[:9], {"model": DBSCAN().fit(X)}, "fitted on 160 rows"),
        (pairwise_distances(X), {"model": DBSCAN(metric="precomputed")}, "Pass the table itself"),
        (FRAME, {"model": Y, "X_new": FRAME[["age"]]}, "lacks 'income'"),
    ],
)
def test_mistakes_are_named(table, arguments, message):
    with pytest.raises(ValueError, match=message):
        report_clusters(table, **arguments)


def test_progress_shows_during_a_long_step_only(monkeypatch, capsys):
    monkeypatch.setattr(_report, "SILENT_SECONDS", 1e9)
    report_clusters(X, Y, random_state=0)
    assert not capsys.readouterr().err

    monkeypatch.setattr(_report, "SILENT_SECONDS", 0.5)
    shown = ""
    with _report._progress() as start:
        start("Clustering")
        for _ in range(600):
            if "Clustering (step 1 of 4)" in (shown := shown + capsys.readouterr().err):
                break
            time.sleep(0.05)
    assert "Clustering (step 1 of 4)" in shown


@pytest.mark.slow
def test_the_page_does_not_grow_with_the_rows_or_the_clusters(tmp_path):
    table, labels = simplex_blobs([5000] * 40)
    report = report_clusters(table[:, :5], labels, random_state=0)
    assert report.save(tmp_path / "page.html").stat().st_size < 5e6 / 2
