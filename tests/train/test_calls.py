"""Calling RBFNetwork: refusals, containers, precision, threads and output."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.fitting import fit, sample


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(n_centers=5, centers=np.eye(3)), "centers means 3 .* n_centers means 5"),
        (dict(n_centers=5, centers="all"), "centers='all' means 200 .* n_centers means 5"),
        (dict(n_centers=5, sigma=[1, 2, 3]), "sigma means 3 .* n_centers means 5"),
        (dict(centers=np.eye(3), inv_cov=[np.eye(3)] * 2), "centers means 3 .* inv_cov means 2"),
        (dict(inv_cov=np.eye(3), covariance="full"), "inv_cov .* covariance='full'"),
        (dict(target_error=0.1, centers=np.eye(3)), "target_error .* centers"),
        (dict(basis="thin_plate", normalize=True), "thin_plate.*normali|normali.*thin_plate"),
        (dict(basis="hypersphere", refine="all"), "refine='all' .* basis='hypersphere'"),
        (dict(centers=np.eye(2)), "centers has 2 features, but X has 3"),
        (dict(centers=[[0, 0, np.nan]]), "centers.*row 0"),
        (dict(centers=np.empty((0, 3))), "centers must not be empty"),
        (dict(sigma=[[1, 2]]), "sigma has 2 features, but X has 3"),
        (dict(sigma=0), "sigma must be positive"),
        (dict(sigma=-1, refine="all"), "sigma must be positive"),
        (dict(sigma=[3, -1], covariance="full"), "sigma must be positive.* -1"),
        (dict(sigma=None), "sigma"),
        (dict(inv_cov=np.eye(2)), r"inv_cov must have shape \(3, 3\)"),
        (dict(inv_cov=np.triu(np.ones((3, 3)))), "inv_cov.*symmetric"),
        (dict(inv_cov=np.diag([1, -1, 1])), "inv_cov.*semi-definite"),
        (dict(inv_cov=[np.eye(3), np.diag([1, -0.5, 1])], refine="all"), "inv_cov.*semi-definite"),
        *[
            ({name: value}, f"{name} must.*{value}")
            for name, values in dict(
                n_centers=[0, 2.5, "many"],
                centers=["grid"],
                basis=["rbf", None],
                norm=["max"],
                covariance=["tied"],
                sigma=["scale"],
                n_neighbors=[0],
                ridge=[-1, np.nan, "cv"],
                degree=[2, -2],
                normalize=["yes"],
                refine=["some"],
                solver=["svd"],
                target_error=[-1],
                max_iter=[0],
                random_state=[-1],
                n_threads=[0],
                verbose=["no"],
            ).items()
            for value in values
        ],
    ],
)
def test_bad_options_are_named(data, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(*data, **options)


def test_bad_data_is_named_and_leaves_the_last_fit(data):
    X, y = data
    net = fit(X, y, n_centers=5, refine=False)
    before, hole = net.predict(X), np.where(np.arange(200) == 17, np.nan, 1)
    infinite = X * np.where(np.isnan(hole), np.inf, 1)[:, None]
    for arguments, message in [
        ((infinite, y), "X.*infinity in row 17"),
        ((X, y * hole), "y.*row 17"),
        ((X, y, hole), "sample_weight.*17"),
        ((X, y, -np.ones(200)), "sample_weight"),
        ((X, y, np.zeros(200)), "sample_weight"),
        ((X[:, :2], y[:5]), "y .* 200 rows of X, but has 5"),
        ((X, 1e200 * y), "too large to square"),
        ((X, 1e-200 * y), "y .* too small to square"),
        ((X[:, 0], y), "X must be 2-D"),
        ((X[:0], y[:0]), "X has 0 sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            net.fit(*arguments)
        assert_array_equal(net.predict(X), before)
    for rows, message in [
        (infinite, "X.*infinity in row 17"),
        (X[:1, :2], "X has 2 features, .* expecting 3"),
    ]:
        for method in (net.predict, net.transform, net.gradient):
            with pytest.raises(ValueError, match=message):
                method(rows)


@pytest.mark.parametrize("options", [{"n_centers": 300_000}, {"centers": "all", "sigma": 1}], ids=str)
def test_too_many_centers_are_refused(rng, options):
    with pytest.raises(MemoryError, match=r"300,?000 centres.*\d [GT]i?B.*n_centers"):
        fit(*sample(rng, 300_000, 2), **options)


def test_an_interrupted_fit_leaves_the_last_one(run_python):
    script = """
        import _thread, threading, numpy as np, rbfnet
        X = np.random.default_rng(0).normal(size=(40_000, 12))
        for options in ({}, {"refine": False}, {"centers": "greedy"}, {"solver": "gradient", "ridge": 0}):
            net = rbfnet.RBFNetwork(5).fit(X[:20, :2], X[:20, 0])
            before = net.predict(X[:5, :2])
            threading.Timer(0.1, _thread.interrupt_main).start()
            try:
                net.set_params(n_centers=900, **options).fit(X, np.sin(X).sum(axis=1))
            except KeyboardInterrupt:
                print(np.array_equal(net.predict(X[:5, :2]), before))
    """
    assert run_python(script).split() == ["True"] * 4


def test_any_layout_gives_the_same_fit_and_is_left_alone(data):
    X, y = (array.astype(np.float16).astype(float) for array in data)
    X.flags.writeable = y.flags.writeable = False
    options = dict(n_centers=8, max_iter=5)
    expected = fit(X, y, **options).predict(X)
    layouts = [np.asfortranarray, np.ndarray.tolist, lambda a: a[::-1].copy()[::-1], np.float16, np.float32]
    for convert in [*layouts, lambda a: a.astype(">f8")]:
        assert_array_equal(fit(convert(X), convert(y), **options).predict(X), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_data_frames(data, frame):
    X, y = data
    table = frame(dict(zip("abc", X.T, strict=True)))
    net = fit(table, pd.Series(y), n_centers=8, refine=False)
    assert (list(net.feature_names_in_), net.n_features_in_) == (["a", "b", "c"], 3)
    assert_allclose(net.predict(table), net.predict(X), atol=1e-12)
    for method in (net.predict, net.transform, net.gradient, lambda rows: net.predict(rows, True)):
        with pytest.raises(ValueError, match="same order"):
            method(table[["b", "a", "c"]])
        with pytest.raises(ValueError, match="missing:\n- c"):
            method(table[["a", "b"]])
    assert not hasattr(net.fit(X, y), "feature_names_in_")


@pytest.mark.kernel
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"refine": False, "n_centers": 60, "ridge": 0, "sigma": 3},
        {"basis": "thin_plate", "degree": 1},
        {"basis": "quintic", "refine": False},
        {"basis": "exponential", "covariance": "local_full"},
        {"normalize": True, "norm": "manhattan"},
    ],
    ids=str,
)
@pytest.mark.parametrize("offset", [0, 5e5])
def test_float32_results_are_within_the_guarantee(rng, options, offset):
    X, y = sample(rng, noise=0)
    net = fit(X + offset, y + offset, **{"n_centers": 24, "max_iter": 20} | options)
    queries = (np.vstack([X, 3 * X, net.centers_ - offset]) + offset).astype(np.float32)
    for rows in (queries, queries[:1]):
        single, double = net.predict(rows), net.predict(rows.astype(float))
        assert single.dtype == net.transform(rows).dtype == net.predict(rows, True)[1].dtype == np.float32
        assert (np.abs(single - double) <= 1e-4 * np.ptp(y) + np.spacing(np.abs(single))).all()


def test_no_rows_and_an_output_array(data):
    X, y = data
    net, out = fit(X, y, n_centers=8, refine=False), np.empty(200)
    assert np.shape(net.predict(X[:0], return_std=True)) == (2, 0)
    assert net.transform(X[:0]).shape == (0, 8)
    assert net.predict(X, out=out) is out
    assert_array_equal(out, net.predict(X))
    assert_allclose(net.predict(X[:1]), out[:1], atol=1e-10)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"refine": False, "covariance": "local_full", "centers": "greedy"},
        {"solver": "gradient", "norm": "manhattan", "normalize": "counts"},
    ],
    ids=str,
)
def test_the_same_bits_on_any_thread_count(rng, options):
    X, y = sample(rng, 2500, 4)
    one, three = (fit(X, y, n_centers=50, max_iter=4, n_threads=count, **options) for count in (1, 3))
    assert_array_equal(one.predict(X, True), three.predict(X, True))


@pytest.mark.parametrize("options", [{}, {"refine": False}, {"centers": "all", "sigma": 1}], ids=str)
def test_only_verbose_fits_print(data, capfd, options):
    quiet = fit(*data, max_iter=5, **options)
    assert capfd.readouterr() == ("", "")
    loud = fit(*data, max_iter=5, verbose=True, **options)
    lines = capfd.readouterr().out.splitlines()
    assert lines and all(line.startswith("rbfnet: ") for line in lines)
    assert_array_equal(loud.weights_, quiet.weights_)
