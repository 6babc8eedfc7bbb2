"""Tkachenko's "functional on a set of tabular functions"."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Floats, as_columns, as_flag, as_floats, as_integer, as_name, as_table, as_threads
from .._estimator.mixins import Regressor, named_targets
from .._estimator.parameters import with_parameters
from .._io.estimator import CoreFit, StorableEstimator


class _Series(CoreFit):
    key = "series"

    def __init__(self, core: _core.FtfNetwork, is_flat: bool) -> None:
        self.core, self.is_flat, self.n_features = core, is_flat, core.n_inputs

    def state(self) -> dict[str, Any]:
        return self.core.parts() | {"is_flat": self.is_flat}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        core = _core.FtfNetwork(
            as_floats(state["centers"], "centers"),
            as_floats(state["scales"], "scales"),
            as_table(state["probes"], "probes"),
            as_table(state["directions"], "directions"),
            [as_table(curve, "a curve") for curve in state["curves"]],
            as_floats(state["errors"], "errors"),
        )
        return cls(core, as_flag(state["is_flat"], "is_flat"))

    def attributes(self) -> dict[str, Any]:
        errors = self.core.errors
        return {
            "n_terms_": self.core.n_terms,
            "error_estimate_": float(errors[0]) if self.is_flat else errors,
        }


@with_parameters
class FTFNetwork(Regressor, StorableEstimator, stored_as="FTFNetwork"):
    """A regression built in one pass, with no iteration or randomness, as a series expansion of [X | y].

    Each term projects the inputs on a base row and bends the result with a curve. The formulas are a
    reconstruction from an incomplete description.

    Parameters
    ----------
    degree : of the curves' polynomials, from 1 to 16; "table" has none
    variant : "refit" fits each term's direction by least squares, and is ordinary least squares at degree 1;
        "classic" uses the base row itself; "table" is "classic" with curves through every training row
    n_threads : None for the cores that this process may use, or an int

    Attributes
    ----------
    error_estimate_ : the RMS residual on the training rows, in the units of `y`; (k,) for k outputs
    n_terms_, n_features_in_, feature_names_in_
    """

    degree: int = 3
    variant: str = "refit"
    _: KW_ONLY
    n_threads: int | None = None

    _fit_type = _Series

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`y` is (n,) or (n, k)."""
        self._require_targets(y)
        rows, targets = as_table(X, "X"), as_columns(y, "y")
        variant, degree = as_name(self.variant, "variant"), as_integer(self.degree, "degree", most=16)
        core = _core.train_ftf(rows, targets, variant, degree, as_threads(self.n_threads))
        return self._adopt(X, _Series(core, targets.ndim == 1), **named_targets(y))

    def predict(self, X: ArrayLike) -> Floats:
        """In the shape of `y`; float32 if `X` is. Beyond the training rows the curves go on straight."""
        state = self._fitted()
        series: _Series = state["_series_"]
        outputs = series.core.predict(self._queries(X, state), as_threads(self.n_threads))
        return outputs[:, 0] if series.is_flat else outputs

    def is_foreign(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row, in any term, projects more than half the training rows' range outside it."""
        state = self._fitted()
        series: _Series = state["_series_"]
        return series.core.is_foreign(self._queries(X, state), as_threads(self.n_threads))
