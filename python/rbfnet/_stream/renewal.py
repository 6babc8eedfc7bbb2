"""Keeps a stream's hidden layer fit for the rows that follow its first block.

The stream keeps a fair sample of its rows. Until that is large enough, the network is fitted anew whenever
the rows have doubled. After that, a rise of the loss on the sample, or many more rows, start a trial: a new
network replaces the old one if it predicts a held-out fifth of the sample better.
"""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._data.inputs import Floats
from .._model.model import Model
from .block import Block
from .reservoir import Reservoir
from .stream import Stream

_SAMPLE_ROWS, _SAMPLE_CELLS = 1 << 14, 1 << 21
_ENOUGH_ROWS, _ENOUGH_PER_CENTER = 4096, 16
_RISE, _GAIN = 1.1, 0.98  # of the loss: that starts a trial; that wins one
_GROWTH_OF_SAMPLE, _GROWTH_OF_STREAM = 4, 16  # that start a trial, before and after the sample is full
_OUTNUMBERED = 8  # a new layer forgets the rows that were never sampled, so it waits for this many times more

# The rows' growth between two looks at the loss: as they come, and when the weights are asked for.
WHILE_ADDING, WHEN_SOLVING = 1.25, 1.06

Begin = Callable[[dict[str, Any], Block], Stream]  # the stream of a new fit with these parameters


@dataclasses.dataclass(frozen=True)
class Renewal:
    parameters: dict[str, Any]  # of the first fit
    reservoir: Reservoir
    n_enough: int
    n_unsampled: int  # rows that came before the reservoir, as in a file
    n_tried: int  # the rows at the last fit or trial
    n_checked: int = 0
    loss: Floats | None = None  # of each output on the sample, after that fit or trial

    @classmethod
    def following(cls, stream: Stream, parameters: dict[str, Any], block: Block | None) -> Self | None:
        """For a stream of the rows in `block`, or of unknown ones. None where the sums lose nothing."""
        centers, by_class = parameters["centers"], stream.sums.n_classes is not None
        has_widths = not isinstance(parameters["sigma"], str) or parameters["inv_cov"] is not None
        is_given = not isinstance(centers, str) and has_widths and parameters["refine"] != "all"
        if (is_given and not by_class) or (isinstance(centers, str) and centers == "all"):
            return None
        model = stream.last["model_"]._core
        asked = parameters["n_centers"] if isinstance(centers, str) else model.units.count
        n_enough = _ENOUGH_ROWS if asked == "auto" else max(_ENOUGH_PER_CENTER * int(asked), 256)
        reservoir = Reservoir(max(min(_SAMPLE_ROWS, _SAMPLE_CELLS // model.n_features), n_enough), by_class)
        if block is None:
            return cls(parameters, reservoir, n_enough, stream.core.n_rows, stream.core.n_rows)
        n = len(block.rows)
        return cls(parameters, reservoir.with_block(block), n_enough, 0, n, n)

    def with_block(self, block: Block, stream: Stream) -> Self:
        """`stream` is without the block."""
        renewal = self
        if self.loss is None and stream.is_solved and (sample := self.reservoir.flushed().merged):
            renewal = dataclasses.replace(self, loss=self._loss(stream.last["model_"], sample.as_block()))
        return dataclasses.replace(renewal, reservoir=self.reservoir.with_block(block))

    def is_due(self, growth: float) -> bool:
        return self.reservoir.n_rows >= max(growth * self.n_checked, _OUTNUMBERED * self.n_unsampled, 1)

    def review(
        self, stream: Stream, begin: Begin, n_threads: int, newest: tuple[Reservoir, Block] | None = None
    ) -> tuple[Stream, Self]:
        """The stream to go on with. `newest` is its last block if that is at hand, and the rows before it."""
        reservoir = self.reservoir.flushed()
        sample, n = reservoir.merged, reservoir.n_rows
        assert sample is not None
        rows, checked = sample.as_block(), dataclasses.replace(self, reservoir=reservoir, n_checked=n)
        if self.n_unsampled and 0 < len(sample.class_weights) < (stream.core.n_classes or 0):
            return stream, checked  # a class is known only to the old network
        is_young = self.n_tried < self.n_enough
        growth = 2 if is_young else _GROWTH_OF_SAMPLE if self.n_tried < reservoir.size else _GROWTH_OF_STREAM
        if n < growth * self.n_tried and self.loss is not None:
            stream = stream.solved(n_threads)
            if (self._loss(stream.last["model_"], rows) <= _RISE * self.loss).all():
                return stream, checked

        is_held = (np.arange(len(rows.rows)) % 5 == 2) & (not is_young and len(rows.rows) > 5)
        kept, held = rows.select(~is_held), rows.select(is_held)
        # A classifier goes on from its fit, which must weigh as much as the rows that it stands for.
        scale = sample.thinning() if reservoir.by_class else 1
        fresh = begin(self.parameters, kept.scaled(scale)).solved(n_threads)
        if is_held.any():
            stream = stream.solved(n_threads)
            ratios = self._loss(fresh.last["model_"], held) / self._loss(stream.last["model_"], held)
            wins = np.log(ratios).mean() < np.log(_GAIN)
        if not is_held.any() or wins:
            if reservoir.by_class or sample.is_whole():
                stream = fresh.with_block(held.scaled(scale), n_threads) if is_held.any() else fresh
            else:
                before, block = newest or (reservoir, None)
                stream = _summed_anew(fresh, before, block, n, n_threads)
            stream, checked = stream.solved(n_threads), dataclasses.replace(checked, n_unsampled=0)
        return stream, dataclasses.replace(checked, n_tried=n, loss=self._loss(stream.last["model_"], rows))

    def _loss(self, model: Model, block: Block) -> Floats:
        """The mean log loss, or each output's mean squared error, and never mere rounding."""
        n = len(block.rows)
        outputs = model.predict(block.rows.astype(np.float64, copy=False)).reshape(n, -1)
        if self.reservoir.by_class:
            scores = np.c_[np.zeros(n), outputs] if outputs.shape[1] == 1 else outputs
            losses = (np.logaddexp.reduce(scores, axis=1) - scores[np.arange(n), block.targets])[
                :, None
            ] + 1e-4
        else:
            losses = (outputs - block.targets) ** 2 + (1e-12 * outputs) ** 2 + 1e-300
        weights = block.all_weights()
        loss: Floats = np.average(losses, axis=0, weights=weights / weights.max())
        return loss


def _summed_anew(
    fresh: Stream, before: Reservoir, block: Block | None, n_rows: int, n_threads: int
) -> Stream:
    """The sums under a new layer: exact for `block`, and from the sample for the rows before it."""
    stream = fresh.with_core(fresh.core.restart(fresh.core.needs_r_factor(n_rows, n_threads)))
    if sample := before.flushed().merged:
        stream = stream.with_block(sample.as_block().scaled(sample.thinning()), n_threads)
    return stream if block is None else stream.with_block(block, n_threads)
