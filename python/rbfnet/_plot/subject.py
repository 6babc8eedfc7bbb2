"""A network with the rows that it is drawn against, once both are checked."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Floats, as_integer, as_numbers, as_table, feature_names
from .._model.model import Model
from .._model.modeled import Modeled
from .._model.units import as_sigma

_MOST_POINTS = 5000  # more only hide each other


def sample(count: int) -> NDArray[np.int64]:
    """In random order, so that the first few are typical and no class is painted over the others."""
    return np.random.default_rng(0).choice(count, min(count, _MOST_POINTS), replace=False)


class Subject:
    def __init__(self, network: Model | Modeled, X: ArrayLike | None) -> None:
        if not isinstance(network, Model | Modeled):
            raise TypeError(
                "network must be an RBFNetwork, RBFClassifier, GRNN, PNN or Model, "
                f"but is a {type(network).__name__}"
            )
        state: dict[str, Any] = network._fitted() if isinstance(network, Modeled) else {"model_": network}
        self.model: Model = state["model_"]
        self.classes: NDArray[Any] | None = state.get("classes_")
        self.centers = self.model.centers
        m, d = self.centers.shape
        self.sigma = np.broadcast_to(as_sigma(self.model.sigma, m, d), (m, d))

        rows = np.empty((0, d))
        if X is not None:
            rows = network._queries(X, state, as_numbers) if isinstance(network, Modeled) else _table(X, d)
            if len(rows) == 0:
                raise ValueError(f"X must have at least one row, but has shape {rows.shape}")
            _core.require_finite(rows, "X", 0)
        self.n_rows = len(rows)
        self.picks = sample(len(rows))
        self.rows: Floats = rows[self.picks].astype(np.float64)
        self.names = list(state.get("feature_names_in_", feature_names(X) or [f"x{k}" for k in range(d)]))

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
