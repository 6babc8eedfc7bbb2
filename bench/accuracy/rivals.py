"""The other models. Each function takes a problem, and gives an unfitted estimator for it."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn import compose, dummy, ensemble, gaussian_process, linear_model, model_selection, svm
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.gaussian_process import kernels
from sklearn.impute import SimpleImputer
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

from .problem import Problem

RIDGES = np.logspace(-6, 3, 10)


def _text_columns(X: Any) -> list[str]:
    return [] if isinstance(X, np.ndarray) else [c for c in X if not pd.api.types.is_numeric_dtype(X[c])]


def _as_text(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return frame.assign(**{name: frame[name].astype(object).fillna("missing").map(str) for name in columns})


def _on_numbers(problem: Problem, model: Any) -> Any:
    """Behind standardised features, medians for missing cells, and a column for each common level."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    if not (text := _text_columns(problem.X)):
        return make_pipeline(numbers, model)
    levels = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=40, sparse_output=False)
    columns = compose.make_column_transformer((levels, text), remainder=numbers)
    return make_pipeline(FunctionTransformer(_as_text, kw_args={"columns": text}), columns, model)


def _svr(**options: float) -> Any:
    return compose.TransformedTargetRegressor(svm.SVR(**options), transformer=StandardScaler())


class Tuned(BaseEstimator):
    """Tries each setting on 4,000 rows, and fits the best on `n_rows`. A width's `gamma` is per feature."""

    def __init__(self, model: Any, grid: dict[str, list[float]], n_rows: int | None = None) -> None:
        self.model, self.grid, self.n_rows = model, grid, n_rows

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Tuned":
        grid = {key: np.divide(v, X.shape[1] if key.endswith("gamma") else 1) for key, v in self.grid.items()}
        split = model_selection.ShuffleSplit(1, test_size=0.2, random_state=0)
        search = model_selection.GridSearchCV(self.model, grid, cv=split, refit=False).fit(X[:4000], y[:4000])
        self.best_ = clone(self.model).set_params(**search.best_params_)
        self.best_.fit(X[: self.n_rows], y[: self.n_rows])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.best_.predict(X)


def constant(problem: Problem) -> Any:
    return dummy.DummyClassifier() if problem.has_classes else dummy.DummyRegressor()


def linear(problem: Problem) -> Any:
    logistic = linear_model.LogisticRegression(max_iter=1000)
    return _on_numbers(problem, logistic if problem.has_classes else linear_model.RidgeCV(RIDGES))


def plain_svm(problem: Problem) -> Any:
    calibrated = CalibratedClassifierCV(svm.SVC(C=3), cv=3, ensemble=False)
    return _on_numbers(problem, calibrated if problem.has_classes else _svr(C=3, epsilon=0.05))


def tuned_svm(problem: Problem) -> Any:
    model, prefix = (svm.SVC(), "") if problem.has_classes else (_svr(epsilon=0.05), "regressor__")
    grid = {f"{prefix}gamma": [0.3, 1, 3, 10], f"{prefix}C": [1, 10, 100]}
    return _on_numbers(problem, Tuned(model, grid, 16_000))


def nystroem(problem: Problem) -> Any:
    ridge = linear_model.RidgeClassifierCV if problem.has_classes else linear_model.RidgeCV
    model = make_pipeline(Nystroem(n_components=512, random_state=0), ridge(RIDGES))
    return _on_numbers(problem, Tuned(model, {"nystroem__gamma": [0.1, 0.3, 1, 3, 10]}))


def trees(problem: Problem) -> Any:
    forest = ensemble.ExtraTreesClassifier if problem.has_classes else ensemble.ExtraTreesRegressor
    return _on_numbers(problem, forest(60, min_samples_leaf=2, max_features=1.0, random_state=0))


def boosting(problem: Problem) -> Any:
    kinds = ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier
    return _on_numbers(problem, kinds[problem.has_classes](random_state=0))


def catboost(problem: Problem) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    text, kind = _text_columns(problem.X), CatBoostClassifier if problem.has_classes else CatBoostRegressor
    model = kind(cat_features=tuple(text) or None, verbose=0, allow_writing_files=False)
    return make_pipeline(FunctionTransformer(_as_text, kw_args={"columns": text}), model) if text else model


def _process(shape: kernels.Kernel) -> Any:
    kernel = kernels.ConstantKernel(1, (1e-2, 1e6)) * shape
    process = gaussian_process.GaussianProcessRegressor(
        kernel, alpha=1e-8, normalize_y=True, n_restarts_optimizer=1, random_state=0
    )
    return make_pipeline(MinMaxScaler(), process)


def kriging(problem: Problem) -> Any:
    return _process(kernels.RBF(np.full(problem.X.shape[1], 0.5), (2e-2, 1e3)))


def matern_kriging(problem: Problem) -> Any:
    return _process(kernels.Matern(np.full(problem.X.shape[1], 0.5), (2e-2, 1e3), nu=2.5))


Rival = Callable[[Problem], Any]
DEFAULT_RIVALS: dict[str, list[Rival]] = {
    "regression": [linear, plain_svm, trees],
    "classification": [linear, plain_svm, trees],
    "designs": [kriging, matern_kriging],
    "tables": [tuned_svm, nystroem],
}
RIVALS: dict[str, Rival] = {
    rival.__name__: rival
    for rival in (linear, plain_svm, tuned_svm, nystroem, trees, boosting, catboost, kriging, matern_kriging)
}
