"""Where the installed package keeps its library for C, C++ and Fortran."""

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

_LIBRARY_NAMES = {"darwin": "librbfnet.dylib", "win32": "rbfnet.dll"}


def get_include() -> str:
    """The folder to give the compiler with `-I`, for `<rbfnet/rbfnet.h>` and `<rbfnet/rbfnet.hpp>`."""
    return str(_installed("include", "rbfnet", "rbfnet.h").parents[1])


def get_library() -> str:
    """The shared library's file, for the linker or `ctypes`. Beside it is the folder `pkgconfig`."""
    return str(_installed("lib", _LIBRARY_NAMES.get(sys.platform, "librbfnet.so")))


def get_cmake_dir() -> str:
    """The folder to give CMake as `rbfnet_DIR`, for `find_package(rbfnet)`."""
    return str(_installed("lib", "cmake", "rbfnet", "rbfnetConfig.cmake").parent)


def _installed(*parts: str) -> "Path":
    """An editable install keeps built files away from the sources, so `__file__` would not find them."""
    from importlib.resources import files  # it would double the time of `import rbfnet`
    from pathlib import Path

    resource = files("rbfnet")
    for part in parts:
        resource = resource / part
    if not resource.is_file():
        raise FileNotFoundError(
            f"this installation of rbfnet has no {'/'.join(parts)}; reinstall it with pip"
        )
    return Path(str(resource))
