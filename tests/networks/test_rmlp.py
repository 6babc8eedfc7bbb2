"""The recurrent perceptron, against a slow reference built from its public weights, and on known plants."""

import copy
import pickle
import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.base import clone

import rbfnet
from rbfnet import RMLP, _core

QUICK = {"weight_decay": 1.0, "n_restarts": 1, "max_iter": 4}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def reference(net, u, y, n_rows, is_free):
    """Continues `y` to `n_rows` if `is_free`, and else predicts each row from the measured ones."""
    u = np.zeros((n_rows, 0)) if u is None else np.reshape(u, (n_rows, -1)) - net.input_offset_
    past = list(np.reshape(y, (len(y), len(net.bias_))) - net.output_offset_)
    result = past if is_free else past[: net.history_]
    squash = {"tanh": np.tanh, "logistic": expit}[net.activation]
    for k in range(len(result), n_rows):
        inputs = [u[k - net.input_delay - lag] for lag in range(net.input_lags) if u.size]
        x = h = np.concatenate(inputs + [past[k - 1 - lag] for lag in range(net.output_lags)])
        for weights, biases in zip(net.hidden_weights_, net.hidden_biases_, strict=True):
            h = squash(h @ weights + biases)
        result.append(x @ net.linear_ + (h @ net.weights_ if net.hidden_weights_ else 0) + net.bias_)
    return np.reshape(result + net.output_offset_, (n_rows, *np.shape(y)[1:]))


def narendra(u):
    """Narendra and Parthasarathy's plant, from rest."""
    y = [0.0, 0.0]
    for value in u[:-1]:
        y.append(y[-1] * y[-2] * (y[-1] + 2.5) / (1 + y[-1] ** 2 + y[-2] ** 2) + value)
    return np.array(y[1:])


def coupled(u):
    """Two inputs and two outputs that feed each other."""
    y = np.zeros((len(u), 2))
    for k in range(1, len(u)):
        y[k] = 0.5 * y[k - 1, 0] + np.sin(y[k - 1, 1]) * 0.4 + u[k, 0], 0.3 * y[k - 1, 0] + u[k - 1, 1] ** 2
    return y


@pytest.fixture(scope="module")
def record():
    u = np.random.default_rng(0).uniform(-2, 2, 400)
    return u, narendra(u)


@pytest.fixture(scope="module")
def net(record):
    return RMLP(2, 2, hidden=(8,), **QUICK).fit(*record)


shapes = st.fixed_dictionaries(
    {
        "n_inputs": st.integers(0, 2),
        "n_outputs": st.integers(1, 3),
        "input_lags": st.integers(1, 3),
        "output_lags": st.integers(1, 3),
        "input_delay": st.integers(0, 2),
        "hidden": st.lists(st.integers(1, 9), max_size=2),
    }
)
seeds = st.integers(0, 2**32)


@pytest.mark.kernel
@settings(max_examples=25)
@given(shapes, st.sampled_from(["tanh", "logistic"]), st.integers(20, 700), seeds)
def test_predictions_match_the_reference(shape, activation, n, seed):
    rng, shape = np.random.default_rng(seed), dict(shape)
    n_inputs, n_outputs = shape.pop("n_inputs"), shape.pop("n_outputs")
    u = rng.normal(5, 3, (n, n_inputs)) if n_inputs else None
    y = np.sin(rng.normal(size=(n, n_outputs)).cumsum(0)) * 10 + 100
    net = RMLP(**shape, activation=activation, weight_decay=3, n_restarts=1, max_iter=2).fit(u, y)
    np.testing.assert_allclose(net.predict(u, y), reference(net, u, y, n, False), rtol=1e-11)
    m = min(n, 30)  # a longer run of an arbitrary network may be chaotic
    head = None if u is None else u[:m]
    expected = reference(net, head, y[:6], m, True)
    np.testing.assert_allclose(net.forecast(y[:6], m - 6, head), expected[6:], rtol=1e-9)


