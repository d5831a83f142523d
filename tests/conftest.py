import os

import pytest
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
