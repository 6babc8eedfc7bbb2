"""The fastest ways that we know to do rbfnet's work without it. A job is a function of no arguments."""

import os
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
from threadpoolctl import ThreadpoolController

jax.config.update("jax_enable_x64", True)

N_THREADS = len(os.sched_getaffinity(0))
POOL = ThreadPoolExecutor(N_THREADS)
LIBRARIES = ThreadpoolController()


def jax_in_blocks(function, X, rows=1024):
    """Compiles `function` over blocks that fit the cache. `rows` must divide the number of rows."""
    compiled = jax.jit(lambda X: jax.lax.map(function, X.reshape(-1, rows, X.shape[1])))

    def job():
        blocks = np.asarray(compiled(X))
        return blocks.reshape(len(X), *blocks.shape[2:])

    return job


def threads_in_blocks(write, X, row_shape=(), dtype=None, rows=256):
    """Calls `write(block, out)` on blocks that fit the cache, with a thread a core and a serial BLAS."""

    def job():
        out = np.empty((len(X), *row_shape), dtype or X.dtype)

        def work(starts):
            for start in starts:
                write(X[start : start + rows], out[start : start + rows])

        with LIBRARIES.limit(limits=1, user_api="blas"):
            list(POOL.map(work, np.array_split(np.arange(0, len(X), rows), N_THREADS)))
        return out

    return job


def squares_by_product(centers, factor=1.0, whiten=None):
    """A function of rows giving `factor` times their squared distances to the centres, in one product."""
    centers = centers if whiten is None else centers @ whiten
    right = factor * np.vstack([-2 * centers.T, (centers**2).sum(axis=1), np.ones_like(centers[:, 0])])

    def squares(x, out=None):
        x = x if whiten is None else x @ whiten
        left = np.column_stack([x, np.ones_like(x[:, 0]), np.einsum("ij,ij->i", x, x)])
        return np.matmul(left, right, out=out)

    return squares


def traced_squares(x, centers, factor=1.0):
    """The same for JAX, which fuses the additions into whatever follows."""
    row_terms, center_terms = factor * (x * x).sum(axis=1, keepdims=True), factor * (centers**2).sum(axis=1)
    return x @ (-2 * factor * centers.T) + center_terms + row_terms
