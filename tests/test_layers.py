"""Imports follow the layers that doc/contributing.rst describes."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import pytest

import sklearn_stability

ROOT = Path(sklearn_stability.__file__).parent
# Imports go down this list, never up.
LAYERS = [
    "report",
    "plot",
    "inspection",
    "selection",
    "significance",
    "resampling",
    "preprocessing",
    "cluster",
    "utils",
    "_kernels",
]
# Only these may define an estimator or import one. The rest of their folders are array functions.
ESTIMATOR_MODULES = {
    "cluster": {"_bregman", "_kernel_kmeans", "_leiden", "_mixture", "_clustering", "_convergence"},
    "resampling/limit": {"_limit", "_mixtures"},
}


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts)


def imports_of(path):
    """Each name that a file imports from the package, with its module."""
    parts = name_of(path).split(".")
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = ".".join([*parts[: -node.level], node.module])
            module += ".__init__" * (ROOT / module.replace(".", "/")).is_dir()
            yield from ((module, alias.name) for alias in node.names)


SOURCES = [path for path in sorted(ROOT.rglob("*.py*")) if path.suffix in (".py", ".pyi")]
IMPORTS = {name_of(path): list(imports_of(path)) for path in SOURCES}
del IMPORTS["__init__"]


def layer_of(module):
    return module.partition(".")[0] if "." in module else ""


def test_imports_go_down_the_layers():
    upward = {
        (importer, module)
        for importer, found in IMPORTS.items()
        for module, _ in found
        if LAYERS.index(layer_of(module)) < LAYERS.index(layer_of(importer))
        and module != "utils._typing"
    }
    assert not upward
    assert set(map(layer_of, IMPORTS)) == set(LAYERS)


@pytest.mark.parametrize("folder", ESTIMATOR_MODULES)
def test_array_functions_know_no_estimator(folder):
    marks = re.compile(r"sklearn\.(base|pipeline|mixture)|StoredEstimator|\bEstimator\b")
    knowing = {
        path.stem for path in (ROOT / folder).rglob("*.py") if marks.search(path.read_text())
    }
    assert knowing == ESTIMATOR_MODULES[folder]


def test_kernels_import_no_python_of_the_package():
    for path in ROOT.rglob("*.pyx"):
        assert not re.search(r"^from (\.|sklearn)\S* import", path.read_text(), re.MULTILINE), path


def test_displays_read_only_public_attributes():
    private = {
        (path.name, node.attr)
        for path in (ROOT / "plot").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr)
        if getattr(node.value, "id", None) not in ("self", "cls")
    }
    assert not private


def test_no_name_stands_for_two_things():
    defined = Counter(
        node.name
        for path in SOURCES
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in defined.items() if count > 1] == []


def test_only_one_module_issues_warnings():
    assert [path.name for path in SOURCES if "warnings.warn(" in path.read_text()] == [
        "_warnings.py"
    ]


def test_imports_have_no_cycle():
    graph = {name: {module for module, _ in found} for name, found in IMPORTS.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(IMPORTS)


def test_each_kernel_has_a_stub():
    kernels, stubs = ({path.stem for path in ROOT.rglob(f"*.{end}")} for end in ("pyx", "pyi"))
    assert kernels <= stubs