@pytest.mark.kernel
@settings(max_examples=25)
@given(shapes, st.sampled_from([(1, 0), (7, 0), (300, 0), (9, 25)]), st.integers(10, 300), seeds)
def test_derivatives_through_time_match_differences(shape, shooting, n, seed):
    rng, k = np.random.default_rng(seed), shape["n_outputs"]
    signals = rng.normal(size=(n, shape["n_inputs"] + k))
    widths = [shape["n_inputs"] * shape["input_lags"] + k * shape["output_lags"], *shape["hidden"]]
    size = (
        widths[0] * k + np.dot(np.add(widths[:-1], 1), widths[1:]) + (widths[-1] * (len(widths) > 1) + 1) * k
    )
    weights, direction = rng.normal(size=(2, int(size))) * 0.08

    def linearize(weights):
        model = _core.Rmlp(shape | {"activation": "tanh"}, weights, np.zeros(signals.shape[1]))
        return model.linearize(signals, *shooting)

    (above, _, _), (below, _, _) = (
        linearize(weights + 1e-5 * direction),
        linearize(weights - 1e-5 * direction),
    )
    _, gradient, _ = linearize(weights)
    scale = np.linalg.norm(gradient) * np.linalg.norm(direction)
    assert gradient @ direction == pytest.approx((above - below) / 2e-5, abs=1e-7 * scale)


@pytest.mark.kernel
def test_the_closed_loop_loss_and_its_derivatives_are_those_of_the_free_run(rng):
    shape = {"n_inputs": 1, "n_outputs": 2, "input_lags": 2, "output_lags": 2, "input_delay": 0}
    shape |= {"hidden": [3, 2], "activation": "tanh"}
    signals, weights = rng.normal(size=(60, 3)), rng.normal(size=47) * 0.25

    def errors(weights):
        out = np.empty((60, 2))
        _core.Rmlp(shape, weights, np.zeros(3)).simulate([signals[:, 0]], [signals[:2, 1:]], [out], "y", 1)
        return (out - signals[:, 1:])[2:].ravel()

    jacobian = (
        np.transpose([errors(weights + step) - errors(weights - step) for step in 1e-6 * np.eye(47)]) / 2e-6
    )
    loss, gradient, gram = _core.Rmlp(shape, weights, np.zeros(3)).linearize(signals, 5, 100)
    assert loss == pytest.approx(errors(weights) @ errors(weights) / 2, rel=1e-12)
    np.testing.assert_allclose(gradient, jacobian.T @ errors(weights), rtol=1e-6, atol=1e-6)
    np.testing.assert_allclose(gram, jacobian.T @ jacobian, rtol=1e-6, atol=1e-6)


@pytest.mark.kernel
def test_long_runs_and_records_of_any_lengths(net, rng):
    inputs = [rng.uniform(-1, 1, n) for n in (2, 3, 500, 121, 122, 123, *rng.integers(5, 300, 50))]
    starts = [rng.normal(size=min(len(u), 2 + r % 4)) for r, u in enumerate(inputs)]
    runs = net.simulate(inputs, starts)
    for u, start, run, stepped in zip(inputs, starts, runs, net.predict(inputs, runs), strict=True):
        np.testing.assert_allclose(run, reference(net, u, start, len(u), True), atol=1e-10)
        np.testing.assert_array_equal(run[: len(start)], start)
        np.testing.assert_allclose(stepped[len(start) :], run[len(start) :], atol=1e-12)


@pytest.mark.parametrize(("seed", "activation"), [(0, "tanh"), (1, "logistic")])
def test_narendra_and_parthasarathys_plant(rng, seed, activation):
    np.testing.assert_allclose(narendra(np.ones(5))[1:], [1, 1, 2.166667, 2.510373], atol=1e-6)
    u, test = rng.uniform(-2, 2, 2000), np.sin(2 * np.pi * np.arange(200) / 25)
    net = RMLP(activation=activation, random_state=seed).fit(u, narendra(u))
    assert rms(net.simulate(test, narendra(test)[:3]) - narendra(test)) < 0.03 * narendra(test).std()
    assert net.report_["validation_error"] < 0.1 * net.report_["linear_validation_error"]


@pytest.mark.parametrize("seed", range(4))
def test_a_short_noisy_record_gives_no_wild_model(rng, seed):
    u, test = rng.uniform(-2, 2, (2, 150))
    y, truth = narendra(u) + 0.1 * rng.normal(size=150), narendra(test)
    net, linear = RMLP(random_state=seed).fit(u, y), RMLP(hidden=()).fit(u, y)
    assert rms(net.simulate(test, truth[:3]) - truth) < rms(linear.simulate(test, truth[:3]) - truth)
    assert np.abs(net.simulate(np.tile(100 * test, 20), truth[:3])).max() < 1e4


