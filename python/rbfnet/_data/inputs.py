"""Turns what users pass into what the core takes. Values (NaN, signs, definiteness) are checked in C++."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Numbers = NDArray[Any]  # booleans, integers or floats of up to 8 bytes, in any layout
Conversion = Callable[[ArrayLike, str], Numbers]

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_CORE_TYPES = "?efd" + np.typecodes["AllInteger"]
_EXTENSION = 2  # the `isbuiltin` of another package's dtype, such as bfloat16


def as_floats(value: ArrayLike, name: str) -> Floats:
    """A native, aligned array: float32 if it came as float32, else float64. It is copied only if need be."""
    if type(value) is np.ndarray and (value.dtype is _FLOAT64 or value.dtype is _FLOAT32):
        return value if value.flags.aligned else value.copy()
    if is_frame(value):
        from .schema import read_numbers

        value = read_numbers(value, name)
    array = as_dense(value, name)
    if array.dtype.kind == "U" and hasattr(type(value), "to_frame"):  # a polars series, as pandas gives it
        array = array.astype(object)
    types = set(map(type, array.flat)) if array.dtype.kind == "O" else {array.dtype.type}
    for kind in types:
        if issubclass(kind, complex | np.complexfloating):
            raise ValueError(f"Complex data not supported: {name} must be real, but holds {kind.__name__}")
    if array.dtype.kind not in "fiubO":
        raise ValueError(f"{name} must be numeric, but has dtype {array.dtype}")
    try:
        return np.require(array, _FLOAT32 if array.dtype.type is np.float32 else _FLOAT64, "A")
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{name} must be numeric{_first_non_number(array)}{of_column(value)}: {error}"
        ) from None
    except OverflowError as error:
        raise ValueError(f"{name} must fit in float64: {error}") from None


def as_numbers(value: ArrayLike, name: str) -> Numbers:
    """`as_floats` for code that converts block by block: an array of any numeric type is left as it is."""
    if (
        isinstance(value, np.ndarray)
        and value.dtype.char in _CORE_TYPES
        and value.dtype.isbuiltin != _EXTENSION
    ):
        return value if type(value) is np.ndarray else as_dense(value, name)
    return as_floats(value, name)


def result_type(rows: Numbers) -> np.dtype[Any]:
    return _FLOAT32 if rows.dtype.type is np.float32 else _FLOAT64


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Slices of about a million cells, so that temporary arrays stay small."""
    step = 2**20 // (width + 1) + 1
    return [slice(first, first + step) for first in range(0, max(n_rows, 1), step)]


