"""k-means."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._data.inputs import (
    Floats,
    as_flag,
    as_integer,
    as_non_negative,
    as_sample_weights,
    as_seed,
    as_table,
    as_threads,
)


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of `kmeans`. Labels, counts and inertia all refer to these centres.

    Attributes:
        centers: (k, d), float32 if `X` was.
        labels: (n,), each row's nearest centre, the first on ties.
        counts: (k,), each cluster's summed sample weight.
        inertia: The weighted sum of the rows' squared distances from their centres.
        n_iter: The number of iterations run.
    """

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
    *,
    online: bool = False,
    n_init: int = 1,
) -> Clustering:
    """Cluster the rows of `X` by Lloyd's algorithm.

    Args:
        X: (n, d) rows.
        n_clusters: The number of centres. If `X` has fewer distinct rows, each becomes a centre, with a
            warning. A centre that loses all its rows is seeded again.
        init: "k-means++", or the (n_clusters, d) starting centres.
        max_iter: The most iterations to run. With 0, rows are only assigned to the starting centres.
        tol: Stop once the centres' squared moves sum to at most `tol` times the features' mean variance.
            With 0, run until no label changes.
        sample_weight: (n,) weights. A row of weight 0 gets a label but has no influence.
        random_state: The seed. One seed gives the same bits on any number of threads.
        n_threads: By default, as many as this process may use.
        online: In place of the iterations, make one pass over the rows in random order, in which the
            nearest centre becomes the mean of the rows that it has won.
        n_init: The number of k-means++ starts. The result with the least inertia is kept.
    """
    rows = as_table(X, "X")
    n_clusters = as_integer(n_clusters, "n_clusters")
    centers, labels, counts, inertia, n_iter = _core.kmeans(
        rows,
        n_clusters,
        _as_start(init),
        as_integer(max_iter, "max_iter", least=0),
        as_non_negative(tol, "tol"),
        as_sample_weights(sample_weight, len(rows)),
        as_seed(random_state),
        as_flag(online, "online"),
        as_integer(n_init, "n_init"),
        as_threads(n_threads),
    )
    if len(centers) < n_clusters:
        warnings.warn(
            f"n_clusters is {n_clusters}, but X has only {len(centers)} distinct rows of positive weight; "
            "each is a centre",
            stacklevel=2,
        )
    return Clustering(centers.astype(rows.dtype, copy=False), labels, counts, inertia, n_iter)


def _as_start(init: str | ArrayLike) -> Floats | None:
    if isinstance(init, str):
        if init != "k-means++":
            raise ValueError(f"init must be 'k-means++' or an array of centres, but is {init!r}")
        return None
    centers = as_table(init, "init")
    if centers.size == 0:
        raise ValueError(f"init must not be empty, but has shape {centers.shape}")
    return centers
