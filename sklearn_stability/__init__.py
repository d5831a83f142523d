"""How many clusters, and are they real? Stability tools for scikit-learn."""

import sys

from ._agreement import switched_mass
from ._api._assessment import assess_clustering
from ._api._assessment_result import ClusterAssessment
from ._api._instability import estimate_instability, instability_curve
from ._api._replication import replicate_clusters
from ._api._replication_result import ClusterReplication
from ._api._search import StabilitySearch
from ._api._selector import StabilityKSelector
from ._asymptotics._limit import asymptotic_instability
from ._centroids._bregman import BregmanKMeans
from ._centroids._kernel_kmeans import KernelKMeans
from ._communities._leiden import LeidenClustering
from ._description._describe import describe_clusters
from ._description._result import ClusterDescription
from ._migration import FORMER_MODULES
from ._plot._clusters import ClusterStabilityDisplay
from ._plot._consensus import ConsensusDisplay
from ._plot._curve import StabilityCurveDisplay
from ._plot._profile import ClusterProfileDisplay
from ._plot._scaling import InstabilityScalingDisplay
from ._plot._spectrum import SpectrumDisplay
from ._plot._tree import ClusterTreeDisplay
from ._preprocessing._correlated import SelectCorrelated
from ._preprocessing._encoder import TableEncoder
from ._spectral._clustering import NormalizedSpectralClustering
from ._spectral._convergence import spectral_convergence
from ._spectral._graph._laplacian import graph_laplacian
from ._wrapped._scoring import stability_scorer

__version__ = "0.2.0"

__all__ = [
    "BregmanKMeans",
    "ClusterAssessment",
    "ClusterDescription",
    "ClusterProfileDisplay",
    "ClusterReplication",
    "ClusterStabilityDisplay",
    "ClusterTreeDisplay",
    "ConsensusDisplay",
    "InstabilityScalingDisplay",
    "KernelKMeans",
    "LeidenClustering",
    "NormalizedSpectralClustering",
    "SelectCorrelated",
    "SpectrumDisplay",
    "StabilityCurveDisplay",
    "StabilityKSelector",
    "StabilitySearch",
    "TableEncoder",
    "assess_clustering",
    "asymptotic_instability",
    "describe_clusters",
    "estimate_instability",
    "graph_laplacian",
    "instability_curve",
    "replicate_clusters",
    "spectral_convergence",
    "stability_scorer",
    "switched_mass",
]

# Pickles then name a function by this package. A class keeps its module, or `inspect` would not
# find its source. Pickles that name a former private module find the names here.
for _name in __all__:
    if not isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
sys.modules.update({f"{__name__}.{former}": sys.modules[__name__] for former in FORMER_MODULES})
