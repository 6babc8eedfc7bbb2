"""RBFClassifier: labels, weights of classes, and probabilities."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

import rbfnet
from rbfnet import Model, RBFClassifier
from tests import reference


def blobs(rng, sizes, spread=0.3):
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return 3.0 * np.column_stack(divmod(codes, 6)) + spread * rng.normal(size=(len(codes), 2)), codes


def fit(X, y, sample_weight=None, **options):
    return RBFClassifier(**{"n_threads": 1} | options).fit(X, y, sample_weight)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([False, True]),
        np.array([-7, 0, 2**62]),
        np.array([0.5, 1.5, 2.0]),
        np.array(["cat", "dog", "émeu"]),
        np.array([b"no", b"yes"]),
        np.array(["a", "b", "c"], object),
        np.array(["2020-01-01", "2021-01-01"], "datetime64[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_of_any_type(rng, classes):
    X, codes = blobs(rng, [12] * len(classes))
    net = fit(X, classes[codes])
    assert_array_equal(net.classes_, classes, strict=True)
    assert_array_equal(net.predict(X), classes[codes], strict=True)
    assert net.score(X, classes[codes]) == 1


@pytest.mark.parametrize("column", [list, pd.Series, pd.Categorical, pd.array, pl.Series])
def test_labels_in_any_container(rng, column):
    X, codes = blobs(rng, [12, 12])
    labels = [["no", "yes"][code] for code in codes]
    assert list(fit(X, column(labels)).predict(X)) == labels


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1, np.nan, 1], "missing.*row 2"),
        (["a", None, "b", "a"], "missing.*row 1"),
        (["a", "b", "a", np.nan], "missing.*row 3"),
        (pd.array(["a", pd.NA, "b", "a"]), "missing.*row 1"),
        (["a", 1, "b", 1], "mixes int, str"),
        ([0.1, 0.7, 1.9, 2.3], "continuous"),
        ([0, 1, 0], "4 rows of X, but has 3"),
        (np.eye(4), r"shape \(4, 4\)"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(np.eye(4), labels)


@pytest.mark.parametrize("n", [1, 60])
def test_one_class(rng, n):
    X = rng.normal(size=(n, 2))
    net = fit(X, ["only"] * n)
    assert_array_equal(net.predict(3 * X), ["only"] * n)
    assert_array_equal(net.predict_proba(3 * X), np.ones((n, 1)))


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("sizes", [[1, 1], [1, 1, 1], [2, 2], [60, 1], [30, 30, 1, 1]], ids=str)
def test_classes_of_one_row(rng, sizes, refine):
    X, codes = blobs(rng, sizes)
    net = fit(X, codes, refine=refine)
    assert_allclose(net.predict_proba(X).sum(axis=1), 1)
    assert_array_equal(net.predict(X), codes)


@pytest.mark.parametrize("refine", [False, True])
def test_many_classes(rng, refine):
    net = fit(*blobs(rng, [8] * 30), refine=refine)
    X, codes = blobs(rng, [10] * 30)
    assert net.decision_function(X).shape == (300, 30)
    assert net.score(X, codes) > 0.98


@pytest.mark.parametrize("refine", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_probabilities_follow_from_the_scores_and_are_near_the_true_ones(rng, dtype, n_classes, refine):
    net = fit(*blobs(rng, [300] * n_classes, 1.5), n_centers=12, refine=refine)
    X = blobs(rng, [300] * n_classes, 1.5)[0].astype(dtype)
    scores, probabilities = net.decision_function(X), net.predict_proba(X)
    assert scores.dtype == probabilities.dtype == dtype
    assert_allclose(
        probabilities, expit(np.outer(scores, [-1, 1])) if n_classes == 2 else softmax(scores, 1), atol=1e-6
    )
    assert_allclose(np.exp(net.predict_log_proba(X)), probabilities)
    assert_array_equal(net.predict(X), probabilities.argmax(axis=1))
    truth = softmax(-((X[:, 1:] - 3 * np.arange(n_classes)) ** 2) / (2 * 1.5**2), axis=1)
    assert np.abs(probabilities - truth).mean() < 0.05
    assert np.isfinite(net.predict_log_proba(1e4 * X)).all()
    assert net.predict_proba(X[:0]).shape == (0, n_classes)


@pytest.mark.parametrize("solver", ["cholesky", "gradient"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_given_layer_is_logistic_regression_up_to_calibration(rng, n_classes, solver):
    X, codes = blobs(rng, [50] * n_classes, 1.5)
    weights, layer = rng.uniform(0.5, 2, len(X)), dict(centers=X[:10], sigma=2.0)
    net = fit(X, codes, weights, ridge=0.25, solver=solver, **layer)
    assert_array_equal(net.centers_, X[:10])
    assert (net.sigma_, net.ridge_) == (2, 0.25)
    expected = LogisticRegression(C=2, tol=1e-10).fit(reference.activations(X, **layer), codes, weights)
    ours, theirs = net.weights_.T.ravel(), expected.coef_.ravel()
    sharpness = ours @ theirs / (theirs @ theirs)
    assert 0.5 < sharpness < 2
    assert_allclose(ours / sharpness, theirs, atol=0.02)


@pytest.mark.parametrize("norm", reference.NORMS)
@pytest.mark.parametrize(
    "covariance", ["auto", "spherical", "diagonal", "full", "local_diagonal", "local_full"]
)
def test_fitted_attributes_rebuild_the_scores(rng, covariance, norm):
    X, codes = blobs(rng, [30] * 3)
    X = X * [2, 1] + [1e9, 0]
    net = fit(X, codes, n_centers=8, covariance=covariance, norm=norm, degree=1, max_iter=40)
    model = Model(
        net.centers_, net.weights_, net.bias_, net.linear_, "gaussian", net.sigma_, net.inv_cov_, norm
    )
    assert_allclose(model.predict(X), net.decision_function(X), atol=1e-4)
    assert net.score(X, codes) == 1


def test_class_weights_are_sample_weights(rng):
    X, codes = blobs(rng, [80, 20], 1.5)
    labels, weights, options = (
        np.array(["a", "b"])[codes],
        rng.uniform(1, 2, 100),
        dict(n_centers=6, refine=False),
    )
    for class_weight, factors in [
        ({"b": 4}, [1, 4]),
        ("balanced", weights.sum() / 2 / np.bincount(codes, weights)),
    ]:
        expected = fit(X, labels, weights * np.take(factors, codes), **options).predict_proba(X)
        assert_allclose(
            fit(X, labels, weights, class_weight=class_weight, **options).predict_proba(X),
            expected,
            atol=1e-4,
        )


@pytest.mark.parametrize("refine", [False, True])
def test_balanced_classes_meet_halfway(rng, refine):
    data, options = blobs(rng, [540, 60], 1.5), dict(n_centers=8, refine=refine)
    assert fit(*data, **options).predict_proba([[0, 1.5]])[0, 1] < 0.25
    assert fit(*data, class_weight="balanced", **options).predict_proba([[0, 1.5]])[0, 1] == pytest.approx(
        0.5, abs=0.15
    )


@pytest.mark.parametrize("class_weight", ["even", {"c": 2}, {0: -1}, {0: 0, 1: 0}, [1, 2]], ids=str)
def test_bad_class_weights_are_named(class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        fit(np.eye(4), [0, 1, 0, 1], class_weight=class_weight)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_a_class_of_no_weight_keeps_its_column(rng, n_classes, tmp_path):
    X, codes = blobs(rng, [25] * n_classes)
    kept, options, queries = codes != 1, dict(n_centers=6, max_iter=20, degree=1), np.r_[X, 1e4 * X]
    expected = np.insert(fit(X[kept], codes[kept], **options).predict_proba(queries), 1, 0, axis=1)
    for net in (fit(X, codes, kept, **options), fit(X, codes, class_weight={1: 0}, **options)):
        assert_array_equal(net.classes_, range(n_classes))
        assert_allclose(net.predict_proba(queries), expected, atol=1e-6)
        assert not net.predict_proba(queries.astype(np.float32))[:, 1].any()
        assert_array_equal(net.model_.predict(X), net.decision_function(X))
    fit(X, codes, kept, **options).save(tmp_path / "net.rbf", resumable=True)
    resumed = rbfnet.load(tmp_path / "net.rbf").partial_fit(X, codes)
    assert resumed.predict_proba(X[~kept])[:, 1].mean() > 0.05


def test_target_error_is_that_of_the_probabilities(rng):
    X, codes = blobs(rng, [20] * 5)
    net = fit(X, codes, target_error=0.1, refine=False)
    assert np.sqrt(np.mean((net.predict_proba(X) - np.eye(5)[codes]) ** 2)) <= 0.1


@pytest.mark.parametrize("refine", [False, True])
def test_the_same_bits_on_any_thread_count(rng, refine):
    X, codes = blobs(rng, [700] * 3, 1.5)
    one, three = (fit(X, codes, n_centers=50, refine=refine, max_iter=4, n_threads=count) for count in (1, 3))
    assert_array_equal(one.decision_function(X), three.decision_function(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_beyond_float32_still_give_probabilities(rng, n_classes):
    X = rng.normal(size=(200, 2))
    net = RBFClassifier(10, basis="cubic", refine=False).fit(X, np.digitize(X[:, 0], [0, 1][: n_classes - 1]))
    far = np.float32(1e20 * X)
    with np.errstate(all="raise"):
        np.testing.assert_array_equal(net.predict_proba(far), net.predict_proba(np.float64(far)))
    np.testing.assert_array_equal(net.predict(far), net.predict(np.float64(far)))
    with pytest.raises(ValueError, match="X must lie"):
        net.predict_proba(1e120 * X)
