"""Fast radial-basis-function networks on the CPU."""

from ._cluster import Clustering, kmeans
from ._core import version as __version__
from ._info import info
from ._lstsq import lstsq
from ._model import Model
from ._network import RBFNetwork
from ._units import activations, distances

__all__ = [
    "Clustering",
    "Model",
    "RBFNetwork",
    "__version__",
    "activations",
    "distances",
    "info",
    "kmeans",
    "lstsq",
]
