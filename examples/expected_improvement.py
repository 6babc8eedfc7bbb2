"""Minimises an expensive function in few calls, each made where the expected improvement is greatest."""

import numpy as np
from scipy.stats import norm, qmc

import rbfnet

LOW, HIGH = np.array([-5.0, 0.0]), np.array([10.0, 15.0])


def expensive(x):
    """Stands for a simulation. It is Branin's function, whose least value is 0.3979, at three places."""
    valley = x[1] - 5.1 * (x[0] / (2 * np.pi)) ** 2 + 5 * x[0] / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x[0]) + 10


def expected_improvement(net, candidates, best):
    """The mean of max(best − y, 0) for a normal y. It is large where y is low, or uncertain."""
    mean, spread = net.predict(candidates, return_std=True)
    z = (best - mean) / np.maximum(spread, 1e-12)
    return (best - mean) * norm.cdf(z) + spread * norm.pdf(z)


rng = np.random.default_rng(0)
X = qmc.scale(qmc.LatinHypercube(2, seed=rng).random(8), LOW, HIGH)
y = np.array([expensive(x) for x in X])

for _ in range(25):
    net = rbfnet.RBFNetwork().fit(X, y)
    anywhere = rng.uniform(LOW, HIGH, (2000, 2))
    near_the_best = rng.normal(X[y.argmin()], 0.02 * (HIGH - LOW), (500, 2)).clip(LOW, HIGH)
    candidates = np.vstack([anywhere, near_the_best])
    x = candidates[expected_improvement(net, candidates, y.min()).argmax()]
    X, y = np.vstack([X, x]), np.append(y, expensive(x))

print(f"the least of {len(y)} calls is {y.min():.4f}, at {X[y.argmin()].round(3)}")
