"""The map from a table's columns to the coordinates in which a network measures distances."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import Floats, as_floats, as_integer, as_table


class Warp(NamedTuple):
    """asinh((x − center) / scale) − offset."""

    center: float
    scale: float
    offset: float


class Feature(NamedTuple):
    """A numeric column's own coordinate: its value, or `fill` for NaN, through `warp` if there is one."""

    column: int
    fill: float
    warp: Warp | None = None


class Lookup(NamedTuple):
    """A row of `values` that depends on one column, and is added to the coordinates from `first` on.

    With `knots` it is a curve, linear between them and level beyond, and `values` has a row for each.
    Without, the column holds positions of categories, and `values` has a row for each level and then one for
    any other level. In both, the last row is for NaN.
    """

    column: int
    first: int
    knots: Floats
    values: Floats


class Encoder:
    """Immutable. The `features` are the first coordinates, in order, and the `lookups` make the others."""

    __slots__ = ("_core",)

    def __init__(self, n_columns: int, features: Iterable[Feature], lookups: Iterable[Lookup] = ()) -> None:
        tables = [
            (column, first, as_floats(knots, "knots").ravel(), as_table(values, "values"))
            for column, first, knots, values in lookups
        ]
        self._core = _core.Encoder(as_integer(n_columns, "n_columns"), list(features), tables)

    @classmethod
    def _wrap(cls, core: _core.Encoder) -> Self:
        encoder = cls.__new__(cls)
        encoder._core = core
        return encoder

    @property
    def n_columns(self) -> int:
        return self._core.n_columns

    @property
    def n_coordinates(self) -> int:
        return self._core.n_coordinates

    @property
    def is_identity(self) -> bool:
        """Whether it does nothing but fill missing cells."""
        return self._core.is_identity

    @property
    def features(self) -> list[Feature]:
        return [Feature(column, fill, warp and Warp(*warp)) for column, fill, warp in self._core.features]

    @property
    def lookups(self) -> list[Lookup]:
        return [Lookup(*lookup) for lookup in self._core.lookups]

    def encode(self, X: ArrayLike) -> Floats:
        """The coordinates of rows, in float64. A category is its position, and a missing cell is NaN."""
        return self._core.encode(as_table(X, "X"))

    def decode(self, coordinates: ArrayLike) -> Floats:
        """The rows that coordinates stand for, with the nearest level of each category."""
        points = as_table(coordinates, "coordinates")
        if points.shape[1] != self.n_coordinates:
            raise ValueError(f"coordinates must have {self.n_coordinates} columns, but has {points.shape[1]}")
        return self._core.decode(points.astype(np.float64, copy=False))

    def __repr__(self) -> str:
        return f"<rbfnet.Encoder: {self.n_columns} columns to {self.n_coordinates} coordinates>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.n_columns, self.features, self.lookups)
