"""A network as the surrogate of a costly function, minimised with its exact gradient."""

import numpy as np
from scipy.optimize import minimize

import rbfnet

X = np.random.default_rng(0).uniform(-2, 2, (500, 2))
net = rbfnet.RBFNetwork(30).fit(X, np.cosh(X[:, 0] - 0.5) + (X[:, 1] + 1) ** 2)


def objective(x):
    values, gradients = net.value_and_gradient(x[None])
    return values[0], gradients[0]


result = minimize(objective, np.zeros(2), jac=True, bounds=[(-2, 2)] * 2)
print("the minimum, which is truly at (0.5, -1):", result.x)
