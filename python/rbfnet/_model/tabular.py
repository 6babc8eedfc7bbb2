"""Estimators whose X may be a table of mixed columns."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.cells import Table
from .._data.inputs import Conversion, Floats, Numbers, as_floats
from .._data.schema import Schema, open_table
from .._estimator.base import require_same_names
from .modeled import Modeled


class Tabular(Modeled):
    """Rows from `_queries` are for `model_` alone: the estimator would take their positions for values."""

    @property
    def categories_(self) -> dict[str | int, NDArray[Any]]:
        """The levels of each categorical column, by name or else by position. `model_` takes their index."""
        state = self._fitted()
        keys = state.get("feature_names_in_", range(state["n_features_in_"]))
        return {keys[index]: levels.as_array() for index, levels in self._schema(state).categories().items()}

    @staticmethod
    def _schema(state: dict[str, Any]) -> Schema:
        return state.get("_schema_") or Schema.of_numbers(state["n_features_in_"])

    @staticmethod
    def _learn_columns(
        X: ArrayLike, categorical: object, takes_categories: bool
    ) -> tuple[Numbers, dict[str, Any]]:
        """The rows of a first table, and the attributes that describe its columns."""
        table = open_table(X)
        schema, rows = Schema.before(table, categorical, takes_categories).extended(table)
        names = {"feature_names_in_": np.array(table.names, object)} if table.names else {}
        return rows, {"_schema_": schema, "n_features_in_": table.shape[1], **names}

    def _more_rows(self, X: ArrayLike, state: dict[str, Any]) -> tuple[Numbers, Schema]:
        schema, rows = self._schema(state).extended(self._open(X, state))
        return rows, schema

    def _queries(self, X: ArrayLike, state: dict[str, Any], convert: Conversion = as_floats) -> Floats:
        schema = self._schema(state)
        if type(X) is np.ndarray and X.dtype.kind == "f" and schema.is_numeric:
            return super()._queries(X, state, convert)
        return convert(schema.read(self._open(X, state)), "X")

    def _open(self, X: ArrayLike, state: dict[str, Any]) -> Table:
        table = open_table(X)
        require_same_names(table.names, state)
        self._require_width(table.shape[1], state)
        return table

    def _store_fit(self, archive: _core.Archive, fitted: dict[str, Any]) -> dict[str, Any]:
        return super()._store_fit(archive, fitted) | {"schema": self._schema(fitted).state()}

    def _restore_fit(self, archive: _core.Archive, state: dict[str, Any]) -> None:
        super()._restore_fit(archive, state)
        if "schema" in state:
            vars(self)["_schema_"] = Schema.from_state(state["schema"], self.n_features_in_)
