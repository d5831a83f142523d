"""How many clusters, and are they real? Stability tools for scikit-learn."""

from ._agreement import switched_mass
from ._scoring import stability_scorer

__version__ = "0.1.0"

__all__ = [
    "stability_scorer",
    "switched_mass",
]
