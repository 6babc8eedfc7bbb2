"""The sums over all rows seen, from which `partial_fit` and `rbfnet.dask` solve for the weights."""

import dataclasses
import time
from typing import Any, Self

from .. import _core
from .._data.inputs import Floats, Numbers
from .._model.model import Model
from .._model.uncertainty import Uncertainty

_SOLVED = ("model_", "report_", "ridge_", "_uncertainty")


@dataclasses.dataclass(frozen=True)
class Block:
    """Rows as the core takes them."""

    rows: Numbers
    targets: Numbers
    weights: Floats | None

    def is_void(self) -> bool:
        """Whether it is a valid block that adds nothing."""
        if len(self.targets) != len(self.rows):
            return False
        return len(self.rows) == 0 or (self.weights is not None and not self.weights.any())


@dataclasses.dataclass(frozen=True)
class Stream:
    core: _core.Stream
    last: dict[str, Any]  # the attributes of the last solution
    n_solved: int  # and its rows

    @classmethod
    def following(cls, core: _core.Stream, fitted: dict[str, Any]) -> Self:
        return cls(core, {name: fitted[name] for name in _SOLVED}, core.n_rows)

    def with_core(self, core: _core.Stream) -> Self:
        return dataclasses.replace(self, core=core)

    def with_block(self, block: Block, n_threads: int) -> Self:
        return self.with_core(self.core.with_rows(block.rows, block.targets, block.weights, n_threads))

    def solve(self, n_threads: int) -> dict[str, Any]:
        """The estimator's attributes."""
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
        return {"_stream": self.following(core, fitted), **fitted}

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
    return {**kept, "_stream": stream, "_has_streamed": True}


def score_shape(n_classes: int | None) -> tuple[int, ...]:
    return (n_classes,) if n_classes and n_classes > 2 else ()
