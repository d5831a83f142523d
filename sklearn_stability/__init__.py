"""How many clusters, and are they real? Stability tools for scikit-learn."""

import sys

from .cluster._bregman import BregmanKMeans
from .cluster._kernel_kmeans import KernelKMeans
from .cluster._leiden import LeidenClustering
from .cluster._mixture import NormalMixture
from .cluster.spectral._clustering import NormalizedSpectralClustering
from .cluster.spectral._convergence import spectral_convergence
from .cluster.spectral.graph._laplacian import graph_laplacian
from .inspection._description import describe_clusters
from .inspection._description_result import ClusterDescription
from .inspection._replication import replicate_clusters
from .inspection._replication_result import ClusterReplication
from .plot._clusters import ClusterStabilityDisplay
from .plot._consensus import ConsensusDisplay
from .plot._curve import StabilityCurveDisplay
from .plot._map import ClusterMapDisplay
from .plot._profile import ClusterProfileDisplay
from .plot._scaling import InstabilityScalingDisplay
from .plot._spectrum import SpectrumDisplay
from .plot._tree import ClusterTreeDisplay
from .preprocessing._correlated import SelectCorrelated
from .preprocessing._encoder import TableEncoder
from .report._report import report_clusters
from .report._result import ClusterReport
from .resampling._instability import estimate_instability, instability_curve
from .resampling.limit._limit import asymptotic_instability
from .selection._search import StabilitySearch
from .selection._selector import StabilityKSelector
from .significance._assessment import assess_clustering
from .significance._assessment_result import ClusterAssessment
from .utils._labels import switched_mass
from .utils._migration import FORMER_MODULES
from .utils._scoring import stability_scorer

__version__ = "0.3.0"

__all__ = [
    "BregmanKMeans",
    "ClusterAssessment",
    "ClusterDescription",
    "ClusterMapDisplay",
    "ClusterProfileDisplay",
    "ClusterReplication",
    "ClusterReport",
    "ClusterStabilityDisplay",
    "ClusterTreeDisplay",
    "ConsensusDisplay",
    "InstabilityScalingDisplay",
    "KernelKMeans",
    "LeidenClustering",
    "NormalMixture",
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
    "report_clusters",
    "spectral_convergence",
    "stability_scorer",
    "switched_mass",
]

# Pickles then name a function by this package. A class keeps its module, or `inspect` would not
# find its source.
for _name in __all__:
    if not isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
sys.modules.update({f"{__name__}.{former}": sys.modules[__name__] for former in FORMER_MODULES})
