"""Any exportable object as the same few steps, which both exporters then spell out.

A row is encoded into coordinates x. The units see z = S(x − origin), and unit j measures ρ = ‖Fⱼ(z − cⱼ)‖.
Work that is done once a row is in float64, so offsets and far queries cost no digits. Work that is done for
each unit is in float32 where that keeps the library's guarantee.
"""

import dataclasses
import itertools
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._data.inputs import Floats
from .._interpolate.formula import formula_of, obstacle
from .._interpolate.interpolator import RBFInterpolator
from .._model.encoder import Encoder
from .._model.model import Model
from .._model.modeled import Modeled

# The bases whose rounding errors do not grow with a query's distance.
_DECAYING = {
    "gaussian",
    "exponential",
    "matern32",
    "matern52",
    "wendland_c2",
    "cauchy",
    "inverse_multiquadric",
}
_FLOAT32_TOLERANCE = 1e-4


@dataclasses.dataclass(frozen=True)
class Polynomial:
    """In t = z · scale + shift. Each term is a product of `factors`: positions in t, or one past it for 1."""

    scale: Floats
    shift: Floats
    factors: NDArray[np.int64]  # terms × degree
    coefficients: Floats  # terms × k


@dataclasses.dataclass(frozen=True)
class Embedding:
    """Each coordinate is a column, or a radius times sines, each of a column, a period and a phase."""

    n_columns: int
    coordinates: list[int | tuple[float, list[tuple[int, float, float]]]]


@dataclasses.dataclass(frozen=True)
class Plan:
    title: str
    encoder: Encoder | None
    origin: Floats
    shared: Floats  # S: its diagonal, or rank × coordinates
    centers: Floats  # m × rank, as z
    factors: Floats | None  # F: (m,), (m, rank) or (m, rank, rank); None for the identity
    basis: str
    is_manhattan: bool
    weights: Floats  # m × k
    counts: Floats | None  # at most 1; None unless it is normalised
    constant: Floats  # k, the tail at the origin
    linear: Floats | None  # coordinates × k
    scales: Floats  # each output's S in the float32 guarantee
    has_log_link: bool
    # What turns the outputs into a classifier's probabilities. A single class has the probability 1.
    squash: Literal["softmax", "sigmoid", "one"] | None = None
    has_output_axis: bool = True
    columns: list[str] | None = None
    categories: dict[int, list[str]] = dataclasses.field(default_factory=dict)  # by a column's position
    classes: Any = None
    embedding: Embedding | None = None  # these two are an interpolator's
    polynomial: Polynomial | None = None

    @property
    def n_columns(self) -> int:
        first = self.encoder or self.embedding
        return first.n_columns if first else len(self.origin)

    @property
    def n_scores(self) -> int:
        return len(self.constant)

    @property
    def n_outputs(self) -> int:
        return 2 if self.squash == "sigmoid" else self.n_scores

    def suits_float32(self) -> bool:
        """Whether the units' sum, for any query, stays within the guarantee when it is taken in float32."""
        if self.basis not in _DECAYING or self.counts is not None:
            return False
        factors = np.ones(len(self.centers)) if self.factors is None else abs(self.factors)
        if factors.ndim == 3:
            reach = np.linalg.norm(np.einsum("jab,jb->ja", factors, abs(self.centers)), axis=1)
        else:
            reach = np.linalg.norm(factors.reshape(len(factors), -1) * self.centers, axis=1)
        rank = self.centers.shape[1]
        if self.is_manhattan or factors.ndim == 3:
            reach = (reach + 1) * rank**0.5
        # Rounding z and a centre shifts ρ by ε times their reach; the basis and the sum add a few ε.
        terms = self.weights * (6 + rank**0.5 + (5 if self.basis == "wendland_c2" else 2) * reach)[:, None]
        errors = np.finfo(np.float32).eps * (abs(self.weights).sum(axis=0) + np.linalg.norm(terms, axis=0))
        is_moderate = (self.scales == 0) | ((self.scales > 1e-12) & (self.scales < 1e18))
        is_in_range = abs(self.centers).max() < 1e9 and 1e-9 < factors.max() < 1e9
        return bool(is_in_range and is_moderate.all() and (errors <= _FLOAT32_TOLERANCE * self.scales).all())


def as_precision(dtype: Any) -> np.dtype[Any]:
    if dtype is None or np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"dtype must be 'float32' or 'float64', but is {dtype!r}")
    precision: np.dtype[Any] = np.dtype(dtype)
    return precision


