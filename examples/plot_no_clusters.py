"""
Are there clusters at all?
==========================

k-means cuts any data into k parts, and the silhouette score always has a best k. The selector also
says whether the parts have gaps between them, are only segments, or are not there at all.

Here is one table of each kind: wines of three cultivars (M. Forina and others), benign and
malignant breast tumours (W. Wolberg, W. Street and O. Mangasarian), and uniform noise. The first
two are bundled with scikit-learn, and are drawn on their first two principal components.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale

from sklearn_stability import StabilityCurveDisplay, StabilityKSelector

tables = {
    "Wines": scale(load_wine().data),
    "Tumours": scale(load_breast_cancer().data),
    "Noise": np.random.default_rng(0).uniform(size=(400, 2)),
}
styles = [("o", "#0b3c6f"), ("^", "#f0a030"), ("s", "#3fa58a")]

figure, axes = plt.subplots(3, 3, figsize=(13, 7), height_ratios=[4, 3, 5], layout="constrained")
for (map_ax, *curve_axes), (name, X) in zip(axes.T, tables.items(), strict=True):
    selector = StabilityKSelector(k_values=range(1, 9), random_state=0).fit(X)
    StabilityCurveDisplay.from_estimator(selector, ax=curve_axes)

    plane = X if X.shape[1] == 2 else PCA(2).fit_transform(X)
    for cluster, (marker, colour) in enumerate(styles):
        map_ax.scatter(*plane[selector.labels_ == cluster].T, s=12, marker=marker, c=colour, lw=0)
    best, k = max((silhouette_score(X, selector.labels_at(k)), k) for k in range(2, 9))
    map_ax.set(title=f"{name} (best silhouette: {best:.2f}, at k = {k})", xticks=[], yticks=[])
plt.show()

# %%
# The silhouette rates the noise highest of the three. Stability alone would not settle it either,
# since k-means can cut a square in much the same way in every sample.
#
# The wines have valleys in the density between their clusters. The tumours show none, but they are
# more than one plain cloud, so they get segments. The noise is a plain cloud, and gets one cluster.
