"""`to_onnx`. The package onnx is imported only when it is called."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._model.encoder import Encoder, Lookup
from ._plan import Embedding, Plan, Polynomial, as_precision, plan_of

if TYPE_CHECKING:
    from onnx import ModelProto

    from ._graph import Tensor

_OPSET, _IR_VERSION = 17, 8

# Each is a function of u = ρ². The exponentials are a polynomial in t times exp(−t), with t from `_RATES`.
_RATES: dict[str, Callable[["Tensor"], "Tensor"]] = {
    "gaussian": lambda u: u * 0.5,
    "exponential": lambda u: u.op("Sqrt"),
    "matern32": lambda u: (u * 3).op("Sqrt"),
    "matern52": lambda u: (u * 5).op("Sqrt"),
}
_POLYNOMIALS: dict[str, Callable[["Tensor"], "Tensor"]] = {
    "matern32": lambda t: t + 1,
    "matern52": lambda t: (t / 3 + 1) * t + 1,
}
_OTHERS: dict[str, Callable[["Tensor"], "Tensor"]] = {
    "multiquadric": lambda u: (u + 1).op("Sqrt"),
    "inverse_multiquadric": lambda u: (u + 1).op("Sqrt").op("Reciprocal"),
    "thin_plate": lambda u: u * u.op("Max", 1e-300).op("Log") * 0.5,
    "cauchy": lambda u: (u + 1).op("Reciprocal"),
    "hypersphere": lambda u: u.holds("Less", 1).cast(u.dtype),
    "linear": lambda u: u.op("Sqrt"),
    "cubic": lambda u: u * u.op("Sqrt"),
    "quintic": lambda u: u * u * u.op("Sqrt"),
    "wendland_c2": lambda u: (-(r := u.op("Min", 1).op("Sqrt")) + 1).op("Pow", 4) * (r * 4 + 1),
}


def to_onnx(net: Any, dtype: Any = "float32") -> "ModelProto":
    """A graph of standard operators, from the input "X" to what `predict` or `predict_proba` gives.

    A classifier's second output is its labels. Column names, levels and classes are JSON in the metadata.

    Parameters
    ----------
    net : as for `to_c`
    dtype : "float32" or "float64", the type of the input and the output. If float32 arithmetic would lose
        more than 10⁻⁴ of the outputs' range, the units are summed in float64, and `doc_string` says so.
    """
    from onnx import helper

    from ._graph import Graph

    plan, precision, graph = plan_of(net), as_precision(dtype), Graph()
    is_single = precision == np.float32 and plan.suits_float32()
    scores = _scores(plan, graph.input(precision, ["n", plan.n_columns], "X").cast(float), is_single)
    result = _squashed(plan, scores).cast(precision)
    outputs: dict[str, Any] = {
        "y" if plan.classes is None else "probabilities": (result, ["n", plan.n_outputs])
        if plan.has_output_axis
        else (result.take(0, axis=1), ["n"])
    }
    if plan.classes is not None:
        is_plain = plan.classes.dtype.kind in "biuf" and plan.classes.itemsize <= 8
        labels = plan.classes if is_plain else np.array([str(label) for label in plan.classes], object)
        outputs["label"] = graph.constant(labels).take(result.op("ArgMax", axis=1, keepdims=0), axis=0), ["n"]

    needs = "This model needs float64 to sum its units. " if precision == np.float32 and not is_single else ""
    model = helper.make_model(
        graph.finish(plan.title, outputs),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="rbfnet",
        producer_version=_core.version,
        doc_string=f"An rbfnet {plan.title} of {len(plan.centers)} {plan.basis} units. {needs}".strip(),
    )
    classes = None if plan.classes is None else [str(label) for label in plan.classes]
    names = {"columns": plan.columns, "categories": plan.categories, "classes": classes}
    helper.set_model_props(model, {key: json.dumps(value) for key, value in names.items() if value})
    return model


def _scores(plan: Plan, X: "Tensor", is_single: bool) -> "Tensor":
    """A row that is not valid gives NaN, whatever the operators between make of it."""
    if plan.encoder:
        x, fault = _encoded(plan.encoder, X)
    else:
        x, fault = _embedded(plan.embedding, X) if plan.embedding else X, (X * 0).sum()
    x = x - plan.origin
    z = x * plan.shared if plan.shared.ndim == 1 else x @ np.ascontiguousarray(plan.shared.T)
    tail = fault + _polynomial(plan.polynomial, z) if plan.polynomial else fault
    if is_single:
        z = z.op("Min", 1e18).op("Max", -1e18).cast(np.float32)
    units = _activations(plan, _squares(plan, z))
    sums = (units @ plan.weights.astype(z.dtype)).cast(float)
    if plan.counts is not None:
        sums = sums / (units @ plan.counts[:, None])
    scores = sums + plan.constant + tail
    if plan.linear is not None:
        scores = scores + x @ plan.linear
    return scores.op("Exp") if plan.has_log_link else scores


def _embedded(embedding: Embedding, X: "Tensor") -> "Tensor":
    parts = []
    for coordinate in embedding.coordinates:
        if isinstance(coordinate, int):
            parts.append(X.take([coordinate], 1))
            continue
        part = X.like(coordinate[0])
        for column, period, phase in coordinate[1]:
            part *= (X.take([column], 1).op("Mod", period, fmod=1) * (2 * np.pi / period) + phase).op("Sin")
        parts.append(part)
    return parts[0].op("Concat", *parts[1:], axis=1)


def _polynomial(polynomial: Polynomial, z: "Tensor") -> "Tensor":
    t = (z * polynomial.scale + polynomial.shift).op("Pad", np.array([0, 0, 0, 1]), 1)
    terms = t.take(polynomial.factors[:, 0], 1)
    for factors in polynomial.factors.T[1:]:
        terms *= t.take(factors, 1)
    return terms @ polynomial.coefficients


def _encoded(encoder: Encoder, X: "Tensor") -> tuple["Tensor", "Tensor"]:
    """The coordinates, and a column of 0 or NaN."""
    is_missing = X.holds("IsNaN")
    known = X.unless(is_missing, 0)
    faults, parts, features = (known * 0).sum(), [], encoder.features
    if features:
        columns = [feature.column for feature in features]
        x = X.take(columns, 1).unless(is_missing.take(columns, 1), np.array([each.fill for each in features]))
        if (is_warped := np.array([feature.warp is not None for feature in features])).any():
            center, scale, offset = np.array(
                [feature.warp or (0, 1, 0) for feature in features], float
            ).T.copy()
            ratio = (x - center) / scale
            size = ratio.op("Abs").op("Min", 1e150)  # Asinh has no float64 kernel in ONNX Runtime
            warped = ratio.op("Sign") * (size + (size * size + 1).op("Sqrt")).op("Log") - offset
            x = x.unless(X.like(is_warped), warped)
        parts.append(x)
    total = None
    for lookup in encoder.lookups:
        cells, before = known.take([lookup.column], 1), lookup.first - len(features)
        after = encoder.n_coordinates - lookup.first - lookup.values.shape[1]
        rows = _looked_up(lookup, cells, is_missing.take([lookup.column], 1))
        rows = rows.op("Pad", np.array([0, before, 0, after])) if before or after else rows
        total = rows if total is None else total + rows
        if not lookup.knots.size:
            faults = faults.unless(cells.op("Floor").holds("Less", cells), np.nan)
    parts += [] if total is None else [total]
    return parts[0].op("Concat", *parts[1:], axis=1), faults


def _looked_up(lookup: Lookup, cells: "Tensor", is_missing: "Tensor") -> "Tensor":
    knots, values = lookup.knots, lookup.values
    if knots.size:
        position = (cells.holds("GreaterOrEqual", knots).cast(float).sum() - 1).op("Max", 0)
    else:
        n_levels = len(values) - 2
        position = cells.op("Min", n_levels).unless(cells.holds("Less", 0), n_levels)
    position = position.unless(is_missing, len(values) - 1).cast(np.int64).take(0, axis=1)
    rows = cells.like(values).take(position, axis=0)
    if len(knots) < 2:
        return rows
    slopes = np.zeros_like(values)
    slopes[: len(knots) - 1] = np.diff(values[:-1], axis=0) / np.diff(knots)[:, None]
    run = cells.op("Max", knots[0].item()) - cells.like(np.append(knots, 0)[:, None]).take(position, axis=0)
    return rows + run * cells.like(slopes).take(position, axis=0)


def _squares(plan: Plan, z: "Tensor") -> "Tensor":
    """ρ², n × m. A loop over the axes subtracts without an n × m × rank tensor, and without cancelling."""
    from ._graph import Tensor

    body, (m, _) = z.graph.inner(), plan.centers.shape
    total, factors = body.input(z.dtype), plan.factors
    if factors is not None and factors.ndim == 3:
        scanned = [factors.transpose(1, 2, 0), np.einsum("jab,jb->aj", factors, plan.centers)]
        y = Tensor(body, z.name, z.dtype) @ body.input(z.dtype) - body.input(z.dtype)
    else:
        scanned = [z.op("Transpose").op("Unsqueeze", np.array([2])), plan.centers.T]
        y = body.input(z.dtype) - body.input(z.dtype)
        if factors is not None:
            scanned.append(np.broadcast_to(factors.T, plan.centers.T.shape))
            y = y * body.input(z.dtype)
    step = body.finish("axis", {"lengths": (total + (y.op("Abs") if plan.is_manhattan else y * y), None)})
    inputs = [each if isinstance(each, Tensor) else np.ascontiguousarray(each, z.dtype) for each in scanned]
    zeros = z.take([0], 1) * np.zeros(m, z.dtype)
    lengths = zeros.op("Scan", *inputs, body=step, num_scan_inputs=len(inputs))
    return lengths * lengths if plan.is_manhattan else lengths


def _activations(plan: Plan, u: "Tensor") -> "Tensor":
    """A normalised network's are over a factor that keeps the nearest unit on."""
    is_normalized = plan.counts is not None
    if plan.basis in _RATES:
        t = _RATES[plan.basis](u)
        t = t if is_normalized else t.op("Min", 60 if u.dtype == np.float32 else 400)
        units = (t.op("ReduceMin", axes=[1]) - t if is_normalized else -t).op("Exp")
        return units * _POLYNOMIALS[plan.basis](t) if plan.basis in _POLYNOMIALS else units
    units = _OTHERS[plan.basis](u)
    if is_normalized and plan.basis in ("hypersphere", "wendland_c2"):
        nearest = u.op("ReduceMin", axes=[1])
        units = units.unless(
            nearest.holds("GreaterOrEqual", 1), u.holds("LessOrEqual", nearest).cast(u.dtype)
        )
    return units


def _squashed(plan: Plan, scores: "Tensor") -> "Tensor":
    if plan.squash == "one":
        return scores * 0 + 1
    if plan.squash == "sigmoid":
        scores = scores * np.array([-0.5, 0.5])
    return scores.op("Softmax", axis=1) if plan.squash else scores
