"""Every public name has a numpydoc docstring that matches its signature."""

from pathlib import Path

import pytest
from numpydoc.validate import validate

import sklearn_stability

# Where the text starts, and the optional sections: extended summary and "See Also".
OPTIONAL = {"GL01", "ES01", "SA01"}


def own_methods(name):
    members = vars(getattr(sklearn_stability, name)).items()
    return [
        f"{name}.{method}"
        for method, value in members
        if not method.startswith(("_", "set_"))
        if getattr(value, "__module__", "sklearn_stability").startswith("sklearn_stability")
        if callable(value) or isinstance(value, classmethod)
    ]


METHODS = [method for name in sklearn_stability.__all__ for method in own_methods(name)]


def faults(name, optional):
    return [
        fault
        for fault in validate(f"sklearn_stability.{name}")["errors"]
        if fault[0] not in optional
    ]


@pytest.mark.parametrize("name", sklearn_stability.__all__)
def test_a_public_name_has_parameters_cost_and_an_example(name):
    assert not faults(name, OPTIONAL)
    assert "Notes\n" in getattr(sklearn_stability, name).__doc__


@pytest.mark.parametrize("name", METHODS)
def test_a_method_has_parameters_and_a_result(name):
    assert not faults(name, OPTIONAL | {"EX01"})


def test_the_manual_lists_every_public_name():
    listed = (Path(__file__).parents[1] / "doc" / "api.rst").read_text().split()
    assert set(sklearn_stability.__all__) <= set(listed)
