"""Saving, loading and pickling. The core reads and writes the file; docs/file-format.md specifies it."""

import os
import sys
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from .. import _core

Path = str | os.PathLike[str]


class Storable(ABC):
    """What goes into a model file: the core's parts as entries of their own, the rest as a state."""

    __slots__ = ()
    _classes: ClassVar[dict[str, type["Storable"]]] = {}
    _stored_as: ClassVar[str]

    def __init_subclass__(cls, stored_as: str | None = None) -> None:
        if stored_as is not None:
            cls._stored_as, Storable._classes[stored_as] = stored_as, cls

    @abstractmethod
    def _store(self, archive: _core.Archive) -> dict[str, Any]:
        """Put the core's parts into `archive`, and return the rest."""

    @classmethod
    @abstractmethod
    def _restore(cls, archive: _core.Archive, state: dict[str, Any]) -> Self:
        """The reverse, which raises if the parts do not belong together."""

    def save(self, path: Path) -> None:
        """Write a file that `rbfnet.load` and the C API read. An old file is replaced in one step."""
        import json  # these two would slow `import rbfnet`

        from .encoding import Encoder

        archive = _core.Archive()
        state = Encoder(archive).encode(self._store(archive))
        archive.put_bytes("python", json.dumps({"class": self._stored_as, "state": state}).encode())
        archive.write(os.fspath(path))


def load(path: Path) -> Any:
    """The object that `save` wrote, of the same class. A file holds only data, so loading runs no code."""
    try:
        return _restore(_core.Archive.read(os.fspath(path)))
    except ValueError as error:
        raise ValueError(f"cannot load {os.fspath(path)!r}: {error}") from None


def _restore(archive: _core.Archive) -> Storable:
    import json

    from .encoding import Decoder

    if "python" not in archive:  # saved from C or C++
        return Storable._classes["Model"]._restore(archive, {})
    try:
        record = json.loads(archive.get_bytes("python"))
        getattr(sys.modules["rbfnet"], record["class"], None)  # a class registers when it is imported
        if record["class"] not in Storable._classes:
            raise ValueError(f"rbfnet {_core.version} has no class {record['class']!r}; upgrade rbfnet")
        return Storable._classes[record["class"]]._restore(archive, Decoder(archive).decode(record["state"]))
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        json.JSONDecodeError,
    ) as error:
        raise ValueError(f"the model file is malformed: {error!r}") from None
