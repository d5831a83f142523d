"""One seed gives one result, however it is run, copied or stored."""

import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_equal
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from threadpoolctl import threadpool_info, threadpool_limits

import sklearn_stability as sks
from sklearn_stability.utils._parallel import serial_blas, serial_worker, thread_count

from sample_data import simplex_blobs

X, _ = simplex_blobs([250, 200, 150], n_features=20, distance=5)
QUICK = {"k_values": [2, 3, 4], "n_resamples": 4, "random_state": 0}
ESTIMATORS = [
    sks.StabilityKSelector(random_state=0),
    sks.StabilityKSelector(KMeans(), **QUICK),
    sks.StabilityKSelector(AgglomerativeClustering(), **QUICK),
    sks.StabilityKSelector(sks.NormalizedSpectralClustering(), **QUICK),
    sks.StabilitySearch(n_resamples=4, random_state=0),
    sks.StabilitySearch(DBSCAN(), {"eps": [4.5, 5]}, n_resamples=4, random_state=0),
    sks.NormalizedSpectralClustering(5, random_state=0),
    sks.BregmanKMeans(5, divergence="mahalanobis", random_state=0),
    sks.KernelKMeans(5, random_state=0),
]


def outcome(fitted):
    columns = fitted.transform(X[:50] + 0.1) if hasattr(fitted, "transform") else None
    results = getattr(fitted, "results_", {}) | {"params": None}
    return fitted.labels_, fitted.predict(X + 0.1), columns, results


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("sklearn_stability"):
            assert module == "sklearn_stability"
            assert name in sks.__all__
        return super().find_class(module, name)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_identical_across_workers_threads_and_pickling(estimator):
    with threadpool_limits(1):
        fitted = clone(estimator).fit(X)
        expected = outcome(fitted)
    with threadpool_limits(2):
        assert_equal(outcome(clone(estimator).fit(X)), expected)
    if "n_jobs" in estimator.get_params():
        assert_equal(outcome(clone(estimator).set_params(n_jobs=2).fit(X)), expected)
    with ThreadPoolExecutor(2) as threads:
        for at_once in threads.map(
            lambda model: model.fit(X), [clone(estimator), clone(estimator)]
        ):
            assert_equal(outcome(at_once), expected)
    assert_equal(outcome(PublicOnly(io.BytesIO(pickle.dumps(fitted))).load()), expected)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_fit_does_not_follow_later_changes_to_the_data(estimator):
    data = X.copy()
    fitted = clone(estimator).fit(data)
    expected = fitted.predict(X)
    data[:] = np.roll(data, 1, axis=0)
    assert_equal(fitted.predict(X), expected)


def thread_limits():
    return [pool["num_threads"] for pool in threadpool_info()]


def test_a_task_starts_no_threads_of_its_own():
    with threadpool_limits(2), serial_worker():
        assert set(thread_limits()) == {thread_count(None)} == {1}


def test_the_blas_limit_comes_back_when_another_thread_is_the_last_to_leave():
    before, entered, may_leave = thread_limits(), threading.Event(), threading.Event()

    def hold():
        with serial_blas():
            entered.set()
            may_leave.wait()

    with ThreadPoolExecutor(1) as other:
        with serial_blas():
            other.submit(hold)
            entered.wait()
        may_leave.set()
    assert thread_limits() == before
