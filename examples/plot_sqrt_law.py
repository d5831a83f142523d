r"""
Does stability still tell models apart on large samples?
========================================================

With enough rows any clustering is stable, right or wrong: the share of rows that change cluster
from fit to fit falls to 0. Shamir and Tishby showed that it falls like :math:`1/\sqrt{m}`, and that
the constant in front keeps the models apart. ``asymptotic_instability`` estimates that constant
from a single fit.

The data has two clusters, one of them long. Three centroids must cut the long one in half.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_stability import BregmanKMeans, asymptotic_instability, instability_curve

rng = np.random.default_rng(0)
X = np.vstack([rng.normal(0, [1.6, 0.7], (50_000, 2)), rng.normal([0, 3.4], 0.7, (50_000, 2))])
sizes = [500, 1000, 2000, 4000, 8000]

figure, (raw, scaled) = plt.subplots(1, 2, figsize=(9, 3.8), sharex=True, layout="constrained")
for k, marker in [(3, "s"), (2, "o")]:
    model = BregmanKMeans(k, random_state=0)
    curve = instability_curve(model, X, sample_sizes=sizes, n_resamples=60, random_state=0)
    limit = asymptotic_instability(model.fit(X), X)
    (line,) = raw.plot(sizes, curve.instability, marker=marker, label=f"k = {k}, resampled")
    scaled.plot(sizes, curve.scaled_instability, marker=marker)
    style = {"color": line.get_color(), "linestyle": "--"}
    raw.plot(sizes, limit / np.sqrt(sizes), label=f"k = {k}, from one fit", **style)
    scaled.axhline(limit, **style)

raw.set(title="Instability vanishes at any k", ylabel="Switched mass", yscale="log")
scaled.set(title="Scaled, it stays level", ylabel=r"$\sqrt{m}\ \times$ switched mass", ylim=0)
for ax in (raw, scaled):
    ax.set(xscale="log", xlabel="Rows in each fit, m")
    ax.set_xticks(sizes, labels=sizes)
    ax.set_xticks([], minor=True)
figure.legend(loc="outside lower center", ncols=4, frameon=False)
plt.show()

# %%
# The gap between the two models does not close as m grows. The boundary at k = 2 lies in a valley,
# and the extra one at k = 3 runs through the densest part of a cluster.
