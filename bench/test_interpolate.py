"""RBFInterpolator against SciPy's, at the sizes that SciPy can solve."""

import numpy as np
import pytest
import scipy.interpolate

import rbfnet

CLASSES = {"rbfnet": rbfnet.RBFInterpolator, "scipy": scipy.interpolate.RBFInterpolator}
CASES = [
    (200, 2, "thin_plate_spline"),
    (3500, 2, "thin_plate_spline"),
    (2500, 3, "cubic"),
    (2000, 6, "gaussian"),
]


def problem(n, d, kernel):
    rng = np.random.default_rng(0)
    X = rng.random((n, d))
    return {"y": X, "d": np.sin(5 * X).sum(axis=1), "kernel": kernel, "epsilon": 2.0}, rng.random((12_000, d))


@pytest.mark.parametrize("who", CLASSES)
@pytest.mark.parametrize(("n", "d", "kernel"), CASES)
def test_fit(benchmark, who, n, d, kernel):
    benchmark.group = f"interpolator fit, {kernel} n={n} d={d}"
    arguments, _ = problem(n, d, kernel)
    f = benchmark(CLASSES[who], **arguments)
    np.testing.assert_allclose(f(arguments["y"]), arguments["d"], atol=1e-7)


@pytest.mark.parametrize("who", CLASSES)
@pytest.mark.parametrize(("n", "d", "kernel"), CASES)
def test_call(benchmark, who, n, d, kernel):
    benchmark.group = f"interpolator call, {kernel} n={n} d={d}"
    arguments, queries = problem(n, d, kernel)
    values = benchmark(CLASSES[who](**arguments), queries)
    np.testing.assert_allclose(values[:100], CLASSES["scipy"](**arguments)(queries[:100]), atol=1e-7)


@pytest.mark.parametrize("stage", ["fit", "call"])
@pytest.mark.parametrize("who", CLASSES)
@pytest.mark.parametrize("n", [200, 1000])
def test_many_outputs(benchmark, who, n, stage):
    benchmark.group = f"interpolator {stage}, 4,000 outputs n={n}"
    rng = np.random.default_rng(0)
    X, queries = rng.random((n, 3)), rng.random((1000, 3))
    values = np.sin(X @ rng.normal(size=(3, 4000)))
    f = benchmark(CLASSES[who], X, values) if stage == "fit" else CLASSES[who](X, values)
    results = benchmark(f, queries) if stage == "call" else f(queries)
    np.testing.assert_allclose(results, CLASSES["scipy"](X, values)(queries), atol=1e-9)
