"""The recurrent perceptron against NumPy, vectorised over rows, records and segments."""

import numpy as np
import pytest
from scipy.signal import lfilter

from rbfnet import RMLP

LAGS = 3


def problem(n):
    """A saturating input, a resonance and a little noise."""
    rng = np.random.default_rng(0)
    u = rng.normal(size=n)
    return u, lfilter([0.5, 0.3], [1, -1.2, 0.6], np.tanh(u)) + 0.02 * rng.normal(size=n)


def regressors(u, y):
    return np.stack(
        [u[LAGS - j : len(u) - j] for j in range(LAGS)] + [y[LAGS - j - 1 : -j - 1] for j in range(LAGS)], 1
    )


def respond(net, x):
    h = x
    for weights, biases in zip(net.hidden_weights_, net.hidden_biases_, strict=True):
        h = h @ weights
        h += biases
        np.tanh(h, out=h)
    return h @ net.weights_[:, 0] + x @ net.linear_[:, 0] + net.bias_


def numpy_predict(net, u, y, block=2048):
    x = regressors(u - net.input_offset_, y - net.output_offset_)
    parts = [respond(net, x[i : i + block]) + net.output_offset_ for i in range(0, len(x), block)]
    return np.concatenate([y[:LAGS], *parts])


def numpy_simulate(net, u, y_init):
    """One record a row."""
    u, y = (u - net.input_offset_).T.copy(), np.empty(u.shape[::-1])
    y[:LAGS] = y_init.T - net.output_offset_
    for k in range(LAGS, len(u)):
        y[k] = respond(net, np.concatenate([u[k - LAGS + 1 : k + 1][::-1], y[k - LAGS : k][::-1]]).T)
    return y.T + net.output_offset_


class NumpyFit:
    """Levenberg-Marquardt in open and then in closed loop, on segments side by side. One hidden layer."""

    def __init__(self, u, y, width, horizon):
        self.x, self.y = regressors(u, y), y[LAGS:]
        self.width, self.horizon = width, horizon

    def step(self, w, x, jacobian):
        """The outputs for the columns of x, and their derivatives by the fed-back ones."""
        d, m = 2 * LAGS, self.width
        linear, hidden, onward = w[: d + 1], w[d + 1 : -m].reshape(m, d + 1), w[-m:]
        h = np.tanh(hidden @ x)
        if jacobian is None:
            return linear @ x + onward @ h, None
        delta = (1 - h * h) * onward[:, None]
        jacobian[: d + 1], jacobian[-m:] = x, h
        np.multiply(delta[:, None], x, out=jacobian[d + 1 : -m].reshape(m, d + 1, -1))
        return linear @ x + onward @ h, hidden[:, LAGS:d].T @ delta + linear[LAGS:d, None]

    def run(self, w, steps, derive):
        """The sum of squares, JᵀJ and Jᵀe. One step is the open loop."""
        n = len(self.y) // self.horizon * self.horizon
        x = np.c_[self.x[:n], np.ones(n)].reshape(-1, steps, 2 * LAGS + 1).transpose(1, 2, 0).copy()
        y = self.y[:n].reshape(-1, steps).T
        jacobian, out = np.empty((len(w), *y.shape)) if derive else None, np.empty(y.shape)
        for k in range(steps):
            past = min(k, LAGS)
            x[k, LAGS : LAGS + past] = out[k - past : k][::-1]
            out[k], feedback = self.step(w, x[k], jacobian[:, k] if derive else None)
            if derive and past:
                jacobian[:, k] += np.einsum("pjs,js->ps", jacobian[:, k - past : k], feedback[:past][::-1])
        errors = (y - out).ravel()
        if not derive:
            return errors @ errors
        jacobian = jacobian.reshape(len(w), -1)
        return errors @ errors, jacobian @ jacobian.T, jacobian @ errors

    def descend(self, w, steps, n_iter):
        damping = 0.1
        for _ in range(n_iter):
            squares, gram, slope = self.run(w, steps, True)
            for _ in range(8):
                trial = w + np.linalg.solve(gram + damping * squares * np.eye(len(w)), slope)
                if self.run(trial, steps, False) < squares:
                    w, damping = trial, damping / 3
                    break
                damping *= 4
        return w

    def fit(self, n_open, n_closed):
        """The free-run RMSE that it reaches."""
        rng, m = np.random.default_rng(0), self.width
        arx = np.linalg.lstsq(np.c_[self.x, np.ones(len(self.y))], self.y, rcond=None)[0]
        w = np.r_[arx, 0.4 * rng.normal(size=m * len(arx)), np.zeros(m)]
        w = self.descend(self.descend(w, 1, n_open), self.horizon, n_closed)
        return np.sqrt(self.run(w, self.horizon, False) / len(self.y))


@pytest.mark.parametrize("name", ["rbfnet", "numpy"])
@pytest.mark.parametrize(("n", "width"), [(500, 16), (4000, 16), (4000, 5), (40_000, 16)])
def test_fit(benchmark, name, n, width):
    """One start and one weight decay, with ten iterations in open loop and twenty in closed loop."""
    u, y = problem(n)
    net = RMLP(hidden=width, weight_decay=0.1, horizon=64, n_restarts=1, max_iter=10)
    jobs = {
        "rbfnet": lambda: net.fit(u, y).report_["training_error"],
        "numpy": lambda: NumpyFit(u, y, width, 64).fit(10, 20),
    }
    benchmark.group = f"RMLP fit, {n} rows, {width} units"
    assert benchmark.pedantic(jobs[name], rounds=2) < 0.04


@pytest.mark.parametrize("n", [2000, 20_000, 200_000])
def test_default_fit(benchmark, n):
    benchmark.group = "RMLP default fit"
    net = benchmark.pedantic(RMLP().fit, problem(n))
    assert net.report_["training_error"] < 0.04


def fitted(hidden):
    return RMLP(hidden=hidden, weight_decay=1, n_restarts=1, max_iter=1).fit(*problem(300))


@pytest.mark.parametrize("name", ["rbfnet", "numpy"])
@pytest.mark.parametrize(("n", "hidden"), [(300, (16,)), (200_000, (16,)), (50_000, (32, 32))], ids=str)
def test_predict(race, name, n, hidden):
    net, (u, y) = fitted(hidden), problem(n)
    predict = {"rbfnet": RMLP.predict, "numpy": numpy_predict}[name]
    race(f"RMLP predict, {n} rows, {hidden}", lambda: predict(net, u, y), numpy_predict(net, u, y))


@pytest.mark.parametrize("name", ["rbfnet", "numpy"])
@pytest.mark.parametrize(
    ("n_records", "n", "hidden"), [(1, 5000, (16,)), (1, 5000, (32, 32)), (200, 1000, (16,))], ids=str
)
def test_simulate(race, name, n_records, n, hidden):
    net, (u, y) = fitted(hidden), (signal.reshape(n_records, n) for signal in problem(n_records * n))
    jobs = {
        "rbfnet": lambda: np.array(net.simulate(list(u), list(y[:, :LAGS]))),
        "numpy": lambda: numpy_simulate(net, u, y[:, :LAGS]),
    }
    race(f"RMLP simulate, {n_records} x {n} rows, {hidden}", jobs[name], jobs["numpy"]())