def test_several_channels_layers_and_records(rng):
    inputs = [rng.uniform(-1, 1, (n, 2)) for n in (300, 40, 3, 200)]
    net = RMLP(2, 1, hidden=(6, 5)).fit(inputs, [coupled(u) for u in inputs])
    test = rng.uniform(-1, 1, (200, 2))
    assert rms(net.simulate(test, np.zeros((1, 2))) - coupled(test)) < 0.01
    assert len(net.report_["validation_error"]) == 2


@pytest.mark.parametrize("poles", [[1, -1.5, 0.7], [1, -1]], ids=["resonant", "integrator"])
def test_a_linear_plant_is_exact_far_outside_the_data(rng, poles):
    u, test = rng.normal(size=(2, 300)) * [[1], [100]]
    y, truth = lfilter([0, 0, 1, 0.5], poles, [u, test])
    net = RMLP(2, 2, input_delay=2).fit(u, y)
    assert net.report_["weight_decay"] is None
    np.testing.assert_allclose(net.simulate(test, truth[:3]), truth, atol=1e-5 * truth.std())


def test_output_noise_does_not_damp_a_slow_plant(rng):
    u, test = rng.normal(size=(2, 3000))
    y, truth = lfilter([0, 0.001, 0.001], [1, -1.97, 0.9725], [u, test])
    net = RMLP(hidden=(4,)).fit(u, y + 0.1 * y.std() * rng.normal(size=3000))
    assert rms(net.simulate(test, truth[:3]) - truth) < 0.15 * truth.std()


def test_a_chaotic_series_is_forecast():
    y = [0.3]
    for _ in range(305):
        y.append(3.9 * y[-1] * (1 - y[-1]))
    net = RMLP(output_lags=2, hidden=6).fit(None, y[:300])
    np.testing.assert_allclose(net.forecast(y[:300], 6), y[300:], atol=0.005)
    assert net.forecast(y, 0).shape == (0,)


def test_a_growing_series_does_not_explode():
    net = RMLP(hidden=4).fit(None, 1.05 ** np.arange(60))
    assert net.report_["spectral_radius"] < 1.00001
    assert np.abs(net.forecast(1.05 ** np.arange(60), 5000)).max() < 1e9  # growth would reach 1e107


def test_a_horizon_of_one_without_hidden_units_is_least_squares(rng):
    u = rng.normal(size=2000)
    y = lfilter([1], [1, -0.8], u + rng.normal(size=2000))
    net = RMLP(1, 1, hidden=(), horizon=1).fit(u, y)
    expected = np.linalg.lstsq(np.c_[u[1:], y[:-1], np.ones(1999)], y[1:], rcond=None)[0]
    np.testing.assert_allclose(net.linear_[:, 0], expected[:2], rtol=0.01)
    assert net.report_["training_error"] == pytest.approx(rms((net.predict(u, y) - y)[1:]))


@pytest.mark.parametrize("n", [5, 6, 10, 30, 300])
def test_noise_is_fitted_about_as_by_its_mean(rng, n):
    (u, y), (test, truth) = rng.normal(size=(2, n)), rng.normal(size=(2, 500))
    assert rms(RMLP().fit(u, y).simulate(test, truth[:3]) - truth) < 1.25 * rms(truth - y[3:].mean())


def test_constant_and_repeated_channels(record):
    u, y = record
    wide = np.c_[u, np.full(400, 7.0), -2 * u]
    net = RMLP(2, 2, hidden=8).fit(wide, np.c_[y, np.full(400, 0.1)])
    run = net.simulate(wide + np.array([0, 5, 0]), [[y[0], 0.1], [y[1], 0.1]])
    assert rms(run[:, 0] - y) < 0.1 * y.std()
    assert (run[:, 1] == 0.1).all()
    assert (RMLP().fit(None, np.full(20, 3.0)).forecast([3, 3, 3], 4) == 3).all()


@settings(max_examples=15)
@given(st.sampled_from([1e-150, 1e-6, 1e6, 1e150]), st.sampled_from([0, 1e4, -1.7e9]), st.booleans())
def test_units_and_offsets_do_not_matter(net, record, scale, offset, is_input):
    u, y = record
    moved = ((u + offset) * scale, y) if is_input else (u, (y + offset) * scale)
    run = clone(net).fit(*moved).simulate(moved[0], moved[1][:2])
    np.testing.assert_allclose(run if is_input else run / scale - offset, net.simulate(u, y[:2]), atol=1e-3)


