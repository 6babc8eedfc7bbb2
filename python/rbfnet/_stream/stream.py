"""The sums over all rows seen, from which `partial_fit` and `rbfnet.dask` solve for the weights."""

import dataclasses
import functools
import time
from typing import Any, Self

import numpy as np

from .. import _core
from .._model.classes import score_shape
from .._model.model import Model
from .._model.uncertainty import Uncertainty
from .block import Block

_SOLVED = ("model_", "report_", "ridge_", "_uncertainty")


@dataclasses.dataclass(frozen=True)
class DeferredSums:
    """The rows of a Gaussian process. Summing them costs more than its fit."""

    block: Block
    n_classes: int | None
    model: Model
    nugget: float

    @property
    def n_rows(self) -> int:
        return int(np.count_nonzero(self.block.all_weights()))

    def are_all_centers(self) -> bool:
        """Not so where it took a sample of crowded rows."""
        rows = self.block.rows[self.block.all_weights() > 0]
        coordinates = self.model.encoder.encode(rows) if self.model.encoder else rows
        return len(np.unique(coordinates, axis=0)) <= len(np.unique(self.model.centers, axis=0))

    @functools.cached_property
    def core(self) -> _core.Stream:
        rows, targets, weights = self.block.rows, self.block.targets, self.block.weights
        return _core.start_after_process(
            self.model._core, self.nugget, rows, targets, weights, self.n_classes
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.block, self.n_classes, self.model, self.nugget)


@dataclasses.dataclass(frozen=True)
class Stream:
    sums: _core.Stream | DeferredSums
    last: dict[str, Any]  # the attributes of the last solution
    n_solved: int  # and its rows
    is_solved: bool = True  # whether those are all

    @classmethod
    def following(cls, sums: _core.Stream | DeferredSums, fitted: dict[str, Any]) -> Self:
        return cls(sums, {name: fitted[name] for name in _SOLVED}, sums.n_rows)

    @property
    def core(self) -> _core.Stream:
        return self.sums.core if isinstance(self.sums, DeferredSums) else self.sums

    def with_core(self, core: _core.Stream) -> Self:
        return dataclasses.replace(self, sums=core, is_solved=False)

    def with_block(self, block: Block, n_threads: int) -> Self:
        return self.with_core(self.core.with_rows(block.rows, block.targets, block.weights, n_threads))

    def solved(self, n_threads: int) -> Self:
        if self.is_solved:
            return self
        start, n_classes, last = time.perf_counter(), self.core.n_classes, self.last
        before = last["_uncertainty"]._core if n_classes is None else None
        model, uncertainty, news, core = self.core.solve(before, self.n_solved, n_threads)
        shape = last["model_"]._output_shape if n_classes is None else score_shape(n_classes)
        seconds = {**last["report_"]["seconds"], "weights": time.perf_counter() - start}
        solved = Model._wrap(model, shape)
        fitted = {
            "model_": solved,
            "report_": {**last["report_"], **news, "model": "network", "seconds": seconds},
            "ridge_": news["ridge"],
            "_uncertainty": uncertainty and Uncertainty(uncertainty, solved),
        }
        return self.following(core, fitted)

    def attributes(self) -> dict[str, Any]:
        """Those of the estimator, once it is solved."""
        return {"_stream": self, "n_iter_": self.last["report_"]["n_iter"], **self.last}

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self.sums, DeferredSums) and self.sums.are_all_centers():
            return self.following, (self.sums, self.last)
        archive = _core.Archive()
        self.core.put(archive)
        return self._unpickle, (archive.serialize(), self.last)

    @classmethod
    def _unpickle(cls, data: bytes, last: dict[str, Any]) -> Self:
        return cls.following(_core.Stream(_core.Archive.parse(data), last["model_"]._core), last)


def unsolved(state: dict[str, Any], stream: Stream) -> dict[str, Any]:
    """An estimator's attributes with a new stream, and without those that it outdates."""
    kept = {name: value for name, value in state.copy().items() if name not in _SOLVED}
    return {**kept, "_stream": stream}
