"""Pictures of fitted networks, which need matplotlib.

Each function draws on `ax`, or on a new figure, and returns the axes. None shows or saves the figure. In
place of a network, each takes a scikit-learn pipeline that ends in one.
"""

from ._plot import backend as _backend  # noqa: F401  # first, for its message where matplotlib is missing
from ._plot.kohonen import u_matrix
from ._plot.predictions import predicted_vs_actual
from ._plot.relevance import relevance
from ._plot.surfaces import decision_regions, fit
from ._plot.training import training_curve, trials

__all__ = [
    "decision_regions",
    "fit",
    "predicted_vs_actual",
    "relevance",
    "training_curve",
    "trials",
    "u_matrix",
]
