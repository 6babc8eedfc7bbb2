"""Python values as JSON and raw arrays: data only, so that reading a file can run nothing."""

import datetime
import decimal
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .. import _core

_PLAIN_DTYPE = re.compile(r"[<|][biufcSUmM]\d+(\[\w+\])?")

# Values that their text describes in full: tag → (type, from text).
_TEXTUAL: dict[str, tuple[type, Callable[[str], Any]]] = {
    "float": (float, float),
    "decimal": (decimal.Decimal, decimal.Decimal),
    "date": (datetime.date, datetime.date.fromisoformat),
    "datetime": (datetime.datetime, datetime.datetime.fromisoformat),
    "time": (datetime.time, datetime.time.fromisoformat),
}
_TAGS = {kind: tag for tag, (kind, _) in _TEXTUAL.items()}


class Encoder:
    """Whatever JSON lacks becomes `{tag: content}`; arrays' bytes go into the archive beside it."""

    def __init__(self, archive: _core.Archive) -> None:
        self._archive, self._n_arrays = archive, 0

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str):
            return value
        if kind in _TAGS:
            return {_TAGS[kind]: str(value)}
        if kind is bytes:
            return {"bytes": value.hex()}
        if kind is list or kind is tuple:
            return {kind.__name__: [self.encode(item) for item in value]}
        if isinstance(value, Mapping):
            return {"dict": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if isinstance(value, np.generic):
            return {"scalar": self.encode(np.asarray(value))}
        if hasattr(value, "__array__"):
            return self._encode_array(np.asarray(value))
        raise TypeError(
            f"a model file holds only data, and cannot hold the {kind.__name__} {value!r}; use pickle"
        )

    def _encode_array(self, array: Any) -> Any:
        if array.dtype.kind in "OT":
            tag = "objects" if array.dtype.kind == "O" else "strings"
            return {tag: [array.shape, [self.encode(item) for item in array.flat]]}
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        if not _PLAIN_DTYPE.fullmatch(array.dtype.str) or array.dtype.type in (np.longdouble, np.clongdouble):
            raise TypeError(f"a model file cannot hold an array of dtype {array.dtype}; use pickle")
        self._n_arrays += 1
        name = f"arrays/{self._n_arrays}"
        self._archive.put_bytes(name, array.tobytes())
        return {"array": [array.shape, array.dtype.str, name]}


class Decoder:
    def __init__(self, archive: _core.Archive) -> None:
        self._archive = archive
        self._taken: set[str] = set()

    def decode(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        match tag:
            case "bytes":
                return bytes.fromhex(content)
            case "list":
                return [self.decode(item) for item in content]
            case "tuple":
                return tuple(self.decode(item) for item in content)
            case "dict":
                return {self.decode(key): self.decode(item) for key, item in content}
            case "scalar":
                return self.decode(content)[()]
            case "objects" | "strings":
                shape, items = content
                objects = np.fromiter(map(self.decode, items), object).reshape(shape)
                return objects if tag == "objects" else objects.astype("T")
            case "array":
                return self._decode_array(*content)
        return _TEXTUAL[tag][1](content)

    def _decode_array(self, shape: list[int], dtype: str, name: str) -> Any:
        # Each entry is used once, or a small file could ask for many copies of it.
        if name in self._taken or not _PLAIN_DTYPE.fullmatch(dtype):
            raise ValueError(f"the array {name!r} is repeated or has the dtype {dtype!r}")
        self._taken.add(name)
        array = np.frombuffer(self._archive.get_bytes(name), dtype).reshape(shape)
        return array.astype(array.dtype.newbyteorder("="))
