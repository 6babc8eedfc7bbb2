"""A classifier's outputs, and columns among them for the classes that had no weight in its fit."""

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._data.inputs import Floats
from .model import Model

_IMPOSSIBLE = -750.0  # a score whose exponential is 0 in float64
_SCORE_RANGE = 10.0  # of the float32 guarantee


def score_shape(n_classes: int | None) -> tuple[int, ...]:
    return (n_classes,) if n_classes and n_classes > 2 else ()


def with_absent_scores(model: Model, is_present: NDArray[np.bool_]) -> Model:
    """An absent class scores far under the mean of the others, so it wins nowhere."""
    n_present = int(is_present.sum())
    own = {1: np.zeros((1, 1)), 2: np.array([[-0.5, 0.5]])}.get(n_present, np.eye(n_present))
    mixture = np.repeat(own.mean(axis=1, keepdims=True), len(is_present), axis=1)
    mixture[:, is_present], offsets = own, np.where(is_present, 0, _IMPOSSIBLE)
    if len(is_present) == 2:
        mixture, offsets = np.diff(mixture), np.diff(offsets)
    return Model._wrap(_mixed(model._core, mixture, offsets, _SCORE_RANGE), score_shape(len(is_present)))


def with_absent_probabilities(model: Model, is_present: NDArray[np.bool_]) -> Model:
    k = len(is_present)
    return Model._wrap(_mixed(model._core, np.eye(k)[is_present], np.zeros(k), 1), (k,))


def _mixed(core: _core.Model, mixture: Floats, offsets: Floats, scale: float) -> _core.Model:
    """The model whose outputs are `outputs @ mixture + offsets`."""
    old = core.readout
    readout = _core.Readout(
        old.weights @ mixture,
        old.bias @ mixture + offsets,
        old.linear @ mixture if old.linear.size else None,
        old.normalize,
        old.counts,
        old.link,
        np.full(len(offsets), float(scale)),
    )
    return _core.Model(core.units, readout, core.encoder)
