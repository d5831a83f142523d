"""
How many clusters are there, and can I trust them?
==================================================

The wine data holds 13 chemical measurements of 178 Italian wines (M. Forina and others, from the
UCI repository, bundled with scikit-learn). The wines come from three cultivars, which the selector
is not told.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from sklearn_stability import (
    ClusterStabilityDisplay,
    ClusterTreeDisplay,
    ConsensusDisplay,
    StabilityCurveDisplay,
    StabilityKSelector,
    switched_mass,
)

measurements, cultivar = load_wine(return_X_y=True)
X = scale(measurements)
selector = StabilityKSelector(random_state=0).fit(X)
print(selector.summary())

# %%
# The score peaks at k = 3. Its marker is solid, which means that the clusters are separated: the
# valleys between them are deep enough, and even the worst cluster comes back from sample to sample.
# The rows that often change cluster lie where two clusters meet.

figure, (curve_ax, map_ax) = plt.subplots(1, 2, figsize=(11, 5.2), layout="constrained")
StabilityCurveDisplay.from_estimator(selector, ax=curve_ax)

plane = PCA(2).fit_transform(X)
for cluster, (marker, colour) in enumerate([("o", "#0b3c6f"), ("^", "#f0a030"), ("s", "#3fa58a")]):
    map_ax.scatter(*plane[selector.labels_ == cluster].T, s=22, marker=marker, c=colour, lw=0)
doubtful = selector.sample_stability_ < 0.8
map_ax.scatter(*plane[doubtful].T, s=130, fc="none", ec="black", label="Doubtful row")
map_ax.set(title="The wines", xlabel="First principal component", ylabel="Second component")
map_ax.legend(fontsize="small")
plt.show()

# %%
# Which clusters and rows are in doubt? A dot stands for the rows of one stability.

ClusterStabilityDisplay.from_estimator(selector)
plt.show()

# %%
# The clusters are nearly the cultivars.

print(f"{switched_mass(cultivar, selector.labels_):.1%} of the wines are misplaced")

# %%
# What would another k do? In the tree, further clusters mostly cut one of the three, and the pieces
# are paler because they come back less well. The consensus shows where the doubtful rows go, and
# its bar shows the cultivars.

figure, (tree_ax, consensus_ax) = plt.subplots(1, 2, figsize=(12, 4.8), layout="constrained")
ClusterTreeDisplay.from_estimator(selector, ax=tree_ax)
ConsensusDisplay.from_estimator(selector, annotations={"cultivar": cultivar}, ax=consensus_ax)
plt.show()