def plan_of(net: object) -> Plan:
    if isinstance(net, Model):
        return _of_model(net, "Model")
    if isinstance(net, Modeled):
        return _of_estimator(net)
    if isinstance(net, RBFInterpolator):
        return _of_interpolator(net)
    raise TypeError(
        "net must be a Model, an RBFNetwork, an RBFClassifier, a GRNN, a PNN or a global RBFInterpolator, "
        f"but is a {type(net).__name__}"
    )


def _of_estimator(net: Modeled) -> Plan:
    state = net._fitted()
    plan, classes = _of_model(state["model_"], net._stored_as), state.get("classes_")
    squash: Any = None
    if net._stored_as == "RBFClassifier":
        squash = {1: "one", 2: "sigmoid"}.get(len(state["classes_"]), "softmax")
    columns = list(state["feature_names_in_"]) if "feature_names_in_" in state else None
    categories = {
        columns.index(column) if columns and isinstance(column, str) else column: [
            str(each) for each in levels
        ]
        for column, levels in getattr(net, "categories_", {}).items()
    }
    has_axis = plan.has_output_axis or classes is not None
    return dataclasses.replace(
        plan, squash=squash, has_output_axis=has_axis, columns=columns, categories=categories, classes=classes
    )


def _of_interpolator(f: RBFInterpolator) -> Plan:
    if reason := obstacle(f):
        raise ValueError(f"this RBFInterpolator cannot be exported: {reason}")
    parts = formula_of(f).parts()
    plan = _of_model(
        Model._wrap(parts["sum"], f.d_shape if f.d.shape[1] == 1 else f.d.shape[1:]), "RBFInterpolator"
    )
    # The sum's own z is (mapped − origin) · scales, where mapped = factor · (embedded − the chart's origin).
    origin, factor, scales, rank = parts["origin"][0], parts["factor"], plan.shared, len(plan.shared)
    if factor.size:
        shared, middle = factor * scales[:, None], np.zeros(rank)
    else:
        shared, middle = scales, (origin + plan.origin) - origin
    centers = (parts["sum"].units.centers - middle) * scales
    terms = [
        term for n in range(f.degree + 1) for term in itertools.combinations_with_replacement(range(rank), n)
    ]
    factors = np.array([[*term, *[rank] * (max(f.degree, 1) - len(term))] for term in terms], np.int64)
    half = parts["half"]
    polynomial = Polynomial(
        1 / (scales * half), (middle - parts["middle"]) / half, factors, parts["polynomial"]
    )
    return dataclasses.replace(
        plan,
        origin=origin if factor.size else origin + middle,
        shared=shared,
        centers=centers,
        embedding=_embedding(parts["periods"], parts["is_spherical"]),
        polynomial=polynomial if terms else None,
    )


def _embedding(periods: list[float], is_spherical: bool) -> Embedding | None:
    if not (is_spherical or any(periods)):
        return None
    cosine, sine, coordinates = np.pi / 2, 0.0, list[Any]()
    if is_spherical:
        north = 1, 360.0, cosine
        waves = [(0, 360.0, cosine), north], [(0, 360.0, sine), north], [(1, 360.0, sine)]
        coordinates += [(180 / np.pi, each) for each in waves]
    for column, period in list(enumerate(periods))[2 * is_spherical :]:
        circle = [(period / (2 * np.pi), [(column, period, phase)]) for phase in (cosine, sine)]
        coordinates += circle if period else [column]
    return Embedding(len(periods), coordinates)


def _of_model(model: Model, title: str) -> Plan:
    units, readout = model._core.units, model._core.readout
    scales, projection, local, own = units.factorize()
    shared, origin = projection if projection.size else scales, np.median(units.centers, axis=0)
    factors = None
    if local == "none":
        shared = shared * own[0, 0]
    else:
        factors = own.reshape(len(own), *{"scalar": (), "diagonal": (-1,), "full": (len(shared), -1)}[local])
    # The exporters add a projection's terms in this order too, so a row on a centre is at distance 0.
    offsets = units.centers - origin
    centers = offsets * shared if shared.ndim == 1 else np.cumsum(offsets[:, None] * shared, axis=2)[..., -1]
    counts = None
    if readout.normalize:
        counts = readout.counts / readout.counts.max() if readout.counts.size else np.ones(len(centers))
    linear = readout.linear if readout.linear.size else None
    exact = origin.astype(np.longdouble)
    return Plan(
        title=title,
        encoder=model.encoder,
        origin=origin,
        shared=shared,
        centers=centers,
        factors=factors,
        basis=units.basis,
        is_manhattan=units.norm == "manhattan",
        weights=readout.weights if counts is None else readout.weights * counts[:, None],
        counts=counts,
        constant=readout.bias if linear is None else (readout.bias + exact @ linear).astype(float),
        linear=linear,
        scales=readout.scales,
        has_log_link=readout.link == "log",
        has_output_axis=model._output_shape != (),
    )
