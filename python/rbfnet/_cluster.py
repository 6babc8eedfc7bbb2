"""k-means."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._inputs import Floats, as_integer, as_non_negative, as_sample_weights, as_seed, as_table, as_threads


@dataclass(frozen=True)
class Clustering:
    """The result of `kmeans`."""

    centers: Floats
    labels: NDArray[np.int32]
    counts: Floats
    inertia: float
    n_iter: int


def kmeans(
    X: ArrayLike,
    n_clusters: int,
    init: str | ArrayLike = "k-means++",
    max_iter: int = 300,
    tol: float = 1e-4,
    sample_weight: ArrayLike | None = None,
    random_state: int | None = 0,
    n_threads: int | None = None,
) -> Clustering:
    """Cluster the rows of `X` by Lloyd's algorithm."""
    rows = as_table(X, "X")
    return Clustering(
        *_core.kmeans(
            rows,
            as_integer(n_clusters, "n_clusters"),
            init if isinstance(init, str) else as_table(init, "init"),
            as_integer(max_iter, "max_iter", least=0),
            as_non_negative(tol, "tol"),
            as_sample_weights(sample_weight, len(rows)),
            as_seed(random_state),
            as_threads(n_threads),
        )
    )
