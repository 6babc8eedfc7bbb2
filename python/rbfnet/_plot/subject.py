"""A network with the rows that it is drawn against, once both are checked."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Floats, as_columns, as_integer, as_numbers, as_table, feature_names
from .._data.schema import Schema
from .._model.model import Model
from .._model.modeled import Modeled
from .._model.units import as_sigma
from .._train.regressor import RBFNetwork
from .pipelines import PipelineInput, last_step

Drawable = Any  # a Model, an estimator that has one, or a pipeline that ends in such an estimator

_MOST_POINTS = 5000  # more only hide each other


def sample(count: int) -> NDArray[np.int64]:
    """In random order, so that the first few are typical and no class is painted over the others."""
    return np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False)


class Subject:
    """Its rows and its functions' arguments are matrices, as `Schema` describes them."""

    def __init__(self, network: Drawable, X: ArrayLike | None) -> None:
        last = last_step(network)
        if not isinstance(last, Model | Modeled):
            raise TypeError(
                "network must be an RBFNetwork, RBFClassifier, GRNN, PNN or Model, or a pipeline that ends "
                f"in one, but is a {type(last).__name__}"
            )
        state: dict[str, Any] = last._fitted() if isinstance(last, Modeled) else {"model_": last}
        self.model: Model = state["model_"]
        self.classes: NDArray[Any] | None = state.get("classes_")
        self.kind: str = state.get("report_", {}).get("model", "network")
        self.n_outputs: int = self.model._core.n_outputs
        self.has_spread = isinstance(last, RBFNetwork)
        self.is_pipeline = last is not network
        rows = self._open_pipeline(network, X) if self.is_pipeline else self._open(last, state, X)
        if X is not None and len(rows) == 0:
            raise ValueError(f"X must have at least one row, but has shape {rows.shape}")
        self.all_rows, self.n_rows, self.picks = rows, len(rows), sample(len(rows))
        self.rows: Floats = rows[self.picks].astype(np.float64)

        # A plane's units have no weight, and a pipeline's lie in other columns than those drawn.
        self.has_units = self.kind in ("network", "process") and not self.is_pipeline
        coordinates, self.encoder = self.model.centers, self.model.encoder
        self.centers = self.encoder.decode(coordinates) if self.encoder else coordinates
        self.sigma = np.broadcast_to(as_sigma(self.model.sigma, *coordinates.shape), coordinates.shape)

    def _open(self, network: Model | Modeled, state: dict[str, Any], X: ArrayLike | None) -> Floats:
        d = self.model._core.n_features
        self.schema: Schema = state.get("_schema_") or Schema.of_numbers(d)
        self.names = list(state.get("feature_names_in_", feature_names(X) or [f"x{k}" for k in range(d)]))
        self._network: Any = network if isinstance(network, Model) else copy.copy(network)
        if isinstance(network, Modeled):
            vars(self._network).pop("_schema_", None)  # so that it takes matrices
        if X is None:
            return np.empty((0, d))
        rows = network._queries(X, state, as_numbers) if isinstance(network, Modeled) else _table(X, d)
        _core.require_finite(np.where(np.isnan(rows), 0, rows) if self.model.encoder else rows, "X", 0)
        return rows

    def _open_pipeline(self, pipeline: Any, X: ArrayLike | None) -> Floats:
        if X is None:
            raise ValueError("a pipeline is drawn over the columns of X, but X is None")
        self._network, self._input = pipeline, PipelineInput(X)
        self.schema = self._input.schema
        self.names = self._input.names or [f"x{k}" for k in range(len(self.schema.columns))]
        return self._input.matrix

    def _call(self, method: str, rows: Floats, **options: Any) -> Any:
        return getattr(self._network, method)(
            self._input.table(rows) if self.is_pipeline else rows, **options
        )

    def predict(self, rows: Floats) -> Floats:
        """(n, k): the outputs, or a classifier's probabilities."""
        outputs = self._call("predict" if self.classes is None else "predict_proba", rows)
        return np.asarray(outputs, np.float64).reshape(len(rows), -1)

    def predict_with_spread(self, rows: Floats, output: int) -> Floats:
        """One output in a column, and its spread in a second where the network has one."""
        if not self.has_spread:
            return self.predict(rows)[:, [output]]
        parts = self._call("predict", rows, return_std=True)
        return np.column_stack([part.reshape(len(rows), -1)[:, output] for part in parts])

    def targets(self, y: ArrayLike, output: int) -> Floats:
        self.require_rows()
        targets, shape = as_columns(y, "y"), (self.n_rows, self.n_outputs)
        if len(targets) != shape[0] or targets.size != shape[0] * shape[1]:
            raise ValueError(
                f"y must have {shape[0]} rows of {shape[1]} outputs, but has shape {targets.shape}"
            )
        _core.require_finite(targets, "y", 0)
        return targets.reshape(shape)[:, output].astype(np.float64)

    def target_name(self, y: object, output: int) -> str:
        if names := feature_names(y):
            return names[output]
        if isinstance(name := getattr(y, "name", None), str) and name:
            return name
        return f"y{output}" if self.n_outputs > 1 else "y"

    def require_rows(self) -> None:
        if not self.n_rows:
            raise ValueError("y needs the rows X that it belongs to, but X is None")

    def require_regression(self, output: int) -> int:
        if self.classes is not None:
            raise TypeError("network must be a regression, but is a classifier; use decision_regions")
        return as_integer(output, "output", least=0, most=self.n_outputs - 1)

    def index(self, feature: object, argument: str) -> int:
        """The place of a feature that is given by its name or its place."""
        if not isinstance(feature, str):
            return as_integer(feature, argument, least=0, most=len(self.names) - 1)
        if feature not in self.names:
            raise ValueError(f"{argument} must name features among {self.names[:12]}, but has {feature!r}")
        return self.names.index(feature)


def _table(X: ArrayLike, d: int) -> Floats:
    rows = as_table(X, "X", as_numbers)
    if rows.shape[1] != d:
        raise ValueError(f"X must have the network's {d} features, but has {rows.shape[1]}")
    return rows
