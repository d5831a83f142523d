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
    if isinstance(estimator, BregmanKMeans | KernelKMeans):
        reason = (
            "Random starts differ between weighted and repeated rows; see the fixed-start test."
        )
        return {
            "check_sample_weight_equivalence_on_dense_data": reason,
            "check_sample_weight_equivalence_on_sparse_data": reason,
        }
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
