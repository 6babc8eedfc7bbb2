"""What this installation runs on."""

from typing import Any

from . import _core


def info() -> dict[str, Any]:
    """The version, the instruction set in use and those available, the default thread count, the compiler."""
    return {
        "version": _core.version,
        "isa": _core.isa,
        "available_isas": list(_core.available_isas),
        "n_threads": _core.default_thread_count(),
        "compiler": _core.compiler,
    }