def as_dense(value: ArrayLike, name: str) -> NDArray[Any]:
    """`numpy.asarray`, refusing what that would silently misread."""
    if value is None:
        raise ValueError(f"{name} must be an array, but is None")
    if hasattr(type(value), "tocsr"):
        raise TypeError(f"{name} must be dense, but is sparse ({type(value).__name__}); use its toarray()")
    if (row := _first_masked_row(value)) is not None:
        raise ValueError(f"{name} must have no masked entries, but has one in row {row}")
    try:
        array = _to_numpy(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    except (BufferError, RuntimeError, TypeError) as error:
        if not hasattr(type(value), "__dlpack__"):
            raise
        raise TypeError(
            f"{name} must be a tensor that NumPy can read: float32 or float64, on the CPU, and outside any "
            f"gradient. In PyTorch, pass {name}.detach().float().cpu(). NumPy's attempt gave: {error}"
        ) from None
    is_number = array.dtype.isbuiltin == _EXTENSION and np.can_cast(array.dtype, _FLOAT64)
    return array.astype(_FLOAT64) if is_number else array


def _to_numpy(value: Any) -> NDArray[Any]:
    if hasattr(type(value), "__dlpack__") and not hasattr(type(value), "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


def is_frame(value: object) -> bool:
    """Whether it is a data frame or an Arrow table. Nothing is imported for an array."""
    if not hasattr(type(value), "columns"):
        return False
    from .frames import is_readable

    return is_readable(value)


def feature_names(X: object) -> list[str] | None:
    """The column names of a data frame or an Arrow table."""
    if not is_frame(X):
        return None
    from .frames import column_names

    return column_names(X)


def of_column(y: object, index: int = 0) -> str:
    """For messages: the name of a series, or of one column of a frame."""
    names = feature_names(y)
    name = names[index] if names else getattr(y, "name", None)
    return f", column {name!r}" if isinstance(name, str) and name else ""


def _can_mask(kind: type) -> bool:
    """Asks the type, because a frame's columns are attributes too, and without importing `numpy.ma`."""
    return hasattr(kind, "recordmask")


def _first_masked_row(value: Any) -> int | None:
    if _can_mask(type(value)) and np.ma.is_masked(value):
        return int(np.argwhere(np.atleast_1d(np.ma.getmaskarray(value)))[0, 0])
    if isinstance(value, list | tuple) and any(map(_can_mask, set(map(type, value)))):
        return next((row for row, item in enumerate(value) if np.ma.is_masked(item)), None)
    return None


def _first_non_number(array: NDArray[Any]) -> str:
    for index, item in np.ndenumerate(np.atleast_1d(array)):
        try:
            float(item)
        except (TypeError, ValueError):
            return f", but has {item!r} in row {index[0]}"
    return ""


def as_table(value: ArrayLike, name: str, convert: Conversion = as_floats) -> Floats:
    """An array of rows."""
    array = convert(value, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D (rows, features), but has shape {array.shape}. "
            "Reshape your data with reshape(-1, 1) for one feature, or reshape(1, -1) for one row"
        )
    return array


def as_columns(value: ArrayLike, name: str, convert: Conversion = as_floats) -> Floats:
    """One column, (n,), or several, (n, k)."""
    array = convert(value, name)
    if array.ndim not in (1, 2) or array.shape[1:] == (0,):
        raise ValueError(f"{name} must have shape (n,) or (n, k) with k > 0, but has shape {array.shape}")
    return array


def as_shaped(value: ArrayLike, name: str, *shapes: tuple[int, ...]) -> Floats:
    array = as_floats(value, name)
    if array.shape not in shapes:
        raise ValueError(
            f"{name} must have shape {' or '.join(map(str, shapes))}, but has shape {array.shape}"
        )
    return array


def as_sample_weights(value: ArrayLike | None, n_rows: int) -> Floats | None:
    if value is None:
        return None
    weights = as_floats(value, "sample_weight")
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight must have shape ({n_rows},), but has shape {weights.shape}")
    return np.broadcast_to(weights, (n_rows,))


def as_integer(value: object, name: str, least: int = 1, most: int = 2**62) -> int:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be an integer, but is {value!r}")
    if not least <= int(value) <= most:
        bound = f"at least {least}" if int(value) < least else f"at most {most}"
        raise ValueError(f"{name} must be {bound}, but is {value}")
    return int(value)


def as_non_negative(value: object, name: str) -> float:
    if not isinstance(value, numbers.Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, but is {value!r}")
    if not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be finite and not negative, but is {value}")
    return float(value)


def as_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, but is {value!r}")
    return bool(value)


def as_name(value: object, name: str) -> str:
    """An option chosen by name; the core knows the choices."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, but is {value!r}")
    return value


def as_threads(n_threads: int | None) -> int:
    """The core takes 0 for the default."""
    return 0 if n_threads is None else as_integer(n_threads, "n_threads")


def as_seed(random_state: object) -> int:
    """An integer is the seed, a NumPy generator gives one, and None asks the system for one."""
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(8), "little")
    return as_integer(random_state, "random_state", least=0, most=2**64 - 1)


def as_output(
    out: object, shape: tuple[int, ...], rows: Numbers, dtype: np.dtype[Any] | None = None
) -> Numbers:
    """The caller's array for the results of `rows`, once it is known to be safe to write."""
    if not isinstance(out, np.ndarray) or _can_mask(type(out)):
        raise TypeError(f"out must be a plain NumPy array, but is a {type(out).__name__}")
    dtype = result_type(rows) if dtype is None else dtype
    if out.shape != shape or out.dtype != dtype:
        raise ValueError(
            f"out must have shape {shape} and dtype {dtype}, but has {out.shape} and {out.dtype}"
        )
    if not (out.flags.writeable and out.flags.aligned):
        raise ValueError(f"out must be {'aligned' if out.flags.writeable else 'writeable'}, but is not")
    if np.shares_memory(out, rows):
        raise ValueError("out must not overlap X, but they share memory")
    return out
