"""An estimator's parameters, checked for type and put the way the core takes them."""

from typing import Any

import numpy as np

from .._data.inputs import as_flag, as_floats, as_integer, as_name, as_non_negative, as_seed, as_table
from .._model.model import as_normalize


def core_options(params: dict[str, Any], n_features: int) -> dict[str, Any]:
    centers, sigma = params["centers"], params["sigma"]
    return {
        "n_centers": unless_auto(params, "n_centers", as_integer),
        "center_rule": centers if isinstance(centers, str) else "kmeans",
        "centers": None if isinstance(centers, str) else _not_empty(as_table(centers, "centers"), "centers"),
        "width_rule": sigma if isinstance(sigma, str) else "auto",
        "sigma": None if isinstance(sigma, str) else _as_widths(sigma),
        "inv_cov": None if params["inv_cov"] is None else _as_stack(params["inv_cov"], n_features),
        **{name: as_name(params[name], name) for name in ("basis", "norm", "covariance", "solver")},
        "loss": as_name(params.get("loss", "squared"), "loss"),
        "n_neighbors": as_integer(params["n_neighbors"], "n_neighbors"),
        "ridge": unless_auto(params, "ridge", as_non_negative),
        "degree": unless_auto(params, "degree", lambda value, name: as_integer(value, name, -1, 1)),
        "normalize": str(as_normalize(params["normalize"])),
        "refine": _as_refine(params["refine"]),
        "warp": as_warp(params["warp"]),
        "target_error": _unless_none(params, "target_error", as_non_negative),
        "max_iter": _unless_none(params, "max_iter", as_integer),
        "seed": as_seed(params["random_state"]),
    }


def unless_auto(params: dict[str, Any], name: str, convert: Any) -> Any:
    value = params[name]
    if not isinstance(value, str):
        return convert(value, name)
    if value != "auto":
        raise ValueError(f"{name} must be 'auto' or a number, but is {value!r}")
    return None


def _unless_none(params: dict[str, Any], name: str, convert: Any) -> Any:
    return None if params[name] is None else convert(params[name], name)


def _not_empty(array: Any, name: str) -> Any:
    if array.size == 0:
        raise ValueError(f"{name} must not be empty, but has shape {array.shape}")
    return array


def _as_widths(sigma: Any) -> Any:
    widths = _not_empty(as_floats(sigma, "sigma"), "sigma")
    if widths.ndim > 2:
        raise ValueError(f"sigma must have shape (), (m,), (1, d) or (m, d), but has shape {widths.shape}")
    return widths if widths.ndim == 2 else widths.reshape(-1, 1)


def _as_stack(inv_cov: Any, d: int) -> Any:
    matrices = _not_empty(as_floats(inv_cov, "inv_cov"), "inv_cov")
    if matrices.ndim > 3 or matrices.shape[-2:] != (d, d):
        raise ValueError(
            f"inv_cov must have shape ({d}, {d}) or (m, {d}, {d}), but has shape {matrices.shape}"
        )
    return matrices.reshape(-1, d)


def _as_refine(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return str(value)
    if isinstance(value, str) and value == "all":
        return value
    raise ValueError(f"refine must be True, False or 'all', but is {value!r}")


def as_warp(value: object) -> bool:
    if not (value is False or value is np.False_ or (isinstance(value, str) and value == "auto")):
        raise ValueError(f"warp must be 'auto' or False, but is {value!r}")
    return bool(value)


def as_verbose(value: object) -> bool:
    """Levels count as True, since scikit-learn's users pass them."""
    return bool(value) if isinstance(value, int | np.integer) else as_flag(value, "verbose")
