"""Fast radial-basis-function networks on the CPU."""

import importlib as _importlib
import typing as _typing

from . import _load  # noqa: F401  (first, since it loads the extension)
from ._cluster import Clustering, kmeans
from ._core import version as __version__
from ._info import info
from ._io.storage import load
from ._lstsq import lstsq
from ._model.encoder import Encoder
from ._model.model import Model
from ._model.units import activations, distances
from ._paths import get_cmake_dir, get_include, get_library
from ._train.classifier import RBFClassifier
from ._train.regressor import RBFNetwork

# The relatives are imported when first named, which shortens `import rbfnet`.
_HOMES = {
    "FTFNetwork": "._networks.ftf",
    "Hopfield": "._networks.hopfield",
    "RBFInterpolator": "._interpolate.interpolator",
    "KohonenMap": "._networks.kohonen",
    "GRNN": "._parzen",
    "PNN": "._parzen",
    "RMLP": "._networks.rmlp",
    "Shepard": "._interpolate.shepard",
}

if _typing.TYPE_CHECKING:
    from . import export as export
    from ._interpolate.interpolator import RBFInterpolator
    from ._interpolate.shepard import Shepard
    from ._networks.ftf import FTFNetwork
    from ._networks.hopfield import Hopfield
    from ._networks.kohonen import KohonenMap
    from ._networks.rmlp import RMLP
    from ._parzen import GRNN, PNN
else:

    def __getattr__(name: str) -> object:
        if name == "export":
            return _importlib.import_module(".export", __name__)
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
    "Encoder",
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
