"""
Which preprocessing brings out the clusters?
============================================

The selector's ``score`` measures how much cluster membership replicates on held-out rows. So
``GridSearchCV`` can compare preprocessing with no true labels, each at its own chosen k.

The columns of the wine data (M. Forina and others, bundled with scikit-learn) have very different
units. The cultivars are used only afterwards, to check the search.
"""

import matplotlib.pyplot as plt
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, RepeatedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_stability import StabilityKSelector

X, cultivar = load_wine(return_X_y=True)
candidates = {
    "Raw columns": "passthrough",
    "Standardised": StandardScaler(),
    "Standardised, 1 component": make_pipeline(StandardScaler(), PCA(1)),
    "Standardised, 2 components": make_pipeline(StandardScaler(), PCA(2)),
    "Whitened": PCA(whiten=True),
}
pipeline = Pipeline([("prepare", "passthrough"), ("cluster", StabilityKSelector(random_state=0))])

# The score fits a clone on the held-out rows, so give it as many as the training fit has.
halves = RepeatedKFold(n_splits=2, n_repeats=5, random_state=0)
search = GridSearchCV(pipeline, {"prepare": list(candidates.values())}, cv=halves).fit(X)
print(f"Best: {list(candidates)[search.best_index_]}")
print(f"k = {search.best_estimator_[-1].n_clusters_}")

# %%
# The two candidates that replicate best are also those that recover the cultivars.

agreement = [
    adjusted_rand_score(cultivar, clone(pipeline).set_params(**params).fit_predict(X))
    for params in search.cv_results_["params"]
]
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2), sharey=True, layout="constrained")
left.barh(list(candidates), search.cv_results_["mean_test_score"], color="#0b3c6f")
left.set(title="What the search sees", xlabel="Replicated information (nats)")
right.barh(list(candidates), agreement, color="#f0a030")
right.set(title="What it does not see", xlabel="Adjusted Rand index with the cultivars")
for ax in (left, right):
    ax.bar_label(ax.containers[0], fmt="%.2f", padding=3)
    ax.margins(x=0.16)
left.invert_yaxis()
plt.show()
