"""How estimators are saved: their parameters, then their fit."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np

from .. import _core
from .._estimator.base import Estimator
from .storage import Storable


class CoreFit(ABC):
    """An object of the core, which is saved and pickled as the plain data that rebuilds it."""

    key: ClassVar[str]  # its name in the file. An estimator holds it as `_{key}_`.
    n_features: int

    @abstractmethod
    def state(self) -> dict[str, Any]: ...

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    def attributes(self) -> dict[str, Any]:
        """The estimator's public attributes."""
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)


class StorableEstimator(Estimator, Storable):
    """Its fit is a `_fit_type` and the feature names, unless it overrides `_store_fit` and `_restore_fit`."""

    _fit_type: ClassVar[type[CoreFit]]

    def _adopt(self, X: object, fit: CoreFit, **attributes: Any) -> Self:
        self._commit(X, fit.n_features, **{f"_{fit.key}_": fit}, **fit.attributes(), **attributes)
        return self

    def _store(self, archive: _core.Archive) -> dict[str, Any]:
        fitted = self._fitted()
        # A user's subclass loads as the class that it extends, without parameters of its own.
        parameters = {
            name: fitted[name] for name in inspect.signature(self._classes[self._stored_as]).parameters
        }
        # A generator's place in its stream is no part of a model.
        if isinstance(parameters.get("random_state"), np.random.Generator | np.random.RandomState):
            parameters["random_state"] = None
        return {"parameters": parameters, **self._store_fit(archive, fitted)}

    @classmethod
    def _restore(cls, archive: _core.Archive, state: dict[str, Any]) -> Self:
        estimator = cls(**state["parameters"])
        estimator._restore_fit(archive, state)
        return estimator

    def _store_fit(self, archive: _core.Archive, fitted: dict[str, Any]) -> dict[str, Any]:
        key = self._fit_type.key
        names = {
            "feature_names": fitted.get("feature_names_in_"),
            "target_names": fitted.get("_target_names_"),
        }
        return {**names, key: fitted[f"_{key}_"].state()}

    def _restore_fit(self, archive: _core.Archive, state: dict[str, Any]) -> None:
        self._adopt(None, self._fit_type.from_state(state[self._fit_type.key]))
        names = {"feature_names_in_": state["feature_names"], "_target_names_": state.get("target_names")}
        vars(self).update({name: value for name, value in names.items() if value is not None})
