"""The default search beside R's `Mclust` and `GaussianMixture` by BIC, in accuracy and time.

    python benchmarks/mclust.py [FOLDER]

The folder is as for accuracy.py. R is optional: conda-forge has it as `r-mclust`, and `Rscript`
must be on the path. R times itself, so starting it and passing the tables cost it nothing.
"""

import shutil
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from sklearn_stability import StabilitySearch

from labelled_sets import bundled, read_folder
from timing import Timing, race, report

# With more columns, mixtures take long and the search leaves them out.
MOST_COLUMNS = 50
SCRIPT = """
suppressMessages(library(mclust))
set.seed(0)
for (path in commandArgs(TRUE)) {
  X <- read.table(path)
  seconds <- system.time(fit <- Mclust(X, verbose = FALSE))[["elapsed"]]
  cat(seconds, if (is.null(fit)) rep(1, nrow(X)) else fit$classification, "\n")
}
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


def by_mclust(tables: list[np.ndarray]) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        script, *paths = (Path(folder, str(at)) for at in range(len(tables) + 1))
        script.write_text(SCRIPT)
        for path, X in zip(paths, tables, strict=True):
            np.savetxt(path, X)
        done = subprocess.run(["Rscript", script, *paths], check=True, capture_output=True)
    lines = [np.array(line.split(), dtype=float) for line in done.stdout.splitlines()]
    return Timing([sum(line[0] for line in lines)], [line[1:] for line in lines])


def main(folder: str | None = None) -> None:
    warnings.simplefilter("ignore")
    sets = (read_folder(folder) if folder else bundled()).values()
    tables, classes = zip(*(one for one in sets if one[0].shape[1] <= MOST_COLUMNS), strict=True)

    def accuracy(timing: Timing) -> float:
        pairs = zip(classes, timing.result, strict=True)
        return np.mean([adjusted_rand_score(y[y >= 0], found[y >= 0]) for y, found in pairs])

    ours, bic = race(partial(by_search, tables), partial(by_bic, tables))
    peers = {"GaussianMixture by BIC": (ours, bic)}
    if shutil.which("Rscript"):
        peers["Mclust"] = Timing(ours.seconds[-1:]), by_mclust(tables)
    for name, (own, peer) in peers.items():
        note = f"ARI {accuracy(ours):.3f} against {accuracy(peer):.3f}"
        report(f"StabilitySearch(), {len(tables)} tables", own, peer, name, note)


if __name__ == "__main__":
    main(*sys.argv[1:])
