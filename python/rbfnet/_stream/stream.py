"""The sums over all rows seen, from which `partial_fit` and `rbfnet.dask` solve for the weights."""

import dataclasses
import time
from typing import Any, Self

from .. import _core
from .._model.classes import score_shape
from .._model.model import Model
from .._model.uncertainty import Uncertainty
from .block import Block

_SOLVED = ("model_", "report_", "ridge_", "_uncertainty")


@dataclasses.dataclass(frozen=True)
class Stream:
    core: _core.Stream
    last: dict[str, Any]  # the attributes of the last solution
    n_solved: int  # and its rows
    is_solved: bool = True  # whether those are all

    @classmethod
    def following(cls, core: _core.Stream, fitted: dict[str, Any]) -> Self:
        return cls(core, {name: fitted[name] for name in _SOLVED}, core.n_rows)

    def with_core(self, core: _core.Stream) -> Self:
        return dataclasses.replace(self, core=core, is_solved=False)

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
        fitted = {
            "model_": Model._wrap(model, shape),
            "report_": {**last["report_"], **news, "seconds": seconds},
            "ridge_": news["ridge"],
            "_uncertainty": uncertainty and Uncertainty(uncertainty),
        }
        return self.following(core, fitted)

    def attributes(self) -> dict[str, Any]:
        """Those of the estimator, once it is solved."""
        return {"_stream": self, "n_iter_": self.last["report_"]["n_iter"], **self.last}

    def __reduce__(self) -> tuple[Any, ...]:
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
