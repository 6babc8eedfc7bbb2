"""Global interpolation of many points against ferreus-rbf, both with their defaults.

`-k "not million"` leaves out the cases in which the rival takes minutes.
"""

import functools

import ferreus_rbf
import numpy as np
import pytest
from ferreus_rbf.interpolant_config import InterpolantSettings, RBFKernelType

import rbfnet

KERNELS = {
    "linear": RBFKernelType.Linear,
    "thin_plate_spline": RBFKernelType.ThinPlateSpline,
    "cubic": RBFKernelType.Cubic,
}


def box(rng, n, d):
    return rng.random((n, d))


def tracks(rng, n, d):
    t = np.linspace(0, 1, n // 200)[:, None]
    return np.concatenate(
        [a + t * (b - a) + 0.01 * np.sin(9 * t + 7 * a) for a, b in rng.random((200, 2, d))]
    )


def shell(rng, n, d):
    directions = rng.normal(size=(n, d))
    return 0.5 + rng.uniform(0.48, 0.5, (n, 1)) * directions / np.linalg.norm(directions, axis=1)[:, None]


CASES = {
    "small box": (box, 30_000, 2, "thin_plate_spline"),
    "tracks": (tracks, 120_000, 2, "linear"),
    "holes": (tracks, 50_000, 3, "linear"),
    "shell": (shell, 80_000, 3, "linear"),
    "cube": (box, 40_000, 3, "cubic"),
    "million in 2-D": (box, 1_000_000, 2, "thin_plate_spline"),
    "million in 3-D": (box, 1_000_000, 3, "linear"),
}


@functools.lru_cache(1)
def problem(case):
    layout, n, d, kernel = CASES[case]
    rng = np.random.default_rng(7)
    X = layout(rng, n, d)
    waves = rng.normal(size=(d, 30)) * np.geomspace(2, 40, 30)
    y = np.cos(X @ waves + np.arange(30)) @ np.geomspace(1, 0.02, 30)
    return X, y, kernel, rng.uniform(X.min(axis=0), X.max(axis=0), X.shape)


def ours(X, y, kernel):
    return rbfnet.RBFInterpolator(X, y, kernel=kernel)


def theirs(X, y, kernel):
    return ferreus_rbf.RBFInterpolator(X, y[:, None], InterpolantSettings(KERNELS[kernel])).evaluate


FITS, FITTED = {"rbfnet": ours, "ferreus": theirs}, {}


@pytest.mark.parametrize("stage", ["fit", "call"])
@pytest.mark.parametrize("who", FITS)
@pytest.mark.parametrize("case", CASES)
def test_race(benchmark, case, who, stage):
    X, y, kernel, queries = problem(case)
    benchmark.group = f"{case}, {kernel}: {stage}"
    if stage == "call":
        f = FITTED.pop((case, who), None) or FITS[who](X, y, kernel)
        benchmark.pedantic(f, (queries,))
    else:
        f = FITTED[case, who] = benchmark.pedantic(FITS[who], (X, y, kernel))
        misfit = benchmark.extra_info["misfit"] = np.abs(np.ravel(f(X)) - y).max() / np.ptp(y)
        assert misfit <= (1e-6 if who == "rbfnet" else 1e-2)
