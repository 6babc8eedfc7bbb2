"""What the tests of RBFNetwork share."""

import inspect

import numpy as np
from numpy.testing import assert_allclose

from rbfnet import Model, RBFNetwork

COVARIANCES = ["auto", "spherical", "diagonal", "full", "local_diagonal", "local_full"]
CENTER_RULES = ["kmeans", "online_kmeans", "random", "greedy"]
SQUARE = np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]])


def wave(X):
    return np.sin(X[:, 0]) + 0.5 * X[:, 1] ** 2


def sample(rng, n=200, d=3, noise=0.05):
    X = rng.uniform(-2, 2, (n, d))
    return X, wave(X) + noise * rng.normal(size=n)


def fit(X, y, sample_weight=None, **options):
    return RBFNetwork(**{"n_threads": 1} | options).fit(X, y, sample_weight)


def rmse(net, X, y):
    return np.sqrt(np.mean((net.predict(X) - y) ** 2))


def layer_of(net):
    return dict(centers=net.centers_, sigma=net.sigma_, inv_cov=net.inv_cov_, basis=net.basis, norm=net.norm)


def assert_rebuilds(net, X):
    """From the attributes, unless they say that only the model's own parts will do."""
    model = net.model_
    if not hasattr(net, "sigma_"):
        assert not model.encoder.is_identity or model.basis != net.basis or model.link != "identity"
        names = inspect.signature(Model).parameters
        twin = Model(**{name: getattr(model, name) for name in names})
        assert_allclose(twin.predict(X), model.predict(X), atol=1e-6 * (1 + np.ptp(model.predict(X))))
        return
    readout = dict(weights=net.weights_, bias=net.bias_, linear=net.linear_, counts=net.counts_)
    arguments = layer_of(net) | readout | {"normalize": net.normalize}
    outputs = net.model_.predict(X)
    assert_allclose(Model(**arguments).predict(X), outputs, atol=1e-6 * (1 + np.ptp(outputs)))
