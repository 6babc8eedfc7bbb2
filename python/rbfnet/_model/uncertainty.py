"""What `return_std` knows about a fit."""

from typing import Any, Self

from .. import _core
from .._data.inputs import Floats, as_threads, row_blocks
from .units import new_result


class Uncertainty:
    def __init__(self, core: _core.Uncertainty) -> None:
        self._core = core

    def spread(self, rows: Floats, n_threads: int | None) -> Floats:
        spreads = new_result((len(rows), self._core.n_outputs), rows)
        for block in row_blocks(len(rows), spreads.shape[1]):
            spreads[block] = self._core.spread(rows[block], as_threads(n_threads))
        return spreads

    def store(self, archive: _core.Archive) -> None:
        archive.put_uncertainty(self._core)

    @classmethod
    def restore(cls, archive: _core.Archive, n_outputs: int) -> Self:
        core = archive.get_uncertainty()
        if core.n_outputs != n_outputs:
            raise ValueError(
                f"the model file is malformed: it has {core.n_outputs} spreads for {n_outputs} outputs"
            )
        return cls(core)

    def __getstate__(self) -> Any:
        archive = _core.Archive()
        self.store(archive)
        return archive.serialize()

    def __setstate__(self, data: bytes) -> None:
        self._core = _core.Archive.parse(data).get_uncertainty()
