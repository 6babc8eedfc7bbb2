"""The FTF network against the same formulas in vectorised NumPy."""

from functools import cache

import numpy as np
import pytest

from rbfnet import FTFNetwork

DEGREE = 3


@cache
def make_table(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    along = X @ np.random.default_rng(2).normal(size=d) / d**0.5
    return X, along + np.sin(along) + 0.1 * rng.normal(size=n)


class NumpyFTF:
    """Columns are contiguous, polynomials come from normal equations, and predictions go in blocks."""

    def __init__(self, variant):
        self.variant = variant

    def fit(self, X, y):
        n, d = X.shape
        Z = np.empty((d + 1, n))
        Z[:d], Z[d] = X.T, y
        self.center = Z.mean(axis=1, keepdims=True)
        Z -= self.center
        self.scale = np.abs(Z).max(axis=1, keepdims=True)
        Z /= self.scale
        terms, errors, update = [], [Z[d] @ Z[d]], np.empty_like(Z)
        for _ in range(d + 1):
            inputs = np.einsum("ij,ij->j", Z[:d], Z[:d])
            base = Z[:, np.argmax((inputs + Z[d] ** 2) * (inputs > 1e-20))].copy()
            probe = base[:d] / (base[:d] @ base[:d])
            partial, full = np.array([[*probe, 0], base / (base @ base)]) @ Z
            curve, kappa = self.fit_curve(partial, full)
            direction = Z @ kappa / (kappa @ kappa) if self.variant == "refit" else base
            Z -= np.multiply(direction[:, None], kappa, out=update)
            terms.append((probe, direction, partial.min(), partial.max(), curve))
            errors.append(Z[d] @ Z[d])
        self.terms, self.error_estimate_ = (
            terms[: np.argmin(errors)],
            (min(errors) / n) ** 0.5 * self.scale[d, 0],
        )
        self.probes, self.directions = (np.array([term[i] for term in self.terms]) for i in (0, 1))
        self.couplings = self.probes @ self.directions[:, :d].T
        return self

    def fit_curve(self, partial, full):
        if self.variant == "table":
            order = np.argsort(partial)
            return (partial[order], full[order] - partial[order]), full
        powers = np.empty((DEGREE - 1, len(partial)))
        powers[0] = partial * (partial - 1)
        for j in range(1, DEGREE - 1):
            np.multiply(powers[j - 1], partial, out=powers[j])
        coefficients = np.linalg.solve(powers @ powers.T, powers @ (full - partial))
        return coefficients, partial + coefficients @ powers

    def predict(self, X):
        return np.concatenate([self.predict_block(X[i : i + 8192]) for i in range(0, len(X), 8192)])

    def predict_block(self, X):
        K = self.probes @ ((X.T - self.center[:-1]) / self.scale[:-1])
        for t, (_, _, low, high, curve) in enumerate(self.terms):
            K[t] -= self.couplings[t, :t] @ K[:t]
            if self.variant == "table":
                K[t] += np.interp(K[t], *curve)
            else:
                s = K[t].clip(low, high)
                K[t] += s * (s - 1) * (curve[0] + curve[1] * s)
        return self.center[-1] + self.scale[-1] * (self.directions[:, -1] @ K)


LIBRARIES = {"rbfnet": lambda variant: FTFNetwork(DEGREE, variant), "numpy": NumpyFTF}
SIZES = [(200, 4), (5000, 10), (300_000, 6), (20_000, 60)]
VARIANTS = ["refit", "classic", "table"]


def check(net, variant, X, y):
    """Tables magnify rounding without bound, so they are compared by their residual alone."""
    expected = FTFNetwork(DEGREE, variant).fit(X, y)
    assert net.error_estimate_ == pytest.approx(expected.error_estimate_, abs=1e-4)
    if variant != "table":
        np.testing.assert_allclose(net.predict(X[:1000]), expected.predict(X[:1000]), atol=1e-7)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("n", "d"), SIZES)
def test_fit(benchmark, library, variant, n, d):
    benchmark.group = f"FTF fit, {variant}: n={n} d={d}"
    X, y = make_table(n, d)
    check(benchmark(LIBRARIES[library](variant).fit, X, y), variant, X, y)


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("variant", ["refit", "table"])
@pytest.mark.parametrize(("n", "d"), [(1, 8), *SIZES])
def test_predict(benchmark, library, variant, n, d):
    benchmark.group = f"FTF predict, {variant}: n={n} d={d}"
    X, y = make_table(max(n, 200), d)
    net = LIBRARIES[library](variant).fit(X, y)
    check(net, variant, X, y)
    benchmark(net.predict, make_table(n, d, seed=1)[0])
