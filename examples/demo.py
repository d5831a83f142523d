"""
A tour in the terminal
======================

What ``make demo`` runs: choose k for the wine data, find nothing in noise, and cluster
handwritten digits with a model that can label new ones.
"""

import numpy as np
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from sklearn_stability import NormalizedSpectralClustering, StabilityKSelector

wine, cultivars = load_wine(return_X_y=True)
selector = StabilityKSelector(random_state=0).fit(scale(wine))
print("== Wine: 178 rows, 13 standardised columns ==", selector.summary(), sep="\n")
print(f"\nverdict: {selector.verdict_}, k = {selector.n_clusters_}")
print(f"Agreement with the cultivars: ARI {adjusted_rand_score(cultivars, selector.labels_):.2f}")

noise = np.random.default_rng(0).uniform(size=(1000, 2))
selector = StabilityKSelector(random_state=0).fit(noise)
print("\n== Uniform noise: 1,000 rows, 2 columns ==", selector.summary().split("\n\n")[0], sep="\n")
print(f"\nverdict: {selector.verdict_}, k = {selector.n_clusters_}")

seen, new, seen_digits, new_digits = train_test_split(*load_digits(return_X_y=True), random_state=0)
spectral = NormalizedSpectralClustering(10, random_state=0).fit(seen)
print("\n== Digits: spectral clustering into 10, against the true digits ==")
print(f"{len(seen)} fitted rows:  ARI {adjusted_rand_score(seen_digits, spectral.labels_):.2f}")
print(f"{len(new)} held-out rows: ARI {adjusted_rand_score(new_digits, spectral.predict(new)):.2f}")
