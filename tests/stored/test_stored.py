"""What any release stored opens whole. write_fixtures.py made the files, under that release."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from sklearn.base import clone

import sklearn_stability as sks

FOLDER = Path(__file__).parent
FIXTURES = sorted(FOLDER.glob("format_*/*.pkl"))

# A few fixtures hold one of scikit-learn's estimators, which reports any change of its version.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def assert_same(found, stored):
    if sparse.issparse(stored):
        found, stored = found.toarray(), stored.toarray()
    if isinstance(stored, dict):
        for key in stored:
            assert_same(found[key], stored[key])
    elif np.asarray(stored).dtype.kind == "f":
        assert_allclose(found, stored, rtol=1e-8, atol=1e-10)
    else:
        assert_equal(found, stored)


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
@pytest.mark.parametrize("stored_again", [False, True])
def test_a_stored_estimator_answers_as_it_did(path, stored_again):
    model, new, answers = pickle.loads(path.read_bytes())
    if stored_again:
        model = pickle.loads(pickle.dumps(model))
    for name, stored in answers.items():
        found = getattr(model, name)
        assert_same(
            found if name.endswith("_") else found(2 if name == "labels_at" else new), stored
        )
    assert repr(clone(model)) == repr(model)
    if isinstance(model, sks.StabilityKSelector):
        assert f"k = {model.n_clusters_}" in " ".join(model.summary().split())


@pytest.mark.parametrize("folder", sorted(FOLDER.glob("format_*")), ids=lambda path: path.name)
def test_stored_functions_and_classes_are_found(folder):
    stored = pickle.loads((folder / "public_names.pickle").read_bytes())
    assert stored == {name: getattr(sks, name) for name in stored}


def test_a_newer_format_is_refused_with_the_way_out():
    state = sks.BregmanKMeans().__getstate__()
    state["_format"] += 1
    with pytest.raises(ValueError, match=r"format 5 by a newer release.*Upgrade"):
        sks.BregmanKMeans().__setstate__(state)


RESULTS = sorted(FOLDER.glob("format_*/results.pickle"))


@pytest.mark.parametrize("path", RESULTS, ids=lambda path: path.parent.name)
@pytest.mark.parametrize("stored_again", [False, True])
def test_stored_results_keep_their_values_and_can_be_shown(path, stored_again):
    for result, values in pickle.loads(path.read_bytes()).values():
        if stored_again:
            result = pickle.loads(pickle.dumps(result))
        for name, stored in values.items():
            found = getattr(result, name)
            assert_equal(
                {key: found[key] for key in stored} if type(stored) is dict else found, stored
            )
        if hasattr(result, "plot"):
            assert result.plot(ax=Figure().subplots()).ax_.has_data()
        else:
            assert "cluster" in result.summary()
            assert "<table" in result._repr_html_()


def test_new_pickles_name_no_private_module():
    stored = [pickle.loads(path.read_bytes()) for path in (*FIXTURES, *RESULTS)]
    assert b"sklearn_stability." not in pickle.dumps(stored)


def test_a_copy_is_whole_and_its_own():
    model = sks.BregmanKMeans(2, random_state=0).fit(np.eye(4))
    for twin in copy.copy(model), copy.deepcopy(model):
        assert_equal(vars(twin), vars(model))
        assert twin.set_params(n_clusters=3).n_clusters != model.n_clusters
