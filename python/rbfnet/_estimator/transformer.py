"""The names of a transformer's outputs, and the kind of table that holds them."""

import importlib
import sys
from abc import abstractmethod
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.inputs import Floats
from .base import Estimator

_CONTAINERS = ("default", "pandas", "polars")


class Transformer(Estimator):
    @abstractmethod
    def _count_features_out(self, state: dict[str, Any]) -> int: ...

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """The names of the columns of `transform`: the class's name in lower case, and a number."""
        state = self._fitted()
        if input_features is not None:
            given = np.asarray(input_features, object).tolist()
            if given != list(state.get("feature_names_in_", given)):
                raise ValueError(f"input_features is not equal to feature_names_in_, but is {given[:12]}")
            if len(given) != state["n_features_in_"]:
                raise ValueError(
                    f"input_features should have length equal to number of features "
                    f"({state['n_features_in_']}), got {len(given)}"
                )
        return self._names_out(self._count_features_out(state))

    def set_output(self, *, transform: Literal["default", "pandas", "polars"] | None = None) -> Self:
        """Choose what `transform` returns: an array by default, or a data frame. None changes nothing."""
        if transform is not None:
            if transform not in _CONTAINERS:
                raise ValueError(f"transform must be one of {_CONTAINERS} or None, but is {transform!r}")
            self._settings = self._settings | {"output": transform}
        return self

    def _names_out(self, count: int) -> NDArray[np.object_]:
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(count)], object)

    def _contained(self, values: Floats, X: object) -> Any:
        """`values`, transformed from `X`, as `set_output` or else scikit-learn's configuration asks."""
        container = self._settings.get("output")
        if container is None and (sklearn := sys.modules.get("sklearn")):
            container = sklearn.get_config()["transform_output"]
        if container in (None, "default"):
            return values
        library, names = importlib.import_module(container), self._names_out(values.shape[1])
        if container == "polars":
            return library.DataFrame(values, names.tolist(), orient="row")
        return library.DataFrame(
            values, X.index if isinstance(X, library.DataFrame) else None, names, copy=False
        )

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float64", "float32"])
        return tags
