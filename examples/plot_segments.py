"""
What if the groups shade into each other?
=========================================

Benign and malignant breast tumours differ, but the table shows no gap between them. The package
then gives *segments*: a reproducible way to cut the table, with no claim that the parts are
distinct kinds. Half of the tumours make the segments here, and the other half check them.

The data is by W. Wolberg, W. Street and O. Mangasarian, and is bundled with scikit-learn.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer

from sklearn_stability import ClusterProfileDisplay, report_clusters

X, is_benign = load_breast_cancer(return_X_y=True, as_frame=True)
tumours = X.assign(malignant=is_benign == 0)
report = report_clusters(tumours[::2], outcomes="malignant", X_new=tumours[1::2], random_state=0)
print(report.summary())

# %%
# The diagnosis had no part in making the segments, so the test of that outcome is a fair one. The
# map shows a tight crowd of mostly benign tumours, which thins out into the malignant ones.

figure, (map_ax, profile_ax) = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
report.map.plot(map_ax)
ClusterProfileDisplay.from_description(report.description, ax=profile_ax)
plt.show()
