"""The estimators inside scikit-learn's machinery."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from rbfnet import GRNN, PNN, RBFClassifier, RBFNetwork

ESTIMATORS = [RBFNetwork, RBFClassifier]


@pytest.fixture
def data(rng):
    X = rng.normal(size=(150, 2))
    return X, (X.prod(axis=1) > 0).astype(int)


@pytest.mark.filterwarnings("ignore:.*does not inherit from", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [*ESTIMATORS, GRNN, PNN])
def test_the_checks_of_scikit_learn(estimator):
    results = estimator_checks.check_estimator(estimator(), on_fail=None)
    failures = {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}
    if estimator in ESTIMATORS:  # repeated rows change the folds
        failures.pop("check_sample_weight_equivalence_on_dense_data", None)
    assert not failures
    assert sum(each["status"] == "passed" for each in results) > 50


@pytest.mark.parametrize("net", [*(each(8, refine=False) for each in ESTIMATORS), GRNN(), PNN()], ids=repr)
def test_column_names_are_checked_as_scikit_learn_does(net):
    estimator_checks.check_dataframe_column_names_consistency(type(net).__name__, net)


def test_each_is_known_for_what_it_is():
    assert is_regressor(RBFNetwork()) and not is_classifier(RBFNetwork())
    assert is_classifier(RBFClassifier()) and not is_regressor(RBFClassifier())


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_grid_search_over_a_pipeline(data, estimator):
    pipeline = make_pipeline(StandardScaler(), estimator(refine=False, n_threads=1))
    name = f"{estimator.__name__.lower()}__n_centers"
    search = GridSearchCV(pipeline, {name: [1, 20]}, cv=3).fit(*data)
    assert search.best_params_ == {name: 20}
    assert len(search.best_estimator_[-1].centers_) == 20


def test_scorers_that_need_probabilities(data):
    assert cross_val_score(RBFClassifier(12, refine=False), *data, cv=3, scoring="roc_auc").min() > 0.95


def test_the_hidden_layer_as_a_step_of_a_pipeline(data):
    X, y = data
    net = RBFNetwork(10, ridge=0.1, degree=0, refine=False)
    pipeline = make_pipeline(net, Ridge(0.1)).fit(X, y)
    np.testing.assert_allclose(pipeline.predict(X), net.predict(X), atol=1e-9)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_clone_has_the_parameters_and_not_the_fit(data, estimator):
    X, y = data
    net = estimator(centers=X[:9], sigma=[[1.0, 2.0]], basis="cauchy").fit(X, y)
    twin = clone(net)
    np.testing.assert_equal(twin.get_params(), net.get_params())
    for method in (twin.predict, twin.transform, twin.gradient):
        with pytest.raises(NotFittedError):
            method(X)
    assert not hasattr(twin, "centers_")
    np.testing.assert_array_equal(twin.fit(X, y).weights_, net.weights_)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_copies_predict_the_same_bits(data, estimator, duplicate):
    X, y = pd.DataFrame(data[0], columns=["a", "b"]), data[1]
    net = estimator(10, max_iter=10).fit(X, y)
    twin = duplicate(net)
    assert twin.report_ == net.report_
    assert list(twin.feature_names_in_) == ["a", "b"]
    for rows in (X, X.astype(np.float32)):
        np.testing.assert_equal(twin.value_and_gradient(rows), net.value_and_gradient(rows))
    if estimator is RBFNetwork:
        np.testing.assert_equal(twin.predict(X, return_std=True), net.predict(X, return_std=True))


def test_parameters_by_name():
    net = RBFNetwork()
    assert repr(net) == "RBFNetwork()"
    assert repr(net.set_params(n_centers=5, basis="cubic")) == "RBFNetwork(n_centers=5, basis='cubic')"
    assert RBFClassifier().get_params() | {"loss": "squared"} == RBFNetwork().get_params() | {
        "class_weight": None
    }
    with pytest.raises(ValueError, match="no parameter 'gamma'"):
        net.set_params(gamma=1)


def test_score_is_r_squared(rng, data):
    X, y, weights = data[0], np.sin(2 * data[0]), rng.uniform(0, 2, 150)
    net = RBFNetwork(6, refine=False).fit(X, y)
    assert net.score(X, y, weights) == pytest.approx(r2_score(y, net.predict(X), sample_weight=weights))
    assert net.score(X, np.full_like(y, 0.1)) == 0
    with pytest.raises(ValueError, match=r"y must have shape \(150, 2\)"):
        net.score(X, y[:, 0])


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("weight", [np.nan, -1, 0])
def test_scores_refuse_bad_weights(data, estimator, weight):
    net = estimator(4, refine=False).fit(*data)
    with pytest.raises(ValueError, match="sample_weight must"):
        net.score(*data, np.full(150, weight))