def test_layouts_and_dtypes(net, record):
    u, y = (np.round(signal * 8) for signal in record)
    predicted, fitted = net.predict(u, y), clone(net).fit(u, y).linear_
    for convert in (
        list,
        pd.Series,
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.int16),
        lambda x: x.astype(np.float16),
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.frombuffer(b"." + x.tobytes(), offset=1),
    ):
        np.testing.assert_array_equal(net.predict(convert(u), convert(y)), predicted, strict=True)
        np.testing.assert_array_equal(clone(net).fit(convert(u), convert(y)).linear_, fitted)
    np.testing.assert_array_equal(net.predict(u[:, None].tolist(), y), predicted)
    np.testing.assert_array_equal(
        net.predict([list(u), list(u[:9])], [list(y), list(y[:9])])[1], predicted[:9]
    )
    np.testing.assert_array_equal(
        net.predict(np.float32(u), np.float32(y)), np.float32(predicted), strict=True
    )
    np.testing.assert_array_equal(
        net.simulate(np.float32(u), np.float32(y[:2])), np.float32(net.simulate(u, y[:2])), strict=True
    )
    for n in (0, 1, 2):
        np.testing.assert_array_equal(net.predict(u[:n], y[:n]), y[:n])


@pytest.mark.parametrize("n_restarts", [1, 3])
def test_one_seed_gives_the_same_bits_on_any_threads(rng, n_restarts):
    u = rng.uniform(-2, 2, 3000)
    y, options = narendra(u), QUICK | {"n_restarts": n_restarts}
    one, *others = (RMLP(**options, n_threads=n).fit(u, y).predict(u, y) for n in (1, 2, 3))
    np.testing.assert_array_equal(others, [one, one])
    assert (RMLP(**options, random_state=1).fit(u, y).predict(u, y) != one).any()


def test_threads_share_a_model_while_it_is_refitted(net, record):
    shared, expected = copy.copy(net), net.predict(*record)
    with ThreadPoolExecutor(8) as pool:
        jobs = [pool.submit(shared.predict if i % 8 else shared.fit, *record) for i in range(64)]
    assert all((job.result() == expected).all() for i, job in enumerate(jobs) if i % 8)


def test_copies_give_the_same_bits(record, tmp_path):
    u, y = pd.DataFrame({"valve": record[0]}), pd.DataFrame({"level": record[1]})
    net = RMLP(hidden=(3, 2), activation="logistic", random_state=np.random.default_rng(0), **QUICK).fit(u, y)
    net.set_params(input_lags=9).save(tmp_path / "net.rbf")
    for twin in (rbfnet.load(tmp_path / "net.rbf"), pickle.loads(pickle.dumps(net)), copy.deepcopy(net)):
        np.testing.assert_array_equal(twin.simulate(u, y[:3]), net.simulate(u, y[:3]), strict=True)
        assert (twin.report_, twin.hidden, list(twin.feature_names_in_)) == (net.report_, (3, 2), ["valve"])
        with pytest.raises(ValueError, match=r"y must have the columns \['level'\], but has \['valve'\]"):
            twin.predict(u, u)


@pytest.mark.parametrize(
    ("part", "value", "message"),
    [
        ("parameters", np.zeros(5), "must have 53 weights"),
        ("parameters", np.full(53, np.nan), "weights must be finite"),
        ("offsets", np.zeros(1), "offsets must have 2 values"),
        ("shape", {"hidden": [2**31] * 3}, "weights, but has 53"),
        ("shape", {"output_lags": -1}, "output_lags must be at least 0"),
    ],
)
def test_an_inconsistent_file_is_refused(net, tmp_path, part, value, message):
    broken = copy.deepcopy(net)
    setattr(broken._network_, part, broken._network_.shape | value if part == "shape" else value)
    broken.save(tmp_path / "net.rbf")
    with pytest.raises(ValueError, match=message):
        rbfnet.load(tmp_path / "net.rbf")


