"""partial_fit, against a fit of all rows at once and against NumPy."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

import rbfnet
from rbfnet import RBFClassifier, RBFNetwork


def wave(n, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, np.sin(2 * X[:, 0]) * X[:, 1] + noise * rng.normal(size=n)


def blobs(n, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n)
    angles = 2 * np.pi * labels / n_classes
    return 2 * np.c_[np.cos(angles), np.sin(angles)] + rng.normal(size=(n, 2)), labels


def stream(net, X, y, cuts, weights=None, **arguments):
    for rows in np.split(np.arange(len(X)), cuts):
        net.partial_fit(
            X[rows], y[rows], sample_weight=None if weights is None else weights[rows], **arguments
        )
    return net


def given_layer(**params):
    return RBFNetwork(**{"centers": wave(30, seed=1)[0], "sigma": 1.0, "ridge": 1e-3} | params)


def rmse(net, X, y):
    return np.sqrt(np.mean((net.predict(X) - y) ** 2))


@pytest.mark.kernel
def test_streamed_weights_solve_the_weighted_ridge_problem(rng):
    (X, y), net = wave(12_000), given_layer()
    weights = rng.random(len(X))
    stream(net, X, y, [1, 2, 50, 5000, 5003], weights)
    A = np.c_[np.exp(-0.5 * ((X[:, None] - net.centers) ** 2).sum(2)), np.ones(len(X))]
    expected = np.linalg.solve(A.T @ (A * weights[:, None]) + np.diag([1e-3] * 30 + [0]), A.T @ (weights * y))
    np.testing.assert_allclose(np.r_[net.weights_, net.bias_], expected, atol=1e-8)


@settings(max_examples=30)
@given(
    cuts=st.lists(st.integers(1, 5999), min_size=1, max_size=5, unique=True).map(sorted),
    params=st.sampled_from(
        [{}, {"degree": 1}, {"degree": -1}, {"normalize": True}, {"basis": "cubic"}, {"norm": "manhattan"}]
    ),
    offset=st.sampled_from([0, 1e6]),
)
def test_any_split_equals_one_fit(cuts, params, offset):
    X, y = wave(6000)
    X, Y, params = X + offset, np.c_[y, 100 - y], params | {"centers": X[:20] + offset}
    whole = given_layer(**params).fit(X, Y)
    np.testing.assert_allclose(
        stream(given_layer(**params), X, Y, cuts).predict(X), whole.predict(X), atol=1e-7
    )


@pytest.mark.parametrize("first", [3, 2000])
@pytest.mark.parametrize(("sigma", "ridge"), [(1.0, 0), (8.0, 0), (8.0, 1e-12), (4.0, 1e-9)])
def test_ill_conditioned_streams_are_exact_too(first, sigma, ridge):
    X, y = wave(9000)
    streamed = stream(given_layer(sigma=sigma, ridge=ridge), X, y, [first, 2500, 2510])
    whole = given_layer(sigma=sigma, ridge=ridge).fit(X, y)
    np.testing.assert_allclose(streamed.predict(X), whole.predict(X), atol=1e-6)


@pytest.mark.parametrize("params", [{}, {"solver": "gradient", "refine": False}, {"normalize": "counts"}])
def test_after_a_default_fit_the_weights_are_exact(params, rng):
    X, y = wave(3000)
    weights = 1e5 * rng.random(len(X))
    net = RBFNetwork(12, **params).fit(X[:500], y[:500], weights[:500])
    net.partial_fit(X[500:], y[500:], weights[500:])
    A = net.transform(X)
    if net.counts_ is not None:
        A = A * net.counts_ / (A @ net.counts_)[:, None]
    residuals = weights * (y - net.predict(X))
    # At the optimum the residuals pull on each weight as hard as the ridge does, up to its common target.
    pulls = A.T @ residuals - net.ridge_ * net.weights_
    assert np.ptp(pulls) < 1e-8 * np.abs(residuals).sum()


def test_an_automatic_ridge_and_the_spread_outgrow_a_poor_first_block():
    X, y = wave(8000)
    order = np.argsort(np.abs(y))  # the first rows are all near 0
    streamed = stream(given_layer(ridge="auto"), X[order], y[order], [5, 100, 3000])
    whole = given_layer(ridge="auto", degree=streamed.report_["degree"]).fit(X, y)
    queries, truth = wave(4000, seed=2)
    assert rmse(streamed, queries, truth) < 1.03 * rmse(whole, queries, truth)
    mean, spread = streamed.predict(queries, return_std=True)
    assert 0.92 < np.mean(np.abs(mean - truth) < 1.96 * spread) < 0.995


@pytest.mark.parametrize("through", ["pickle", "file"])
@pytest.mark.parametrize("kind", ["regression", "ill-conditioned", "classes"])
def test_a_stream_goes_on_after_pickling_or_saving(through, kind, tmp_path):
    X, y = wave(900)
    net = given_layer(sigma=8.0, ridge=0) if kind == "ill-conditioned" else given_layer()
    if kind == "classes":
        net, y = RBFClassifier(8), np.digitize(y, [-0.2, 0.2])
    net.fit(X[:300], y[:300]).partial_fit(X[300:310], y[300:310])
    if through == "file":
        net.save(tmp_path / "net.rbf")
    twin = pickle.loads(pickle.dumps(net)) if through == "pickle" else rbfnet.load(tmp_path / "net.rbf")
    for each in net, twin:
        each.partial_fit(X[310:], y[310:])
    np.testing.assert_allclose(twin.model_.predict(X), net.model_.predict(X), atol=1e-6)


def test_a_pickle_holds_no_rows_and_does_not_grow():
    X, y = wave(3000)
    net = given_layer().partial_fit(X[:10], y[:10]).partial_fit(X[10:20], y[10:20])
    size = len(pickle.dumps(net))
    data = pickle.dumps(net.partial_fit(X[20:], y[20:]))
    assert len(data) < size + 100
    assert net.transform(X[-1:]).tobytes()[:16] not in data


@pytest.mark.parametrize("resumable", [None, False, True])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_file_has_the_sums_only_if_asked_or_streamed(tmp_path, method, resumable):
    X, y = wave(100)
    getattr(given_layer(), method)(X, y).save(tmp_path / "first.rbf", resumable)
    rbfnet.load(tmp_path / "first.rbf").save(tmp_path / "again.rbf")
    has_sums = [b"sums/" in (tmp_path / name).read_bytes() for name in ("first.rbf", "again.rbf")]
    is_streamed = method == "partial_fit" and resumable is not False
    assert has_sums == [is_streamed or resumable is True, is_streamed]
    if not has_sums[0]:
        with pytest.raises(ValueError, match="without them"):
            rbfnet.load(tmp_path / "first.rbf").partial_fit(X, y)
        with pytest.raises(ValueError, match="without them"):
            rbfnet.load(tmp_path / "first.rbf").save(tmp_path / "again.rbf", resumable=True)


@pytest.mark.parametrize("size", [4, 5000])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (np.r_[X[:-1], [[0, np.nan, 0]]], y), "NaN in row"),
        (lambda X, y: (X, np.r_[y[:-1], np.inf]), "y must be finite"),
        (lambda X, y: (X, 1e200 * y), "too large to square"),
        (lambda X, y: (X[:, :2], y), "2 features"),
        (lambda X, y: (X, y[1:]), "a row for each"),
        (lambda X, y: (X, np.c_[y, y]), "as in the first fit"),
        (lambda X, y: (X, y, -np.ones(len(y))), "negative"),
        (lambda X, y: (pd.DataFrame(X, columns=[*"acb"]), y), "same order"),
    ],
)
def test_a_bad_block_changes_nothing(spoil, message, size):
    X, y = wave(200)
    net = (
        given_layer()
        .partial_fit(pd.DataFrame(X[:50], columns=[*"abc"]), y[:50])
        .partial_fit(X[50:99], y[50:99])
    )
    with pytest.raises(ValueError, match=message):
        net.partial_fit(*spoil(*wave(size, seed=3)))
    np.testing.assert_allclose(
        net.partial_fit(X[99:], y[99:]).predict(X), given_layer().fit(X, y).predict(X), atol=1e-9
    )


def test_empty_and_weightless_blocks_add_nothing_and_fit_starts_anew():
    X, y = wave(200)
    net = given_layer().fit(X, y)
    expected = net.predict(X)
    net.partial_fit(X[:0], y[:0]).partial_fit(X, 5 + y, sample_weight=np.zeros(200))
    np.testing.assert_allclose(net.predict(X), expected, atol=1e-10)
    np.testing.assert_array_equal(net.partial_fit(X, 5 + y).fit(X, y).predict(X), expected)


def test_an_empty_block_leaves_even_a_fit_that_the_sums_would_not_give():
    X, y = wave(8)
    net = RBFNetwork().fit(X, y)
    model = net.model_
    assert net.partial_fit(X[:0], y[:0]).model_ is model


def test_first_blocks_from_several_threads_all_count():
    class Together(RBFNetwork):
        def _train(self, *arguments, barrier=threading.Barrier(2)):  # noqa: B008
            barrier.wait(30)
            return super()._train(*arguments)

    (X, y), net = wave(400), Together(**given_layer().get_params())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(net.partial_fit, np.split(X, 2), np.split(y, 2)))
    np.testing.assert_allclose(net.predict(X), given_layer().fit(X, y).predict(X), atol=1e-9)


def test_small_blocks_are_solved_once_and_the_callers_buffer_is_free_at_once():
    X, y = wave(300)
    net, row, target = given_layer().fit(X[:100], y[:100]), np.empty((1, 3)), np.empty(1)
    for row[0], target[0] in zip(X[100:], y[100:], strict=True):
        assert "model_" not in vars(net.partial_fit(row, target))
    np.testing.assert_allclose(net.predict(X), given_layer().fit(X, y).predict(X), atol=1e-9)
    assert net.model_ is net.model_


def test_blocks_from_many_threads_all_count():
    X, y = wave(4000)
    net = given_layer().fit(X[:100], y[:100])
    with ThreadPoolExecutor(6) as pool:
        list(
            pool.map(
                lambda i: net.partial_fit(X[i : i + 100], y[i : i + 100]).predict(X[:2]),
                range(100, 4000, 100),
            )
        )
    np.testing.assert_allclose(net.predict(X), given_layer().fit(X, y).predict(X), atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("params", [{}, {"n_centers": 20, "refine": False}])
def test_a_streamed_classifier_nears_one_fitted_to_all_rows(n_classes, params):
    (X, y), (queries, truth) = blobs(12_000, n_classes), blobs(5000, n_classes, seed=1)
    streamed = stream(RBFClassifier(**params), X, y, range(200, 12_000, 500), classes=range(n_classes))
    whole = RBFClassifier(**params).fit(X, y)
    assert log_loss(truth, streamed.predict_proba(queries)) < 0.02 + log_loss(
        truth, whole.predict_proba(queries)
    )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("is_layer_given", [False, True])
def test_classes_may_come_one_after_another(n_classes, is_layer_given):
    (X, y), (queries, truth) = blobs(6000, n_classes), blobs(5000, n_classes, seed=1)
    params = {"centers": X[:30], "sigma": 1.5} if is_layer_given else {}
    order, names = np.argsort(y), np.array([*"abcd"])[:n_classes]
    net = RBFClassifier(**params)
    for rows in np.split(order, 12):
        net.partial_fit(X[rows], names[y[rows]], classes=names[::-1])
        assert net.predict_proba(X[:1]).shape == (1, n_classes)
    assert net.score(queries, names[truth]) > RBFClassifier(**params).fit(X, y).score(queries, truth) - 0.05


def test_class_weights_act_as_sample_weights_in_a_stream():
    X, y = blobs(1500, 3)
    by_class = stream(RBFClassifier(6, class_weight={1: 5}), X, y, [500, 900], classes=[0, 1, 2])
    by_row = stream(RBFClassifier(6), X, y, [500, 900], np.where(y == 1, 5.0, 1), classes=[0, 1, 2])
    np.testing.assert_array_equal(by_class.predict_proba(X), by_row.predict_proba(X))


def test_a_classifier_refuses_what_it_cannot_stream():
    X, y = blobs(100, 3)
    with pytest.raises(ValueError, match="classes must be passed on the first call"):
        RBFClassifier().partial_fit(X, y)
    with pytest.raises(ValueError, match="class_weight must be None or a dict"):
        RBFClassifier(class_weight="balanced").partial_fit(X, y, classes=[0, 1, 2])
    net = RBFClassifier(4).fit(X, y)
    expected = net.decision_function(X)
    with pytest.raises(ValueError, match=r"classes must be \[0, 1, 2\]"):
        net.partial_fit(X, y, classes=[0, 1, 2, 3])
    for label in 7, -1, "1":
        with pytest.raises(ValueError, match=f"has {label!r} in row 0"):
            net.partial_fit(X[:1], [label])
    np.testing.assert_array_equal(net.decision_function(X), expected)


@pytest.mark.parametrize("ridge", [0.5, 1e-4, 0])
@pytest.mark.parametrize("n_first", [20, 600])
def test_a_streamed_classifier_keeps_a_given_ridge(ridge, n_first):
    X, y = blobs(900, 3)
    order = np.r_[np.flatnonzero(y == 0)[:20], np.arange(900)]
    net = stream(
        RBFClassifier(8, ridge=ridge, refine=False), X[order], y[order], [n_first], classes=[0, 1, 2]
    )
    assert net.ridge_ == ridge and net.score(X, y) > 0.85


def test_rows_of_a_class_of_no_weight_may_come_again():
    X, y = blobs(300, 3)
    for net, weights in [(RBFClassifier(4), y > 0), (RBFClassifier(4, class_weight={0: 0}), None)]:
        net.fit(X, y, weights).partial_fit(X, y, sample_weight=weights)
        assert net.classes_.tolist() == [0, 1, 2] and net.score(X[y > 0], y[y > 0]) > 0.9
