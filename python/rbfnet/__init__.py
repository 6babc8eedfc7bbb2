"""Fast radial-basis-function networks on the CPU."""

from ._classifier import RBFClassifier
from ._cluster import Clustering, kmeans
from ._core import version as __version__
from ._ftf import FTFNetwork
from ._hopfield import Hopfield
from ._info import info
from ._interpolator import RBFInterpolator
from ._kohonen import KohonenMap
from ._lstsq import lstsq
from ._model import Model
from ._parzen import GRNN, PNN
from ._paths import get_cmake_dir, get_include, get_library
from ._regressor import RBFNetwork
from ._rmlp import RMLP
from ._shepard import Shepard
from ._storage import load
from ._units import activations, distances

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