ONES, SPOILT = np.ones(20), np.where(np.arange(20) == 7, np.nan, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.fit(SPOILT, ONES), "u must be finite, but has NaN in row 7"),
        (lambda net: net.fit([ONES, ONES], [ONES, SPOILT]), r"y\[1\] must be finite, but has NaN in row 7"),
        (lambda net: net.fit(ONES[1:], ONES), "u must have 20 rows, as y has, but has 19"),
        (lambda net: net.fit(ONES[:3], ONES[:3]), "y must have at least 4 rows"),
        (lambda net: net.fit([ONES], [ONES, ONES]), "as many records as u, 1, but has 2"),
        (lambda net: net.fit([ONES, ONES], ONES), "y must be a list of records"),
        (lambda net: net.fit(None, [ONES, np.ones((9, 2))]), r"y\[1\] must have 1 column"),
        (lambda net: net.fit(ONES, None), "y must be an array"),
        (lambda net: net.fit(ONES * 1j, ONES), "u must be real"),
        (lambda net: net.fit(None, np.tile([1e308, -1e308], 9)), "y must have a range that fits"),
        (lambda net: net.set_params(activation="relu").fit(ONES, ONES), "activation must be one of"),
        (lambda net: net.set_params(hidden=(4, 0)).fit(ONES, ONES), "hidden must be at least 1"),
        (lambda net: net.set_params(input_lags=0).fit(ONES, ONES), "input_lags must be at least 1"),
        (lambda net: net.set_params(output_lags=0).fit(None, ONES), "output_lags must be at least 1"),
        (lambda net: net.set_params(weight_decay=-1).fit(ONES, ONES), "weight_decay must be finite and not"),
        (lambda net: net.set_params(horizon="long").fit(ONES, ONES), "horizon must be 'auto' or a number"),
        (lambda net: net.predict(None, ONES), "u must be given"),
        (lambda net: net.predict(np.ones((20, 2)), ONES), "u must have 1 column"),
        (lambda net: net.predict(ONES, SPOILT), "y must be finite, but has NaN in row 7"),
        (lambda net: net.simulate(ONES, SPOILT[:9]), "y_init must be finite, but has NaN in row 7"),
        (lambda net: net.simulate(ONES, [1]), "y_init must have at least 2 rows"),
        (lambda net: net.simulate(ONES[:5], ONES), "y_init must have at most u's 5 rows"),
        (lambda net: net.simulate(np.float32(ONES * 3.4e38), np.float32([0, 0])), "signals are too large"),
        (lambda net: net.forecast(ONES, 3, ONES), "u must have 23 rows"),
        (lambda net: net.forecast(ONES, -1, ONES), "steps must be at least 0"),
        (lambda net: RMLP().predict(ONES, ONES), "not fitted"),
    ],
)
def test_bad_input_is_named_and_leaves_the_model(net, record, call, message):
    twin = copy.copy(net)
    with pytest.raises(ValueError, match=message):
        call(twin)
    np.testing.assert_array_equal(twin.predict(*record), net.predict(*record))


def test_oversized_jobs_are_refused(record):
    with pytest.raises(MemoryError, match=r"GB.*fewer hidden units"):
        RMLP(hidden=(3000, 3000)).fit(*record)
    with pytest.raises(MemoryError, match=r"GB.*fewer rows"):
        RMLP().fit(None, np.broadcast_to(0.0, 10**12))


def test_only_verbose_prints(record, capsys):
    RMLP(**QUICK).fit(*record)
    assert capsys.readouterr().out == ""
    RMLP(**QUICK, verbose=True).fit(*record)
    assert "network with weight decay 1: validation error" in capsys.readouterr().out


HOST = """
        import ctypes, os, signal, numpy as np, rbfnet
        u = np.random.default_rng(0).normal(size=3000)
        y = np.sin(np.convolve(u, [1, 0.5, 0.2], "same"))
        net = rbfnet.RMLP(weight_decay=1, max_iter=2, n_threads=2)
        expected = net.fit(u, y).simulate(u, y[:3])
"""


def test_ctrl_c_leaves_the_old_model(run_python):
    script = """
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for n_threads in (1, 2):
            net.set_params(hidden=(30, 30), n_restarts=400, max_iter=100, n_threads=n_threads)
            signal.setitimer(signal.ITIMER_REAL, 0.6)
            try:
                net.fit(u, y)
            except KeyboardInterrupt:
                print((net.simulate(u, y[:3]) == expected).all())
    """
    assert run_python(HOST + script).split() == ["True", "True"]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="calls glibc's feenableexcept")
def test_a_forked_child_that_traps_floating_point_exceptions(run_python):
    script = """
        if (child := os.fork()) == 0:
            signal.alarm(30)
            ctypes.CDLL("libm.so.6").feenableexcept(0x01 | 0x04 | 0x08)
            os._exit(int((net.fit(u, y).simulate(u, y[:3]) != expected).any()))
        print(os.waitpid(child, 0)[1])
    """
    assert run_python(HOST + script) == "0"
