"""
Should counts be clustered with KL or with the Euclidean distance?
==================================================================

A count's variance equals its mean, so a step from 2 to 12 says much and a step from 100 to 110 says
little. The Euclidean distance treats the two alike. The generalised Kullback-Leibler divergence
weighs each as the Poisson likelihood does.

Here three kinds of customer view about as many pages, and differ in how often they buy.
"""

import matplotlib.pyplot as plt
import numpy as np

from sklearn_stability import BregmanKMeans, switched_mass

rng = np.random.default_rng(0)
rates = np.array([[200, 1], [200, 10], [200, 30]])
kind = rng.choice(3, size=900, p=[0.45, 0.35, 0.2])
counts = rng.poisson(rates[kind])

panels = {"True kinds": kind}
for name, divergence in [("Euclidean", "squared_euclidean"), ("KL", "kl")]:
    labels = BregmanKMeans(3, divergence=divergence, random_state=0).fit_predict(counts)
    panels[f"{name}: {switched_mass(labels, kind):.0%} misplaced"] = labels

figure, axes = plt.subplots(1, 3, figsize=(10, 3.6), sharex=True, sharey=True, layout="constrained")
for ax, (title, labels) in zip(axes, panels.items(), strict=True):
    for cluster, marker in enumerate("o^s"):
        ax.scatter(*counts[labels == cluster].T, s=12, marker=marker, alpha=0.6, linewidths=0)
    ax.set(title=title, xlabel="Pages viewed")
axes[0].set_ylabel("Purchases")
plt.show()

# %%
# The Euclidean fit spends a cluster on the noise of the large count. KL finds the three kinds.
# It also takes sparse counts, such as those of ``CountVectorizer``, without making them dense.
