"""
What topics does a pile of text have?
=====================================

The texts are the docstrings of several hundred functions of SciPy, as installed. A pipeline turns
them into vectors and chooses the number of topics. Each topic is then named by the words that set
it apart. The result varies a little with the version of SciPy.
"""

import inspect

import matplotlib.pyplot as plt
from scipy import interpolate, linalg, ndimage, optimize, signal, stats
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from sklearn_stability import ConsensusDisplay, StabilityKSelector, describe_clusters

texts = {
    f"{module.__name__}.{name}": inspect.getdoc(member).split("Examples\n")[0]
    for module in (interpolate, linalg, ndimage, optimize, signal, stats)
    for name, member in inspect.getmembers(module, callable)
    if name in module.__all__ and inspect.getdoc(member)
}

# %%
# The SVD sums up thousands of words in a few columns. Rows of length 1 make k-means compare the
# texts by their wording, and not by their length.

tfidf = TfidfVectorizer(
    token_pattern="[a-z]{4,}", stop_words="english", min_df=5, max_df=0.3, sublinear_tf=True
)
corpus, selector = list(texts.values()), StabilityKSelector(random_state=0)
make_pipeline(tfidf, TruncatedSVD(10, random_state=0), Normalizer(), selector).fit(corpus)
print(f"{len(texts)} texts, {selector.n_clusters_} topics, {selector.structure_}")

# %%
# :func:`~sklearn_stability.describe_clusters` finds the words that set each topic apart, and a
# typical text. Some of the words come from passages that SciPy repeats in many texts.

weights, words = tfidf.transform(corpus), tfidf.get_feature_names_out()
description = describe_clusters(weights, selector.labels_, feature_names=words, n_features=3)
functions, topics, names = list(texts), description.clusters, description.clusters["name"]
for name, size, exemplar in zip(names, topics["size"], topics["exemplar"], strict=True):
    print(f"{name}: {size} texts, such as {functions[exemplar]}")

# %%
# A dark square is a topic that comes back in every sample. Shade outside the squares shows texts
# that could go to either of two topics. The bar shows that most topics lie within one module.

modules = {"module": [function.split(".")[1] for function in functions]}
ConsensusDisplay.from_estimator(selector, display_labels=names, annotations=modules)
plt.show()
