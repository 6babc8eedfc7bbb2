"""scikit-learn's estimator protocol, without importing scikit-learn until it asks."""

import importlib
import inspect
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.inputs import Conversion, Floats, as_floats, as_sample_weights, as_table, feature_names
from .hooks import Hooks


class Estimator(Hooks):
    """Parameters are the constructor's arguments, stored untouched; fitted attributes end in `_`."""

    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: p.default for name, p in inspect.signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        known = self._defaults()
        for name in params.keys() - known.keys():
            raise ValueError(f"{type(self).__name__} has no parameter {name!r}; it has {', '.join(known)}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        params = self.get_params()
        changed = (name for name, default in self._defaults().items() if repr(params[name]) != repr(default))
        with np.printoptions(threshold=8, edgeitems=2):
            return f"{type(self).__name__}({', '.join(f'{name}={params[name]!r}' for name in changed)})"

    def _fitted(self) -> dict[str, Any]:
        """The attributes of one fit, even while another thread finishes the next."""
        state = self.__dict__
        if "n_features_in_" not in state:
            error = sklearn_class("NotFittedError", ValueError, AttributeError)
            raise error(f"This {type(self).__name__} is not fitted yet; call fit first")
        return state

    def _commit(self, X: object, n_features: int, **fitted: Any) -> None:
        """Replace the last fit with a new one, in a single step."""
        kept = {name: value for name, value in vars(self).items() if not name.endswith("_")}
        if (names := feature_names(X)) is not None:
            fitted["feature_names_in_"] = np.array(names, dtype=object)
        self.__dict__ = {**kept, **fitted, "n_features_in_": n_features}

    def _queries(self, X: ArrayLike, state: dict[str, Any], convert: Conversion = as_floats) -> Floats:
        """The rows of `X`, once its columns are known to be those of the fit."""
        if type(X) is not np.ndarray:
            require_same_names(feature_names(X), state)
        rows = as_table(X, "X", convert)
        self._require_width(rows.shape[1], state)
        return rows

    def _require_width(self, n_columns: int, state: dict[str, Any]) -> None:
        if n_columns != state["n_features_in_"]:
            raise ValueError(
                f"X has {n_columns} features, but {type(self).__name__} is expecting "
                f"{state['n_features_in_']} features as input"
            )


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Sample weights for arithmetic done here, where the core does not get to check them."""
    weights = as_sample_weights(sample_weight, n_rows)
    if n_rows == 0:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required")
    if weights is None:
        return np.ones(n_rows)
    if not (is_valid := np.isfinite(weights) & (weights >= 0)).all():
        row = int(np.argmin(is_valid))
        raise ValueError(f"sample_weight must be finite and not negative, but is {weights[row]} in row {row}")
    if not weights.any():
        raise ValueError("sample_weight must have a positive value, but all weights are zero")
    return weights


def sklearn_class(name: str, *bases: type[Exception]) -> Any:
    """An exception or warning of scikit-learn's where that is installed; otherwise one with its bases."""
    try:
        return getattr(importlib.import_module("sklearn.exceptions"), name)
    except ImportError:
        return type(name, bases, {})


def require_same_names(given: list[str] | None, state: dict[str, Any]) -> None:
    if given is None or given == (fitted := list(state.get("feature_names_in_", given))):
        return
    message = "The feature names should match those that were passed during fit.\n"
    for heading, names in (
        ("Feature names unseen at fit time", set(given) - set(fitted)),
        ("Feature names seen at fit time, yet now missing", set(fitted) - set(given)),
    ):
        if names:
            message += f"{heading}:\n" + "".join(f"- {name}\n" for name in sorted(names)[:5])
    if set(given) == set(fitted):
        message += "Feature names must be in the same order as they were in fit.\n"
    raise ValueError(f"{message}X has the columns {list(given)[:12]}; fit saw {list(fitted)[:12]}")
