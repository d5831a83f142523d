"""
Why normalize the Laplacian?
============================

von Luxburg, Bousquet and Belkin proved that the eigenvectors of the normalized Laplacian converge
as the sample grows. Those of the unnormalized one converge only if their eigenvalue, over n, stays
outside the range of the degrees. Otherwise they shrink to a spike on one row, and more data makes
the clustering worse.

Both data sets below are two bumps on a line, with the same wide kernel. In the first, the bumps
have long tails, whose rows have low degrees.
"""

import warnings

import matplotlib.pyplot as plt
import numpy as np

from sklearn_stability import NormalizedSpectralClustering, spectral_convergence

rng = np.random.default_rng(0)
n_rows, sizes = 3200, [50, 100, 200, 400, 800]
signs = rng.choice([-1, 1], (n_rows, 1))
datasets = {
    "long tails": 4 * rng.beta(4, 12, (n_rows, 1)) * signs,
    "short tails": 2 * rng.beta(6, 6, (n_rows, 1)) * signs,
}
styles = {"random_walk": "o-", "unnormalized": "s--"}

# %%
# With long tails, the normalized eigenvalue settles near 0.786 and its eigenvector stays spread
# out. The unnormalized one drifts down with the smallest degree, its eigenvector becomes a spike,
# and ``fit`` warns. With short tails both converge, and nothing warns.

figure, axes = plt.subplots(2, 4, figsize=(12, 5.8), layout="constrained")
for (vector_ax, *curve_axes), (name, X) in zip(axes, datasets.items(), strict=True):
    for laplacian, style in styles.items():
        model = NormalizedSpectralClustering(
            2, affinity="rbf", gamma=0.1, laplacian=laplacian, random_state=0
        )
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = spectral_convergence(model, X, sample_sizes=sizes, random_state=0)
            sample = np.sort(X[:1600], axis=0)
            vector = model.fit(sample).embedding_[:, 1]
        print(f"{name}, {laplacian}: {caught[0].message if caught else 'no warning'}")

        vector *= np.sign(vector @ sample[:, 0]) / np.abs(vector).max()
        vector_ax.plot(sample, vector, style[1:], label=laplacian)
        curves = {
            "second eigenvalue": result.eigenvalues[:, 1],
            "distance to the reference": result.eigenvector_distance,
            "share on one row": result.peak,
        }
        for ax, (title, curve) in zip(curve_axes, curves.items(), strict=True):
            ax.semilogx(sizes, curve, style)
            ax.set(title=title, xlabel="rows", ylim=(-0.03, 1.03))
            ax.set_xticks(sizes, sizes)
            ax.minorticks_off()
    vector_ax.set(title="eigenvector of 1,600 rows", xlabel="x", ylabel=name)
    vector_ax.legend()
plt.show()
