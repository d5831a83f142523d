"""
How many groups of colours does a photograph have?
==================================================

Each of the 273,280 pixels is a row of three colour values. The selector chooses k on samples of a
few thousand rows and fits all of them only at that k, so a large table costs little more than a
small one.

The photographs are bundled with scikit-learn, under the licence CC BY 2.0: ``china.jpg`` is by
danielbuechele and ``flower.jpg`` by vultilion, both on Flickr.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

from sklearn_stability import StabilityKSelector

figure, axes = plt.subplots(2, 2, figsize=(8, 5.9), layout="constrained")
for (photo_ax, segment_ax), name in zip(axes, ["flower.jpg", "china.jpg"], strict=True):
    photo = load_sample_image(name) / 255
    pixels = photo.reshape(-1, 3)
    selector = StabilityKSelector(random_state=0).fit(pixels)
    print(
        f"{name}: k = {selector.n_clusters_} ({selector.structure_}); "
        f"{np.sum(selector.sample_stability_ < 1):,} pixels ever change cluster"
    )

    mean_colours = np.clip(selector.best_estimator_.cluster_centers_, 0, 1)
    photo_ax.imshow(photo)
    photo_ax.set_title(name)
    segment_ax.imshow(mean_colours[selector.labels_].reshape(photo.shape))
    segment_ax.set_title(f"{selector.n_clusters_} clusters, in their mean colours")
plt.setp(axes, xticks=[], yticks=[])
plt.show()

# %%
# The clusters are the main groups of colours: flower and leaves, sky and land. More centres would
# give a truer picture, but they would cut through smooth shading. To compress a picture, set k by
# the budget instead.
