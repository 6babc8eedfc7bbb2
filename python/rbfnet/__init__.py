"""Fast radial-basis-function networks on the CPU."""

from ._cluster import Clustering, kmeans
from ._core import version as __version__
from ._info import info
from ._lstsq import lstsq

__all__ = ["Clustering", "__version__", "info", "kmeans", "lstsq"]
