"""Write small models of every form into a folder, for the fuzzer to start from."""

import itertools
import sys

import numpy as np

import rbfnet

rng = np.random.default_rng(0)
bases = itertools.cycle(["gaussian", "hypersphere", "quintic", "matern52", "cauchy"])
sigmas, matrices = [(), (3,), (1, 2), (3, 2)], [None, (2, 2), (3, 2, 2)]
for i, (sigma, matrix, norm) in enumerate(itertools.product(sigmas, matrices, ["euclidean", "manhattan"])):
    root = None if matrix is None else rng.normal(size=matrix)
    rbfnet.Model(
        rng.normal(size=(3, 2)),
        rng.normal(size=(3, 2)),
        linear=rng.normal(size=(2, 2)) if i % 2 else None,
        basis=next(bases),
        sigma=rng.uniform(1, 2, sigma),
        inv_cov=None if root is None else root @ root.swapaxes(-1, -2),
        norm=norm,
        normalize=i % 3 == 0,
        counts=[1, 2, 3] if i % 3 == 0 else None,
    ).save(f"{sys.argv[1]}/{i}.rbf")

table = np.c_[rng.lognormal(size=600), rng.integers(3, size=600), rng.normal(size=600)]
y = np.log(table[:, 0]) * np.cos(table[:, 1]) + 0.1 * rng.normal(size=600)
table[::9, 2] = np.nan
fits = {
    "process": rbfnet.RBFNetwork(categorical=[1]).fit(table[:25], y[:25]),
    "network": rbfnet.RBFNetwork(4, categorical=[1]).partial_fit(table, np.c_[y, y**2]),
    "classes": rbfnet.RBFClassifier(4, categorical=[1]).partial_fit(table, np.sign(y.round()), [-1, 0, 1]),
    "interpolator": rbfnet.RBFInterpolator(
        rng.random((12, 2)), y[:12], kernel="quintic", inv_cov=np.eye(2) + 1
    ),
}
for name, fit in fits.items():
    fit.save(f"{sys.argv[1]}/{name}.rbf")
