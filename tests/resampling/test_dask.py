"""The selector's fits on a real cluster of two worker processes."""

import logging

import joblib
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_equal
from sklearn.cluster import KMeans

from sklearn_stability import StabilityKSelector
from sklearn_stability.resampling import _engine

from sample_data import simplex_blobs

X, _ = simplex_blobs([900, 800, 700], n_features=30)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, **options)
    with cluster, Client(cluster) as client:
        yield client


def select(estimator=None):
    selector = StabilityKSelector(
        estimator, k_values=range(1, 6), n_resamples=10, random_state=0
    ).fit(X)
    return selector.results_, selector.labels_


def messages(client, action):
    events = [event for log in client.get_events().values() for _, event in log]
    return [event for event in events if isinstance(event, dict) and event.get("action") == action]


@pytest.mark.parametrize("estimator", [None, KMeans()])
def test_the_result_is_the_local_one_and_the_data_is_sent_once(client, estimator):
    sent_before = len(messages(client, "scatter"))
    with joblib.parallel_config(backend="dask"):
        remote = select(estimator)
    assert_equal(remote, select(estimator))
    # The scheduler logs each scatter twice, for the client and for all.
    assert len(messages(client, "scatter")) - sent_before == 2


def test_closing_a_worker_that_holds_the_data_changes_nothing(client, monkeypatch):
    local, closed, run_tasks = select(KMeans()), [], _engine.run_tasks

    def close_a_holder():
        if not closed:
            holders = [at for key, at in client.who_has().items() if not key.startswith("batch")]
            closed.append(holders[0][0])
            # Unlike retiring, removal saves none of the worker's data.
            client.cluster.sync(
                client.cluster.scheduler.remove_worker, closed[0], stimulus_id="test"
            )

    monkeypatch.setattr(_engine, "run_tasks", lambda *args: run_tasks(*args[:-1], close_a_holder))
    with joblib.parallel_config(backend="dask"):
        assert_equal(select(KMeans()), local)
    assert closed[0] not in client.scheduler_info()["workers"]
