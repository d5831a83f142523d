"""Equal values are spread out, so that steps and heaps are no clusters."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from sklearn_stability import NormalMixture, StabilityKSelector, TableEncoder
from sklearn_stability.resampling._lattice import dither
from sklearn_stability.utils._filled import mark_filled

COLUMNS = {
    "counts": lambda rng, shape: rng.poisson(2, shape),
    "half zeros": lambda rng, shape: np.maximum(rng.normal(size=shape), 0),
    "spending": lambda rng, shape: rng.gamma(2, size=shape) * (rng.random(shape) < 0.4),
    "floor and ceiling": lambda rng, shape: rng.normal(50, 60, shape).clip(0, 100),
    "filled by the mean": lambda rng, s: np.where(rng.random(s) < 0.25, 0.5, rng.random(s)),
}


def reach_of(column):
    """The largest offset of each row's value."""
    offsets = dither(column[:, None].astype(float), np.random.default_rng(0))[1][:, 0]
    return pd.Series(np.abs(offsets)).groupby(column.round(4)).transform("max").to_numpy()


def test_a_filled_count_shares_the_cell_of_its_measured_twin():
    counts = np.arange(5000.0) % 5
    counts[::7] = mark_filled(counts[::7])
    assert_allclose(reach_of(counts), 0.5, atol=0.01)


def test_a_mixture_sees_the_steps_of_counts_with_gaps():
    counts = np.arange(600.0)[:, None] % 3 + 1
    marked = np.where(np.arange(600)[:, None] % 7, counts, mark_filled(counts))
    clean, filled = (NormalMixture(3, random_state=0).fit(X) for X in (counts, marked))
    assert_allclose(filled.covariances_, clean.covariances_, rtol=1e-3)


def test_a_heap_reaches_to_the_median_of_the_other_values():
    reach = reach_of(np.append(np.zeros(1000), np.linspace(0.01, 10, 1000)))
    assert_allclose(reach[:1000], 5, atol=0.05)
    assert reach[1000:].max() < 0.01


def test_a_real_gap_beside_a_heap_stays_open():
    assert reach_of(np.append(np.zeros(1000), np.linspace(8, 12, 1000))).max() < 0.01


@pytest.mark.filterwarnings("ignore:These rows are empty")
@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("kind", COLUMNS)
def test_independent_columns_show_no_valley(kind, gaps):
    p_values = []
    for rng in map(np.random.default_rng, range(4)):
        frame = pd.DataFrame(COLUMNS[kind](rng, (800, 2)).astype(float))
        X = TableEncoder().fit_transform(frame.mask(rng.random(frame.shape) < gaps))
        p_values.append(StabilityKSelector(random_state=0).fit(X).p_value_)
    assert min(p_values) > 0.001
    assert np.median(p_values) > 0.05


def test_those_who_spend_nothing_on_anything_are_still_a_cluster():
    rng = np.random.default_rng(0)
    spends = np.arange(600) % 2
    X = np.c_[rng.gamma(3, size=(600, 5)) * spends[:, None], rng.normal(size=(600, 2))]
    fitted = StabilityKSelector(random_state=0).fit(TableEncoder().fit_transform(X))
    assert fitted.n_clusters_ == 2
    assert fitted.p_value_ < 0.001
    assert abs(np.corrcoef(fitted.labels_, spends)[0, 1]) > 0.95
