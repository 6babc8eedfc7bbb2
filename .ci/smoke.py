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
print(sys.argv[1], "works")
