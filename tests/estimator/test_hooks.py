"""Every estimator under scikit-learn's routing, output and display hooks, and under Dask's hashing."""

import pickle

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from dask.base import tokenize
from sklearn.base import clone
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

import rbfnet
from rbfnet import GRNN, PNN, RMLP, FTFNetwork, Hopfield, KohonenMap, RBFClassifier, RBFNetwork, Shepard

NETWORKS = [RBFNetwork(8, refine=False), RBFClassifier(8, refine=False)]
REGRESSORS = [NETWORKS[0], GRNN(), Shepard(), FTFNetwork()]
SMALL_RMLP = RMLP(hidden=(), n_restarts=1, max_iter=3)
EVERY = [*REGRESSORS, NETWORKS[1], PNN(), KohonenMap((2, 3)), Hopfield(), SMALL_RMLP]


def each(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda each: type(each).__name__)


def fitted(estimator, seed=0):
    X = np.random.default_rng(seed).normal(size=(60, 3))
    return clone(estimator).fit(np.sign(X) if isinstance(estimator, Hopfield) else X, 1.0 * (X[:, 0] > 0))


@pytest.fixture
def frame(rng):
    return pd.DataFrame(rng.normal(size=(90, 2)), columns=["a", "<b>"], index=np.arange(90)[::-1])


@each(EVERY)
def test_dask_neither_confuses_two_fits_nor_strips_one(estimator):
    first, second = fitted(estimator), fitted(estimator, seed=1)
    assert len({tokenize(estimator), tokenize(first), tokenize(second), tokenize(first)}) == 3
    check_is_fitted(dask.compute(first, dask.delayed(0))[0])
    check_is_fitted(dask.delayed(lambda net: net)(first).compute())


@each(EVERY)
def test_fitted_state_and_display(estimator):
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    check_is_fitted(net := fitted(estimator))
    for shown in estimator, net, make_pipeline(StandardScaler(), net):
        assert type(estimator).__name__ in shown._repr_html_()
    with sklearn.config_context(display="text"):
        assert net._repr_html_() is None


def test_the_display_keeps_text_as_text():
    assert "<img" not in RBFClassifier(class_weight={"<img src=x>": 2})._repr_html_()


@each(EVERY)
def test_an_old_scikit_learn_is_refused(estimator, monkeypatch):
    assert estimator._estimator_type == sklearn.utils.get_tags(estimator).estimator_type
    monkeypatch.setattr(sklearn, "__version__", "1.5.2")
    with pytest.raises(ImportError, match=r"1\.6 or later, but this is 1\.5\.2"):
        getattr(estimator, "_estimator_type", None)  # as its is_classifier does


@each(NETWORKS)
@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize(
    "check",
    [
        "set_output_transform",
        "set_output_transform_pandas",
        "set_output_transform_polars",
        "global_output_transform_pandas",
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "get_feature_names_out_error",
    ],
)
def test_named_outputs_as_scikit_learn_checks_them(estimator, check):
    getattr(estimator_checks, f"check_{check}")(type(estimator).__name__, clone(estimator))


def test_a_union_gives_a_frame_and_a_clone_remembers_to(frame):
    union = clone(make_union(StandardScaler(), RBFNetwork(2, refine=False)).set_output(transform="pandas"))
    result = union.fit_transform(frame, frame.a)
    assert list(result.columns[2:]) == ["rbfnetwork__rbfnetwork0", "rbfnetwork__rbfnetwork1"]
    assert result.index.equals(frame.index)


@each([*NETWORKS, GRNN(), PNN()])
def test_weights_are_routed_only_on_request(estimator, frame, rng):
    X, y, weights = frame.to_numpy(), 1.0 * (frame.a > 0).to_numpy(), rng.uniform(0.1, 3, 90)
    method = "predict_proba" if hasattr(estimator, "predict_proba") else "predict"
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        clone(estimator).set_fit_request(sample_weight=True)
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(clone(estimator)).fit(X, y, sample_weight=weights)
        with pytest.raises(TypeError, match="no argument 'weight'"):
            clone(estimator).set_fit_request(weight=True)
        net = pickle.loads(pickle.dumps(clone(estimator).set_fit_request(sample_weight="w")))
        routed = cross_val_predict(net, X, y, cv=KFold(2), params={"w": weights}, method=method)
        search = GridSearchCV(net.set_score_request(sample_weight="w"), {"random_state": [0]}, cv=KFold(2))
        score = search.fit(X, y, w=weights).cv_results_["split0_test_score"][0]
    direct = clone(estimator).fit(X[45:], y[45:], weights[45:])
    np.testing.assert_array_equal(routed[:45], getattr(direct, method)(X[:45]))
    assert score == direct.score(X[:45], y[:45], weights[:45])


@each([*REGRESSORS, PNN(), KohonenMap((2, 3))])
def test_the_names_of_an_arrow_table_are_checked(estimator, frame):
    table = pa.Table.from_pandas(frame, preserve_index=False)
    net = clone(estimator).fit(table, 1.0 * (frame.a > 0))
    np.testing.assert_array_equal(net.predict(table), net.predict(frame))
    with pytest.raises(ValueError, match="same order"):
        net.predict(table.select(["<b>", "a"]))


@each(REGRESSORS)
def test_the_names_of_targets_are_checked(estimator, frame, tmp_path):
    clone(estimator).fit(frame, frame).save(tmp_path / "net.rbf")
    net = rbfnet.load(tmp_path / "net.rbf")
    assert net.score(frame, frame) == net.score(frame, frame.to_numpy()) > 0.5
    with pytest.raises(ValueError, match="in that order"):
        net.score(frame, frame[["<b>", "a"]])
    net.fit(frame, frame.to_numpy()).score(frame, frame[["<b>", "a"]])


@each(REGRESSORS)
@pytest.mark.parametrize("hold", [np.asarray, pd.DataFrame])
def test_a_score_does_not_depend_on_the_type_of_x(estimator, rng, hold):
    X = rng.normal(size=(200, 2)).astype(np.float32)
    y = 1.7e9 + 10 * X[:, 0].astype(float)
    net = clone(estimator).fit(X, y)
    assert net.score(hold(X), y) == pytest.approx(r2_score(y, net.predict(X.astype(float))))
    assert net.score(hold(X), y) > 0.9
