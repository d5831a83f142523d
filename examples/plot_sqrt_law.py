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

from sklearn_stability import BregmanKMeans, InstabilityScalingDisplay

rng = np.random.default_rng(0)
X = np.vstack([rng.normal(0, [1.6, 0.7], (50_000, 2)), rng.normal([0, 3.4], 0.7, (50_000, 2))])

figure, axes = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for k in (2, 3):
    model = BregmanKMeans(k, random_state=0).fit(X)
    InstabilityScalingDisplay.from_estimator(
        model, X, n_resamples=60, random_state=0, name=f"k = {k}", ax=axes
    )
plt.show()

# %%
# The gap between the two models does not close as m grows. The boundary at k = 2 lies in a valley,
# and the extra one at k = 3 runs through the densest part of a cluster.
