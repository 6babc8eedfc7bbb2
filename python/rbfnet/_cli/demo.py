"""The classic test of an RBF network: forecasting the chaotic Mackey-Glass series."""

import time
import timeit

import numpy as np

from .._data.inputs import Floats
from .._info import info
from .._train.regressor import RBFNetwork

DELAY, LAGS, HORIZON = 17, (0, 6, 12, 18), 85


def mackey_glass(length: int, steps_per_unit: int = 10, transient: int = 500) -> Floats:
    """dx/dt = 0.2 x(t − 17) / (1 + x(t − 17)¹⁰) − 0.1 x at whole times, by the trapezoidal rule."""
    delay, step = DELAY * steps_per_unit, 1 / steps_per_unit
    x = [1.2] * (delay + 1)
    for _ in range((transient + length) * steps_per_unit):
        drive = sum(0.1 * past / (1 + past**10) for past in (x[-delay - 1], x[-delay]))
        x.append((x[-1] * (1 - 0.05 * step) + step * drive) / (1 + 0.05 * step))
    return np.array(x[::steps_per_unit][-length:])


def run_demo(n_train: int = 3000, n_test: int = 1000) -> None:
    series = mackey_glass(max(LAGS) + n_train + n_test + HORIZON)
    now = max(LAGS) + np.arange(n_train + n_test)
    X, y = series[now[:, None] - np.array(LAGS)], series[now + HORIZON]
    print(f"Mackey-Glass: predict x(t+{HORIZON}) from lags {', '.join(map(str, LAGS))}")
    print(f"data             {n_train:,} rows to fit, the next {n_test:,} to test", flush=True)

    start = time.perf_counter()
    net = RBFNetwork().fit(X[:n_train], y[:n_train])
    seconds = time.perf_counter() - start
    rmse = np.sqrt(np.mean((net.predict(X[n_train:]) - y[n_train:]) ** 2))
    print(f"network          {net.report_['n_centers']} centres, {net.report_['covariance']} metric")
    print(
        f"test error       RMSE {rmse:.2g}, which is {rmse / y[n_train:].std():.2%} of the series' deviation"
    )
    print(f"fit time         {seconds:.2f} s")

    queries = np.tile(X, (50, 1))
    lap = min(timeit.repeat(lambda: net.predict(queries), number=1, repeat=5))
    print(f"prediction       {len(queries) / lap:,.0f} rows a second")
    print(f"instruction set  {info()['isa']}, {info()['n_threads']} threads")
