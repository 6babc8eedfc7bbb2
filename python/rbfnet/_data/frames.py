"""pandas, polars and Arrow tables, through narwhals. This module is imported when the first one arrives."""

import functools
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_like_dataframe, is_pandas_like_series, is_polars_series
from numpy.typing import NDArray

from .cells import Coded, Measured, from_array, in_seconds

_IS_READABLE: dict[type, bool] = {}


def _is_dask(X: Any) -> bool:
    """narwhals leaves Dask to a plug-in."""
    return hasattr(type(X), "__dask_graph__")


def is_readable(X: Any) -> bool:
    if (kind := type(X)) not in _IS_READABLE:
        _IS_READABLE[kind] = isinstance(_wrapped(X._meta if _is_dask(X) else X), nw.DataFrame | nw.LazyFrame)
    return _IS_READABLE[kind]


def column_names(X: Any) -> list[str] | None:
    X = X._meta if _is_dask(X) else X
    return _as_names(
        X.columns.tolist() if is_pandas_like_dataframe(X) else _wrapped(X).collect_schema().names()
    )


def _as_names(keys: list[Any]) -> list[str] | None:
    """Numbered columns have none."""
    return list(map(str, keys)) if any(isinstance(key, str) for key in keys) else None


def _wrapped(X: Any) -> Any:
    if is_pandas_like_dataframe(X) and not X.columns.is_unique:  # which narwhals refuses
        X = X.set_axis(range(X.shape[1]), axis=1)
    frame = nw.from_native(X, pass_through=True)
    if hasattr(type(frame), "column_names"):  # an Arrow record batch
        return nw.from_arrow(X, backend="pyarrow")
    return frame


def open_frame(X: Any, name: str = "X") -> "FrameTable":
    X = X.compute() if _is_dask(X) else X
    if is_pandas_like_dataframe(X):
        return _PandasTable(X)
    if not isinstance(frame := _wrapped(X), nw.DataFrame):
        library = type(X).__module__.partition(".")[0]
        raise TypeError(
            f"{name} must be a table in memory, but is a {library} {type(X).__name__}; collect it first"
        )
    return FrameTable(frame)


class FrameTable:
    def __init__(self, frame: Any) -> None:
        self._frame, self._keys = frame, frame.columns
        self.shape: tuple[int, int] = frame.shape
        self.names = _as_names(self._keys)

    def matrix(self, is_learning: bool = False) -> NDArray[Any] | None:
        dtypes = self._frame.schema.dtypes()
        if not (dtypes and dtypes[0].is_float() and dtypes.count(dtypes[0]) == len(dtypes)):
            return None
        return np.asarray(self._frame.to_numpy())

    def is_float32(self) -> bool:
        return all(dtype == nw.Float32 for dtype in self._frame.schema.dtypes())

    def column(self, index: int, as_codes: bool = False) -> Measured | Coded:
        series = self._frame.get_column(self._keys[index])
        dtype = series.dtype
        if dtype.is_decimal():  # through text, which every library rounds alike
            series = series.cast(nw.String).cast(nw.Float64)
        if dtype.is_numeric() and not as_codes:
            series = series.cast(nw.Float64) if dtype in (nw.Int128, nw.UInt128) else series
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
        return list(self._frame.rows())

    def is_all_text(self) -> bool:
        return False


class _PandasTable(FrameTable):
    """pandas converts whole blocks of columns at once, where narwhals would visit each column."""

    def __init__(self, X: Any) -> None:
        self._native, self.shape, self.names = X, X.shape, _as_names(X.columns.tolist())

    @functools.cached_property
    def _frame(self) -> Any:
        return _wrapped(self._native)

    @functools.cached_property
    def _keys(self) -> Any:
        return self._frame.columns

    def matrix(self, is_learning: bool = False) -> NDArray[Any] | None:
        if not is_learning and self.shape[0] == 1 and (row := self._native.to_numpy()).dtype == np.float64:
            return np.asarray(row)  # to list the types would take longer than to predict
        dtypes = set(self._native.dtypes.tolist())
        if not all(dtype.kind in ("fiu" if is_learning else "fiub") for dtype in dtypes):
            return None
        if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
            return np.asarray(self._native.to_numpy())
        return np.asarray(
            self._native.to_numpy(np.float32 if self.is_float32() else np.float64, na_value=np.nan)
        )

    def is_float32(self) -> bool:
        return all(
            dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4 for dtype in self._native.dtypes.tolist()
        )

    def rows(self) -> list[Any]:
        return list(self._native.to_numpy(object).tolist())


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
