"""
Are there clusters at all?
==========================

k-means cuts any data into k parts, and the silhouette score always has a best k. The selector may
also answer that there is nothing to find.

Two of the tables here have no clusters: the flowers of one species of iris, and uniform noise. The
third has all three species (R. A. Fisher's data, bundled with scikit-learn).
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.datasets import load_iris
from sklearn.metrics import silhouette_score

from sklearn_stability import BregmanKMeans, StabilityCurveDisplay, StabilityKSelector

flowers, species = load_iris(return_X_y=True)
tables = {
    "One species": flowers[species == 1],
    "Uniform noise": np.random.default_rng(0).uniform(size=(400, 2)),
    "Three species": flowers,
}
colours = ListedColormap(["#0b3c6f", "#f0a030", "#3fa58a"])

figure, axes = plt.subplots(3, 3, figsize=(11, 8), height_ratios=[3, 2, 2], layout="constrained")
for (map_ax, *curve_axes), (name, X) in zip(axes.T, tables.items(), strict=True):
    selector = StabilityKSelector(k_values=range(1, 9), random_state=0).fit(X)
    map_ax.scatter(*X[:, -2:].T, c=selector.labels_, s=12, cmap=colours, vmin=0, vmax=2)
    map_ax.set(title=name, xticks=[], yticks=[])
    StabilityCurveDisplay.from_estimator(selector, ax=curve_axes)

    silhouettes = {
        k: silhouette_score(X, BregmanKMeans(k, random_state=0).fit_predict(X)) for k in range(2, 9)
    }
    print(
        f"{name}: the silhouette picks k = {max(silhouettes, key=silhouettes.get)}, "
        f"and the selector k = {selector.n_clusters_} ({selector.verdict_})"
    )
plt.show()

# %%
# Stability alone would not settle it. k-means cuts a square into much the same four quarters in
# every sample, so the noise is stable at k = 4. But no valley in the density runs along those cuts,
# and the default rule asks for one.
#
# For the same reason the three species count as two clusters: two of them overlap, with no clear
# valley between them.
