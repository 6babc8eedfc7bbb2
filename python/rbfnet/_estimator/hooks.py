"""What scikit-learn asks of an estimator beyond its parameters. Each hook imports it when called."""

import importlib.util
import inspect
import sys
from abc import abstractmethod
from functools import partialmethod
from typing import Any, ClassVar, Self

_ROUTED_METHODS = ("fit", "partial_fit", "predict", "score")


class Hooks:
    _kind: ClassVar[str | None] = None  # "regressor" or "classifier"
    # What `set_output` and the `set_*_request` methods have chosen. It is replaced, never changed.
    _settings: dict[str, Any] = {}  # noqa: RUF012

    @abstractmethod
    def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        is_regressor = self._kind == "regressor"
        return Tags(
            self._kind,
            TargetTags(required=self._kind is not None, multi_output=is_regressor),
            classifier_tags=ClassifierTags() if self._kind == "classifier" else None,
            regressor_tags=RegressorTags() if is_regressor else None,
        )

    @property
    def _estimator_type(self) -> str | None:
        """What versions without tags read. They would take a classifier for a regressor, and score it 0."""
        version = getattr(sys.modules.get("sklearn"), "__version__", "1.6")
        if [int(part) for part in version.split(".")[:2]] < [1, 6]:
            raise ImportError(f"rbfnet needs scikit-learn 1.6 or later, but this is {version}; upgrade it")
        return self._kind

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_clone__(self) -> Self:
        from sklearn.base import clone

        twin = type(self)(**clone(self.get_params(deep=False), safe=False))
        if self._settings:
            twin._settings = self._settings
        return twin

    def _repr_html_(self) -> str | None:
        """scikit-learn's diagram, for notebooks. With None, they show the plain text."""
        if importlib.util.find_spec("sklearn") is None:
            return None
        from sklearn import get_config
        from sklearn.utils import estimator_html_repr

        return str(estimator_html_repr(self)) if get_config()["display"] == "diagram" else None

    def get_metadata_routing(self) -> Any:
        """The arguments, such as `sample_weight`, that a pipeline or a search is to pass on."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(type(self).__name__)
        for method in _ROUTED_METHODS:
            for name, alias in self._requests(method).items():
                getattr(request, method).add_request(param=name, alias=alias)
        return request

    def _requests(self, method: str) -> dict[str, Any]:
        parameters = inspect.signature(getattr(self, method)).parameters if hasattr(self, method) else {}
        optional = [name for name, p in parameters.items() if p.default is not p.empty and name != "y"]
        return {**dict.fromkeys(optional), **self._settings.get(method, {})}

    def _set_request(self, method: str, **aliases: bool | str | None) -> Self:
        """For each argument: True, False, None to raise if it is passed, or the name to take it from."""
        from sklearn import get_config
        from sklearn.utils.metadata_routing import UNCHANGED

        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError("requests need sklearn.set_config(enable_metadata_routing=True)")
        requests = self._requests(method)
        for name in aliases.keys() - requests.keys():
            raise TypeError(f"{method} has no argument {name!r} to request; it has {list(requests)}")
        requests |= {name: alias for name, alias in aliases.items() if alias is not UNCHANGED}
        self._settings = self._settings | {method: requests}
        return self

    set_fit_request = partialmethod(_set_request, "fit")
    set_partial_fit_request = partialmethod(_set_request, "partial_fit")
    set_predict_request = partialmethod(_set_request, "predict")
    set_score_request = partialmethod(_set_request, "score")
