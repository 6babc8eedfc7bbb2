"""pandas, polars and Arrow tables, through narwhals. This module is imported when the first one arrives."""

import functools
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series, is_polars_series
from numpy.typing import NDArray

from .cells import Coded, Measured, from_array, in_seconds


def _is_dask(X: Any) -> bool:
    """narwhals leaves Dask to a plug-in."""
    return hasattr(type(X), "__dask_graph__")


def is_readable(X: Any) -> bool:
    X = X._meta if _is_dask(X) else X
    return is_pandas_like_dataframe(X) or isinstance(_wrapped(X), nw.DataFrame | nw.LazyFrame)


def column_names(X: Any) -> list[str] | None:
    """Numbered columns have none."""
    X = X._meta if _is_dask(X) else X
    names = X.columns.tolist() if is_pandas_like_dataframe(X) else _wrapped(X).collect_schema().names()
    return list(map(str, names)) if any(isinstance(name, str) for name in names) else None


def _wrapped(X: Any) -> Any:
    if is_pandas_like_dataframe(X) and not X.columns.is_unique:  # which narwhals refuses
        X = X.set_axis(range(X.shape[1]), axis=1)
    frame = nw.from_native(X, pass_through=True)
    if hasattr(type(frame), "column_names"):  # an Arrow record batch
        return nw.from_arrow(X, backend="pyarrow")
    return frame


class FrameTable:
    def __init__(self, X: Any, name: str = "X") -> None:
        self._frame = _wrapped(X.compute() if _is_dask(X) else X)
        if not isinstance(self._frame, nw.DataFrame):
            raise TypeError(
                f"{name} must be a table in memory, but is a {type(X).__module__.partition('.')[0]} "
                f"{type(X).__name__}; collect it first"
            )
        self._native: Any = self._frame.to_native()
        self.shape: tuple[int, int] = self._frame.shape
        self.names = column_names(X)

    @functools.cached_property
    def _keys(self) -> list[Any]:
        return list(self._frame.columns)

    def matrix(self, with_booleans: bool = True) -> NDArray[Any] | None:
        if is_pandas_like_dataframe(self._native):  # narwhals would visit each column
            kinds = "fiub" if with_booleans else "fiu"
            if not all(
                isinstance(each, np.dtype) and each.kind in kinds for each in self._native.dtypes.array
            ):
                return None
            matrix: NDArray[Any] = self._native.to_numpy()
            return matrix if matrix.dtype.kind != "O" else self._native.to_numpy(np.float64)
        dtypes = set(self._frame.schema.dtypes())
        if len(dtypes) != 1 or not dtypes.pop().is_float():
            return None
        return np.asarray(self._frame.to_numpy())

    def column(self, index: int, as_codes: bool = False) -> Measured | Coded:
        series = self._frame.get_column(self._keys[index])
        dtype = series.dtype
        if dtype.is_decimal():  # through text, which every library rounds alike
            series = series.cast(nw.String).cast(nw.Float64)
        if dtype.is_numeric() and not as_codes:
            values = series.to_numpy()
            return Measured(values if values.dtype.kind in "fiu" else series.cast(nw.Float64).to_numpy())
        if dtype == nw.Datetime or dtype == nw.Duration:
            has_zone = getattr(dtype, "time_zone", None) is not None
            if has_zone:
                series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
            return in_seconds(series.to_numpy(), has_zone)
        if dtype == nw.Boolean and not series.null_count():
            return from_array(series.to_numpy().astype(bool, copy=False))
        if dtype.is_nested():
            raise TypeError(f"its type is {dtype}")
        if dtype == nw.Object and is_polars_series(series.to_native()):
            return from_array(series.to_numpy(), as_codes)
        is_declared = dtype == nw.Categorical or dtype == nw.Enum
        return Coded(*_factorize(series.to_native(), is_declared), is_declared)

    def rows(self) -> list[Any]:
        if is_pandas_like_dataframe(self._native):
            return self._native.to_numpy(object).tolist()  # type: ignore[no-any-return]
        return list(self._frame.rows())

    def is_all_text(self) -> bool:
        return False


def _factorize(series: Any, is_declared: bool) -> tuple[NDArray[Any], list[Any]]:
    """Codes and the values that occur, by the library's own hash table. narwhals has no such call."""
    if is_pandas_like_series(series):
        codes, values = series.factorize()
        return codes, values.tolist()
    if is_polars_series(series):
        polars = nw.Implementation.POLARS.to_native_namespace()
        values = series.unique().drop_nulls()
        if len(values) == 0:
            return np.full(len(series), -1), []
        if is_declared or series.dtype == polars.String:
            coded = series.cast(polars.Enum(values.cast(polars.String))).to_physical()
        else:
            coded = series.replace_strict(values, np.arange(len(values)), default=None)
        return coded.cast(polars.Int32).fill_null(-1).to_numpy(), values.to_list()
    if series.null_count == len(series):
        return np.full(len(series), -1), []
    coded = series.dictionary_encode().combine_chunks()
    values = coded.dictionary
    if is_declared:  # its dictionary may have values that no row holds
        coded = coded.indices.dictionary_encode()
        values = values.take(coded.dictionary)
    return coded.indices.fill_null(-1).to_numpy(), values.to_pylist()
