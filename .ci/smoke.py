"""Run under an emulated CPU: checks that the named instruction set is chosen, and that it computes."""

import sys

import numpy as np

import rbfnet

assert rbfnet.info()["isa"] == sys.argv[1], rbfnet.info()

rng = np.random.default_rng(0)
X, centers, weights = rng.normal(size=(100, 3)), rng.normal(size=(30, 3)), rng.normal(size=30)
inv_cov = np.linalg.inv(np.cov(X.T))
delta = X[:, None] - centers
design = np.exp(-np.einsum("nmi,ij,nmj->nm", delta, inv_cov, delta) / 2)

model = rbfnet.Model(centers, weights, inv_cov=inv_cov)
for dtype in (np.float32, np.float64):
    np.testing.assert_allclose(model.predict(X.astype(dtype)), design @ weights, atol=1e-4)

y = X @ [1, -2, 0.5]
np.testing.assert_allclose(rbfnet.FTFNetwork(degree=1, variant="refit").fit(X, y).predict(X), y, atol=0.1)

patterns = rng.choice([-1, 1], (3, 100))
probes = np.where(np.arange(100) < 10, -patterns, patterns)
np.testing.assert_array_equal(rbfnet.Hopfield().fit(patterns).recall(probes), patterns)

som = rbfnet.KohonenMap((3, 4)).fit(X)
nearest = np.linalg.norm(X[:, None] - som.weights_.reshape(12, 3), axis=-1).argmin(axis=1)
np.testing.assert_array_equal(som.predict(X), nearest)

u = rng.uniform(-1, 1, 200)
response = np.convolve(u, 0.5 ** np.arange(40))[:200]  # y[t] = y[t - 1] / 2 + u[t]
simulated = (
    rbfnet.RMLP(hidden=(3,), n_restarts=1, max_iter=20).fit(u, response).simulate(u, y_init=response[:3])
)
np.testing.assert_allclose(simulated, response, atol=0.05)
print(sys.argv[1], "works")
