"""Random models of every form."""

import numpy as np

import rbfnet
from rbfnet._model.encoder import Encoder, Feature, Lookup, Warp
from tests import reference


def random_model(rng, m, d, k, sigma="number", inv_cov="none", normalize=False, **options):
    """`k` is None for a model without an axis of outputs."""
    outputs = () if k is None else (k,)
    return rbfnet.Model(
        rng.normal(size=(m, d)),
        rng.normal(size=(m, *outputs)) / m**0.5,
        rng.normal(size=outputs),
        0.3 * rng.normal(size=(d, *outputs)),
        sigma=reference.random_sigma(rng, sigma, m, d),
        inv_cov=reference.random_inv_cov(rng, inv_cov, m, d),
        normalize=normalize,
        counts=rng.uniform(1, 5, m) if normalize else None,
        **options,
    )


def mixed_model(rng, **options):
    """Of a plain column, a warped one that also has a curve, a category, and a column with only a curve."""
    features = [Feature(1, 2.0, Warp(-1.0, 0.5, 1.5)), Feature(0, -0.25)]
    lookups = [
        Lookup(2, 2, np.empty(0), rng.normal(size=(5, 2))),
        Lookup(3, 3, np.array([-1, 0.5, 1, 2]), rng.normal(size=(5, 2))),
        Lookup(1, 4, np.array([0.0, 3]), rng.normal(size=(3, 1))),
        Lookup(0, 2, np.array([0.25]), rng.normal(size=(2, 1))),
    ]
    return random_model(rng, 45, 5, 2, "each", encoder=Encoder(4, features, lookups), **options)


def mixed_rows(rng, n):
    """With missing cells, and levels that the model has not seen."""
    X = np.c_[rng.normal(size=(n, 2)) * [1, 4], rng.integers(-1, 5, n), 2 * rng.normal(size=n)]
    return np.where(rng.random(X.shape) < 0.15, np.nan, X)
