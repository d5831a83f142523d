"""Sphinx settings. The build needs no network; a browser fetches MathJax for the formulas."""

import re

from sklearn_stability import __version__

project = "sklearn-stability"
author = "The sklearn-stability developers"
copyright = author
release = __version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"

autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "ignore_pattern": r"demo\.py",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "remove_config_comments": True,
}

html_theme = "pydata_sphinx_theme"
html_title = project
html_show_sourcelink = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
# The manual is small, so one sidebar lists all of it.
html_theme_options = {"navbar_center": [], "secondary_sidebar_items": []}
html_sidebars = {"**": ["contents"]}


def skip_plumbing(app, what, name, member, skip, options):
    """Leave out scikit-learn's own set_output and routing methods, which link to its manual."""
    return skip or (getattr(member, "__module__", None) or "").startswith("sklearn.utils")


def escape_shapes(app, what, name, member, options, lines):
    """In a shape such as (n_clusters_,), the underscore is not a link."""
    for position, line in enumerate(lines):
        if "of shape" in line:
            lines[position] = re.sub(r"(?<=[a-z])_(?=[,)])", r"\\_", line)


def setup(app):
    app.connect("autodoc-skip-member", skip_plumbing)
    app.connect("autodoc-process-docstring", escape_shapes, priority=600)
