"""matplotlib, which only the pictures need."""

from typing import Any

try:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "rbfnet's plots need matplotlib; install it with `pip install matplotlib`", name=error.name
    ) from error

__all__ = ["PLAIN", "Axes", "Figure"]

# Text properties under which `$` and `\` stand for themselves.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
