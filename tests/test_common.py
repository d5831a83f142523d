import pytest
from sklearn.base import clone
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.utils import estimator_checks

from sklearn_stability import (
    BregmanKMeans,
    KernelKMeans,
    NormalizedSpectralClustering,
    NormalMixture,
    StabilityKSelector,
    StabilitySearch,
)

QUICK = {"k_values": (1, 2, 3), "n_resamples": 4}
OWN = [
    BregmanKMeans(),
    KernelKMeans(),
    NormalMixture(),
    NormalizedSpectralClustering(),
    StabilityKSelector(),
]
WRAPPING = [
    StabilityKSelector(inner, **QUICK)
    for inner in (KMeans(), GaussianMixture(), AgglomerativeClustering())
]
SEARCHES = [
    StabilitySearch(n_resamples=4),
    StabilitySearch(DBSCAN(), {"eps": [0.3, 1]}, n_resamples=4),
]


def expected_failures(estimator):
    inner = getattr(estimator, "estimator", estimator)
    is_dense_only = isinstance(inner, NormalMixture | GaussianMixture | AgglomerativeClustering)
    kinds = ["dense"] if is_dense_only else ["dense", "sparse"]
    equivalences = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in kinds]
    if isinstance(inner, GaussianMixture | AgglomerativeClustering):
        names = "pandas_series", "not_an_array", "list", "shape", "not_overwritten"
        checks = [*equivalences, *(f"check_sample_weights_{name}" for name in names)]
        return dict.fromkeys(checks, "The wrapped clusterer takes no weights, and says so.")
    if isinstance(estimator, BregmanKMeans | KernelKMeans | NormalMixture | StabilityKSelector):
        return dict.fromkeys(equivalences, "Random starts differ between weights and repeats.")
    return {}


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks(
    OWN + WRAPPING + SEARCHES, expected_failed_checks=expected_failures
)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", OWN, ids=lambda estimator: type(estimator).__name__)
@pytest.mark.parametrize(
    "name",
    [
        "check_dataframe_column_names_consistency",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
        "check_set_output_transform_polars",
    ],
)
def test_checks_that_the_common_suite_omits(estimator, name):
    getattr(estimator_checks, name)(type(estimator).__name__, clone(estimator))
