"""Fast radial-basis-function networks on the CPU."""

import importlib as _importlib
import typing as _typing

from ._classifier import RBFClassifier
from ._cluster import Clustering, kmeans
from ._core import version as __version__
from ._info import info
from ._lstsq import lstsq
from ._model import Model
from ._paths import get_cmake_dir, get_include, get_library
from ._regressor import RBFNetwork
from ._storage import load
from ._units import activations, distances

# The relatives are imported when first named, which shortens `import rbfnet`.
_HOMES = {
    "FTFNetwork": "._ftf",
    "Hopfield": "._hopfield",
    "RBFInterpolator": "._interpolator",
    "KohonenMap": "._kohonen",
    "GRNN": "._parzen",
    "PNN": "._parzen",
    "RMLP": "._rmlp",
    "Shepard": "._shepard",
}

if _typing.TYPE_CHECKING:
    from ._ftf import FTFNetwork
    from ._hopfield import Hopfield
    from ._interpolator import RBFInterpolator
    from ._kohonen import KohonenMap
    from ._parzen import GRNN, PNN
    from ._rmlp import RMLP
    from ._shepard import Shepard
else:

    def __getattr__(name: str) -> type:
        if name not in _HOMES:
            raise AttributeError(f"module 'rbfnet' has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(_HOMES[name], __name__), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})


__all__ = [
    "GRNN",
    "PNN",
    "RMLP",
    "Clustering",
    "FTFNetwork",
    "Hopfield",
    "KohonenMap",
    "Model",
    "RBFClassifier",
    "RBFInterpolator",
    "RBFNetwork",
    "Shepard",
    "__version__",
    "activations",
    "distances",
    "get_cmake_dir",
    "get_include",
    "get_library",
    "info",
    "kmeans",
    "load",
    "lstsq",
]
