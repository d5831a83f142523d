import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.utils import estimator_checks

from sklearn_stability import SelectCorrelated, TableEncoder

TRANSFORMERS = [TableEncoder(), SelectCorrelated()]


@estimator_checks.parametrize_with_checks(TRANSFORMERS)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=repr)
@pytest.mark.parametrize(
    "name",
    [
        "check_get_feature_names_out_error",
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


def test_the_screen_needs_its_columns_in_their_order():
    """The encoder takes them in any order, which this check forbids."""
    estimator_checks.check_dataframe_column_names_consistency(
        "SelectCorrelated", SelectCorrelated()
    )


@pytest.mark.parametrize("estimator", TRANSFORMERS, ids=repr)
def test_a_pickle_has_a_format_and_names_nothing_private(estimator):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(60, 5)) * rng.lognormal(size=(60, 1))).add_prefix("x")
    if isinstance(estimator, TableEncoder):
        X = X.assign(
            kind=rng.choice(["a", "b", "c", None], 60), day=pd.date_range("2024", None, 60)
        )
    fitted = clone(estimator).fit(X)
    stored = pickle.dumps(fitted, protocol=2)
    modules = {arg.split()[0] for op, arg, _ in pickletools.genops(stored) if op.name == "GLOBAL"}
    assert {name for name in modules if not name.startswith(("numpy", "_"))} == {"pkgutil"}
    assert f"sklearn_stability:{type(estimator).__name__}".encode() in stored
    assert "_format" in fitted.__getstate__()
    assert_array_equal(pickle.loads(stored).transform(X), fitted.transform(X))
