"""What `return_std` knows about a fit."""

from typing import Any, Self

from .. import _core
from .._data.inputs import Floats, as_threads
from .model import Model
from .units import new_result


class Uncertainty:
    def __init__(self, core: _core.Uncertainty, model: Model) -> None:
        self._core, self._model = core, model

    def spread(self, rows: Floats, predictions: Floats, n_threads: int | None) -> Floats:
        spreads = new_result(predictions.shape, rows)
        self._core.spread(self._model._core, rows, predictions, spreads, as_threads(n_threads))
        return spreads

    def store(self, archive: _core.Archive) -> None:
        archive.put_uncertainty(self._core)

    @classmethod
    def restore(cls, archive: _core.Archive, model: Model) -> Self:
        return cls(archive.get_uncertainty(model._core), model)

    def __reduce__(self) -> tuple[Any, ...]:
        archive = _core.Archive()
        self.store(archive)
        return self._unpickle, (archive.serialize(), self._model)

    @classmethod
    def _unpickle(cls, data: bytes, model: Model) -> Self:
        return cls.restore(_core.Archive.parse(data), model)
