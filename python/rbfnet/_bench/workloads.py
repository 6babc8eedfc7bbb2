"""What is timed, how its operations are counted, and NumPy's answer to it.

A job's rows are copies of one random block. The copies grow with the threads, so that any number of cores has
enough to do, while NumPy has to solve only the block.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import rbfnet

from .. import _core
from .._data.inputs import Floats

MOST_BYTES = 2**27  # of a job's rows and results
TOLERANCES = {"float32": 1e-4, "float64": 1e-9}  # relative to the largest value


class WrongAnswer(Exception):
    pass


@dataclass(frozen=True)
class Job:
    run: Callable[[], Any]
    check: Callable[[Any], None]  # takes what `run` returned, and raises WrongAnswer
    shape: str
    rows: int
    count: float  # of units, in one run
    unit: str
    flops: float | None  # in one run; None where that is unknown


def require_close(result: ArrayLike, expected: ArrayLike, tolerance: float) -> None:
    """`result` is one or more copies of `expected`."""
    scale = np.abs(expected).max()
    for copy in np.reshape(result, (-1, *np.shape(expected))):
        if not (error := np.abs(copy - expected).max() / scale) <= tolerance:
            raise WrongAnswer(f"it differs from NumPy's by {error:.2g}, where {tolerance:.2g} is allowed")


@cache
def normal(*shape: int) -> Floats:
    """Numbers that float32 holds exactly, so that one reference serves both precisions."""
    return np.random.default_rng(shape).standard_normal(shape, np.float32).astype(np.float64)


def repeated(block: Floats, copies: int, precision: str, n_results: int = 1) -> Floats:
    size = len(block) * (block.shape[1] + n_results) * np.dtype(precision).itemsize
    return np.tile(block.astype(precision), (min(copies, MOST_BYTES // size), 1))


def squared_distances(X: Floats, centers: Floats) -> Floats:
    squares: Floats = (X**2).sum(1)[:, None] - 2 * X @ centers.T + (centers**2).sum(1)
    return squares


@cache
def gaussians(n: int, d: int, m: int) -> Floats:
    """Units of width √d, which matter to every row: narrower ones could be skipped and yet be counted."""
    return np.exp(squared_distances(normal(n, d), normal(m, d)) / (-2 * d))


def peak(precision: str, threads: int) -> Job:
    advance, n_tasks = partial(_core.multiply_adds, precision == "float32"), 64 * threads
    count = n_tasks * advance(1, 1)
    check = partial(require_close, expected=count, tolerance=0)
    return Job(
        partial(advance, n_tasks, threads), check, "registers only", 0, count, "multiply-adds", 2 * count
    )


def network(n: int, d: int, m: int) -> tuple[rbfnet.Model, Floats]:
    """A model, and its outputs on a block of n rows."""
    weights = np.abs(normal(m))
    return rbfnet.Model(normal(m, d), weights, sigma=d**0.5), gaussians(n, d, m) @ weights


def predict(precision: str, threads: int, d: int, m: int, copies: int, block: int = 384) -> Job:
    model, expected = network(block, d, m)
    X = repeated(normal(block, d), copies * threads, precision)
    run = partial(model.predict, X, np.empty(len(X), precision), threads)
    check = partial(require_close, expected=expected, tolerance=TOLERANCES[precision])
    pairs = len(X) * m
    return Job(run, check, f"{d} features, {m} centres", len(X), pairs, "pairs", pairs * (2 * d + 2))


def latency(precision: str, threads: int, d: int = 8, m: int = 128, n: int = 1000) -> Job:
    model, expected = network(n, d, m)
    rows = list(normal(n, d).astype(precision)[:, None])
    check = partial(require_close, expected=expected, tolerance=TOLERANCES[precision])
    shape = f"{d} features, {m} centres, one row a call from Python"
    return Job(lambda: list(map(model.predict, rows)), check, shape, 1, n, "calls", None)


def layer(
    precision: str, threads: int, is_activated: bool, d: int = 32, m: int = 512, block: int = 384
) -> Job:
    X, centers = repeated(normal(block, d), 16 * threads, precision, m), normal(m, d)
    out = np.empty((len(X), m), precision)
    if is_activated:
        run = partial(rbfnet.activations, X, centers, sigma=d**0.5, out=out, n_threads=threads)
        expected = gaussians(block, d, m)
    else:
        run = partial(rbfnet.distances, X, centers, out=out, n_threads=threads)
        expected = np.sqrt(squared_distances(normal(block, d), centers))
    check = partial(require_close, expected=expected, tolerance=TOLERANCES[precision])
    return Job(run, check, f"{d} features, {m} centres", len(X), out.size, "pairs", out.size * 2 * d)


@cache
def lloyd_inertia(n: int, d: int, k: int, n_iter: int) -> float:
    X = normal(n, d)
    centers = X[:k]
    for _ in range(n_iter):
        labels = squared_distances(X, centers).argmin(1)
        centers = np.array([X[labels == label].mean(0) for label in range(k)])
    return float(squared_distances(X, centers).min(1).sum())


def kmeans(
    precision: str, threads: int, d: int = 16, k: int = 128, n_iter: int = 10, block: int = 8192
) -> Job:
    """Bounds let it skip an unknown share of the distances, so it has no count of operations."""
    rows = normal(block, d)
    X = repeated(rows, 2 * threads, precision, d)

    def check(result: rbfnet.Clustering) -> None:
        squares = squared_distances(rows, result.centers.astype(np.float64))
        own = squares[np.arange(block), result.labels.reshape(-1, block)]
        require_close(own, squares.min(1), TOLERANCES[precision])
        require_close(result.n_iter, n_iter, 0)
        # Rounding can hand a row to another centre, after which the two runs drift apart a little.
        require_close(result.inertia * block / len(X), lloyd_inertia(block, d, k, n_iter), 1e-3)

    run = partial(rbfnet.kmeans, X, k, rows[:k], n_iter, tol=0, n_threads=threads)
    shape = f"{d} features, {k} clusters, {n_iter} iterations on unclustered rows"
    return Job(run, check, shape, len(X), len(X) * n_iter, "row-steps", None)


def solve_flops(n: int, p: int) -> float:
    """One triangle of AᵀA, then Aᵀb, then Cholesky."""
    return n * p * (p + 1) + 2 * n * p + p**3 / 3


def weights(precision: str, threads: int, d: int = 16, m: int = 384, block: int = 1536) -> Job:
    rows, A, b = normal(block, d), gaussians(block, d, m), normal(block)
    X = repeated(rows, 8 * threads, precision)
    copies = len(X) // block
    net = rbfnet.RBFNetwork(centers=normal(m, d), sigma=d**0.5, ridge=copies, degree=-1, n_threads=threads)
    expected = np.linalg.solve(A.T @ A + np.eye(m), A.T @ b)
    run = partial(net.fit, X, np.tile(b, copies))
    flops = len(X) * m * 2 * d + solve_flops(len(X), m)

    def check(fitted: rbfnet.RBFNetwork) -> None:
        require_close(fitted.weights_, expected, 1e-7)  # the equations' condition number is about 10⁵

    return Job(run, check, f"{d} features, {m} given centres", len(X), len(X), "rows", flops)


def lstsq(precision: str, threads: int, p: int = 256, block: int = 1024) -> Job:
    rows, b = normal(block, p), normal(block)
    A = repeated(rows, 8 * threads, precision)
    run = partial(rbfnet.lstsq, A, np.tile(b, len(A) // block), n_threads=threads)
    expected = np.linalg.solve(rows.T @ rows, rows.T @ b)
    check = partial(require_close, expected=expected, tolerance=TOLERANCES[precision])
    return Job(run, check, f"{p} columns", len(A), len(A), "rows", solve_flops(len(A), p))


@cache
def survey(n: int) -> tuple[rbfnet.RBFInterpolator, Floats, Floats]:
    points = np.random.default_rng(n).random((n, 2))
    heights = np.sin(9 * points).sum(1)
    return rbfnet.RBFInterpolator(points, heights, solver="iterative"), points, heights


def multipole(precision: str, threads: int, block: int = 16384) -> Job:
    """Copies would crowd the tree, so the points are all distinct. Their heights are the reference."""
    surface, points, heights = survey(block * min(threads, 32))
    surface.n_threads = threads
    check = partial(require_close, expected=heights, tolerance=2e-6)  # the solver's, for a range of ±2
    shape = "a thin-plate spline in 2 dimensions, at all its points"
    return Job(partial(surface, points), check, shape, len(points), len(points), "points", None)


@dataclass(frozen=True)
class Workload:
    prepare: Callable[[str, int], Job]  # from the precision and the threads
    precisions: tuple[str, ...] = ("float32", "float64")
    is_threaded: bool = True


WORKLOADS = {
    "peak": Workload(peak),
    "predict-8": Workload(partial(predict, d=8, m=512, copies=64)),
    "predict-256": Workload(partial(predict, d=256, m=1024, copies=2)),
    "distances": Workload(partial(layer, is_activated=False)),
    "activations": Workload(partial(layer, is_activated=True)),
    "kmeans": Workload(kmeans),
    "weights": Workload(weights, ("float64",)),  # both solve in float64, whatever the input
    "lstsq": Workload(lstsq, ("float64",)),
    "multipole": Workload(multipole, ("float64",)),
    "latency": Workload(latency, is_threaded=False),
}
