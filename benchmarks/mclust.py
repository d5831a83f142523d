"""The default search beside R's `Mclust` and `GaussianMixture` by BIC, in accuracy and time.

    python benchmarks/mclust.py [FOLDER]

The folder is as for accuracy.py. R is optional: conda-forge has it as `r-mclust`, and `Rscript`
must be on the path. R times itself, so starting it and passing the tables cost it nothing.
"""

import io
import shutil
import subprocess
import sys
import warnings
from functools import partial

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sklearn_stability import StabilitySearch

from data_kinds import Labelled
from labelled_sets import bundled, read_folder
from timing import Timing, race, report

# With more columns, mixtures take long and the search leaves them out.
MOST_COLUMNS = 50
# Mclust does not end on every table. Those on which it takes longer are left out for both sides.
MOST_SECONDS = 60
SCRIPT = """
suppressMessages(library(mclust))
set.seed(0)
X <- read.table(file("stdin"))
seconds <- system.time(fit <- Mclust(X, verbose = FALSE))[["elapsed"]]
cat(seconds, if (is.null(fit)) rep(1, nrow(X)) else fit$classification)
"""


def by_search(tables: list[np.ndarray]) -> list[np.ndarray]:
    return [StabilitySearch(random_state=0).fit_predict(X) for X in tables]


def by_bic(tables: list[np.ndarray]) -> list[np.ndarray]:
    """Shared and own covariances, with k from 1 to 9."""

    def labels(X: np.ndarray) -> np.ndarray:
        fits = (
            GaussianMixture(k, covariance_type=kind, random_state=0).fit(X)
            for kind in ("tied", "full")
            for k in range(1, 10)
        )
        return min(fits, key=lambda fit: fit.bic(X)).predict(X)

    return list(map(labels, tables))


def by_mclust(X: np.ndarray) -> np.ndarray | None:
    """Its seconds, followed by its labels."""
    np.savetxt(text := io.BytesIO(), X)
    command = ["Rscript", "-e", SCRIPT.strip().replace("\n", "; ")]
    try:
        done = subprocess.run(
            command, input=text.getvalue(), check=True, capture_output=True, timeout=MOST_SECONDS
        )
    except subprocess.TimeoutExpired:
        return None
    return np.array(done.stdout.split(), dtype=float)


def report_on(sets: list[Labelled], ours: Timing, peer: Timing, name: str) -> None:
    def accuracy(timing: Timing) -> float:
        pairs = zip(sets, timing.result, strict=True)
        return np.mean([adjusted_rand_score(y[y >= 0], found[y >= 0]) for (_, y), found in pairs])

    note = f"ARI {accuracy(ours):.3f} against {accuracy(peer):.3f}"
    report(f"StabilitySearch(), {len(sets)} tables", ours, peer, name, note)


def main(folder: str | None = None) -> None:
    warnings.simplefilter("ignore")
    given = (read_folder(folder) if folder else bundled()).values()
    sets = [one for one in given if one[0].shape[1] <= MOST_COLUMNS]
    tables = [X for X, _ in sets]
    report_on(sets, *race(partial(by_search, tables), partial(by_bic, tables)), "mixtures by BIC")
    if shutil.which("Rscript"):
        ended = {at: found for at, found in enumerate(map(by_mclust, tables)) if found is not None}
        seconds, labels = zip(*((found[0], found[1:]) for found in ended.values()), strict=True)
        (ours,) = race(partial(by_search, [tables[at] for at in ended]), repeats=1)
        report_on([sets[at] for at in ended], ours, Timing([sum(seconds)], labels), "Mclust")


if __name__ == "__main__":
    main(*sys.argv[1:])
