"""
Which cell types are in my counts?
==================================

The usual way with single cells is to cluster a graph of neighbours with Leiden, at a resolution
that is picked by eye. Here a search picks it, and each cluster is then named by its marker genes.
:class:`~sklearn_stability.LeidenClustering` needs the ``igraph`` package.

The counts are simulated: 1,000 cells of six types, from two batches that do not differ. Each type
has 15 genes of its own, and the genes are named after it so that the answer can be checked.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from sklearn_stability import (
    ClusterProfileDisplay,
    ConsensusDisplay,
    LeidenClustering,
    StabilitySearch,
    describe_clusters,
)

rng = np.random.default_rng(0)
types = np.array(["helper", "killer", "B", "monocyte", "NK", "dendritic"])
cell_type = rng.choice(types, 1000, p=[0.3, 0.2, 0.15, 0.2, 0.1, 0.05])
owner = np.r_[np.repeat(types, 15), ["common"] * 410]
genes = [f"{name}-{number}" for number, name in enumerate(owner)]
rates = rng.gamma(2, 0.25, len(genes)) * np.where(cell_type[:, None] == owner, 5, 1)
depth = rng.lognormal(0, 0.3, (len(cell_type), 1))
counts = sparse.csr_array(rng.poisson(depth * rates * rng.gamma(4, 1 / 4, rates.shape)))
known = {"type": cell_type, "batch": rng.choice(["A", "B"], 1000), "counts": counts.sum(axis=1)}

# %%
# Bring all cells to the same total, take logarithms, and keep the leading principal components.
# Without a grid, the search tries a range of resolutions.

expression = (np.median(known["counts"]) * normalize(counts, "l1")).log1p()
components = PCA(15, random_state=0).fit_transform(expression)
search = StabilitySearch(LeidenClustering(), random_state=0).fit(components)
print(f"{search.n_clusters_} clusters, {search.structure_}, at {search.best_params_}")

# %%
# The bars show that the clusters follow the types, and neither the batch nor the total count.

ConsensusDisplay.from_estimator(search, annotations=known)
plt.show()

# %%
# :func:`~sklearn_stability.describe_clusters` finds the marker genes in the sparse table, and names
# each cluster after the strongest.

description = describe_clusters(expression, search.labels_, feature_names=genes, n_features=3)
names = description.clusters["name"]
for name, size in zip(names, description.clusters["size"], strict=True):
    print(f"{name}: {size} cells")

ClusterProfileDisplay.from_description(description, display_labels=names)
plt.show()
