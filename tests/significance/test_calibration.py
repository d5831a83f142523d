"""A quick part of benchmarks/calibration.py."""

import pytest

from calibration import CLUSTERERS, TRUE_CLUSTERS, on_one_mode, power, repairs

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


def test_what_any_clusterer_makes_of_one_mode_is_seldom_real():
    structures = [one.structure for name in CLUSTERERS for one in on_one_mode(name, 1)]
    assert len(structures) >= 50
    assert structures.count("none") >= 0.9 * len(structures)  # 5% and two standard errors
    assert "separated" not in structures


@pytest.mark.parametrize("case", TRUE_CLUSTERS)
def test_true_clusters_are_significant(case, request):
    if case == "30 rows of 3,000, 7 apart":
        reason = "The tail of the large cluster fills the valley: the power is 85%, here 3 of 5."
        request.applymarker(pytest.mark.xfail(reason=reason))
    assert power(case, 5) >= 0.8


def test_clusters_that_were_cut_too_finely_are_restored():
    needless, restored = repairs(20)
    assert needless <= 0.1
    assert restored >= 0.9
