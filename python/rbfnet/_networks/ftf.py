"""Tkachenko's "functional on a set of tabular functions"."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Floats, as_columns, as_flag, as_floats, as_integer, as_name, as_table, as_threads
from .._estimator.mixins import Regressor
from .._io.storage import Storable


class _Series:
    """The core's network, which pickles as its parts."""

    def __init__(self, core: _core.FtfNetwork, is_flat: bool) -> None:
        self.core, self.is_flat = core, is_flat

    def __getstate__(self) -> dict[str, Any]:
        return self.core.parts() | {"is_flat": self.is_flat}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(_rebuild(state)))


def _rebuild(state: dict[str, Any]) -> _Series:
    core = _core.FtfNetwork(
        as_floats(state["centers"], "centers"),
        as_floats(state["scales"], "scales"),
        as_table(state["probes"], "probes"),
        as_table(state["directions"], "directions"),
        [as_table(curve, "a curve") for curve in state["curves"]],
        as_floats(state["errors"], "errors"),
    )
    return _Series(core, as_flag(state["is_flat"], "is_flat"))


@dataclass(eq=False, repr=False)
class FTFNetwork(Regressor, Storable, stored_as="FTFNetwork"):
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

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`y` is (n,) or (n, k)."""
        self._require_targets(y)
        rows, targets = as_table(X, "X"), as_columns(y, "y")
        variant, degree = as_name(self.variant, "variant"), as_integer(self.degree, "degree", most=16)
        core = _core.train_ftf(rows, targets, variant, degree, as_threads(self.n_threads))
        self._adopt(X, _Series(core, targets.ndim == 1))
        return self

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

    def _adopt(self, X: object, series: _Series) -> None:
        core = series.core
        error = float(core.errors[0]) if series.is_flat else core.errors
        self._commit(X, core.n_inputs, _series_=series, n_terms_=core.n_terms, error_estimate_=error)

    def _store(self, archive: _core.Archive) -> dict[str, Any]:
        state = self._fitted()
        return {
            "parameters": self._stored_parameters(state),
            "feature_names": state.get("feature_names_in_"),
            "series": state["_series_"].__getstate__(),
        }

    @classmethod
    def _restore(cls, archive: _core.Archive, state: dict[str, Any]) -> Self:
        network = cls(**state["parameters"])
        network._adopt(None, _rebuild(state["series"]))
        if state["feature_names"] is not None:
            network.feature_names_in_ = state["feature_names"]
        return network
