"""
Can it find rings and spirals, and label new rows?
==================================================

:class:`~sklearn_stability.NormalizedSpectralClustering` follows chains of near neighbours, so a
cluster may have any shape. The same default settings serve all four data sets here. Once fitted,
it labels any point: the background of each panel is ``predict`` on a grid.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons

from sklearn_stability import NormalizedSpectralClustering

rng = np.random.default_rng(0)
turn = np.tile(np.linspace(1.5, 8, 200), 3)
angle = turn + np.repeat([0, 1, 2], 200) * 2 * np.pi / 3
spirals = turn[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
rings, _ = make_circles(800, factor=0.5, noise=0.04, random_state=0)
densities, _ = make_blobs(
    600, centers=[[0, 0], [0, 1.3], [4.5, 0.5]], cluster_std=[0.18, 0.18, 1.1], random_state=0
)
datasets = {
    "moons": (make_moons(600, noise=0.08, random_state=0)[0], 2),
    "spirals": (spirals + rng.normal(scale=0.1, size=spirals.shape), 3),
    "rings in noise": (np.vstack([rings, rng.uniform(-1.4, 1.4, (60, 2))]), 2),
    "unequal densities": (densities, 3),
}

# %%
# k-means, in the lower row, can only draw straight boundaries.

colours = {"cmap": ListedColormap(["#0b3c6f", "#f0a030", "#3fa58a"]), "vmin": 0, "vmax": 2}
figure, axes = plt.subplots(2, 4, figsize=(11, 5.6), layout="constrained")
for column, (name, (X, k)) in zip(axes.T, datasets.items(), strict=True):
    margin = 0.05 * np.ptp(X, axis=0)
    xs, ys = np.linspace(X.min(axis=0) - margin, X.max(axis=0) + margin, 200).T
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    models = NormalizedSpectralClustering(k, random_state=0), KMeans(k, random_state=0)
    for ax, model in zip(column, models, strict=True):
        regions = model.fit(X).predict(grid).reshape(len(ys), len(xs))
        ax.pcolormesh(xs, ys, regions, alpha=0.2, **colours)
        ax.scatter(*X.T, c=model.labels_, s=7, **colours)
        ax.set(xticks=[], yticks=[])
    column[0].set_title(name)
axes[0, 0].set_ylabel("spectral")
axes[1, 0].set_ylabel("k-means")
plt.show()
