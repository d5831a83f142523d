"""How often each rule picks the right k on drawn tables."""

import warnings
from collections import Counter
from collections.abc import Iterable

from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.mixture import GaussianMixture

from sklearn_stability import (
    KernelKMeans,
    NormalizedSpectralClustering,
    StabilityKSelector,
    StabilitySearch,
)

from data_kinds import CLUSTERED, ONE_MODE, draws
from peers import sweep_labels

N_DRAWS = 10
MIXTURES = {"mixture": CLUSTERED["mixture"]}
WRAPPED = [KMeans(), GaussianMixture(), AgglomerativeClustering(), KernelKMeans()]


def print_row(name: str, cells: Iterable[object]) -> None:
    print(f"{name:32}" + "".join(f"{cell:>20}" for cell in cells), flush=True)


def rules() -> None:
    for place, (name, kind) in enumerate({**CLUSTERED, **ONE_MODE}.items()):
        right = Counter[str]()
        for X, y in draws({name: kind}, N_DRAWS):
            found = {"selector": StabilityKSelector(random_state=0).fit_predict(X)}
            found |= sweep_labels(X, y.max() + 1)
            right.update({rule: int(labels.max() == y.max()) for rule, labels in found.items()})
        if not place:
            print_row(f"Right answers of {N_DRAWS}", right)
        print_row(name, right.values())


def other_clusterers() -> None:
    print_row("Right answers of 20", ["mixtures", "one mode"])
    choosers = {
        type(estimator).__name__: StabilityKSelector(estimator, random_state=0)
        for estimator in [*WRAPPED, NormalizedSpectralClustering()]
    }
    for name, chooser in (
        choosers | {"StabilitySearch()": StabilitySearch(random_state=0)}
    ).items():
        tables = draws(MIXTURES, 20), draws(ONE_MODE, 2)
        right = (sum(chooser.fit(X).n_clusters_ == y.max() + 1 for X, y in some) for some in tables)
        print_row(name, right)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in other_clusterers, rules:
        part()
