"""
Which ``min_cluster_size`` should HDBSCAN get?
==============================================

HDBSCAN finds its own number of clusters, but that number depends on ``min_cluster_size``. Too small
a value shatters the data, and too large a one joins clusters or calls everything noise.
:class:`~sklearn_stability.StabilitySearch` tunes it as ``GridSearchCV`` would, without true labels.

The data is generated: two moons, a small round cluster, and scattered noise.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.datasets import make_moons

from sklearn_stability import StabilityCurveDisplay, StabilitySearch

rng = np.random.default_rng(0)
moons, _ = make_moons(500, noise=0.06, random_state=0)
blob, noise = rng.normal([2.6, 1.2], 0.15, (120, 2)), rng.uniform([-1.5, -1], [3.3, 1.8], (60, 2))
X = np.vstack([moons, blob, noise])

sizes = [3, 5, 10, 20, 40, 80, 160]
search = StabilitySearch(HDBSCAN(copy=True), {"min_cluster_size": sizes}, random_state=0).fit(X)
print(search.summary())

# %%
# A candidate scores well if it agrees with the good ones, whose clusters come back, have valleys
# between them and leave little noise. A wide range of sizes does about equally well. ``labels_at``
# gives any candidate's labels without fitting again, so the maps show what goes wrong elsewhere.

figure, axes = plt.subplot_mosaic(
    "ca;cb;cd", figsize=(10, 6), width_ratios=[3, 2], layout="constrained"
)
StabilityCurveDisplay.from_estimator(search, ax=axes["c"])
for panel, index in zip("abd", [0, search.best_index_, sizes.index(80)], strict=True):
    ax, labels = axes[panel], search.labels_at(index)
    ax.scatter(*X[labels >= 0].T, c=labels[labels >= 0] % 10, s=6, cmap="tab10", vmin=0, vmax=10)
    ax.scatter(*X[labels < 0].T, c="black", s=8, marker="x", lw=0.5)
    title = f"Size {sizes[index]}: {labels.max() + 1} clusters, {np.mean(labels < 0):.0%} noise"
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
