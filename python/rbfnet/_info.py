"""What this installation runs on."""

from typing import Any

from . import _core


def info() -> dict[str, Any]:
    """The version, the instruction sets, the default thread count, the compiler, and whether it had OpenMP.

    A build without OpenMP runs every call on one thread.
    """
    return {
        "version": _core.version,
        "isa": _core.isa,
        "available_isas": list(_core.available_isas),
        "n_threads": _core.default_thread_count(),
        "compiler": _core.compiler,
        "openmp": _core.has_openmp,
    }
