import os

import pytest
import scipy
from hypothesis import HealthCheck, settings

from refusals import OUTCOMES

settings.register_profile(
    "quick",
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=1500)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(autouse=True)
def a_fifth_of_the_odd_inputs_give_a_result():
    OUTCOMES.clear()
    yield
    assert 4 * OUTCOMES["valid"] >= OUTCOMES["refused"], OUTCOMES


def pytest_collection_modifyitems(items):
    for item in items:
        if item.name == "recipes.rst" and scipy.__version__.startswith("1.11."):
            reason = "This SciPy's text on `trapz` is one line, which joins the other topic."
            item.add_marker(pytest.mark.xfail(reason=reason))
