"""`to_c`: the file's outline and its two public functions."""

import math
import re
from typing import Any

import numpy as np

from .. import _core
from .._data.inputs import as_name
from ._c_rows import polynomial_function, row_functions
from ._c_text import block, function, lines, strings, table
from ._c_units import EACH, block_size, needs_nearest, unit_functions, unit_tables
from ._plan import Plan, as_precision, plan_of

_EACH_BLOCK, _EACH_SCORE = "for (int b = 0; b < @_N_BLOCKS; ++b)", "for (int o = 0; o < @_N_SCORES; ++o)"


def to_c(net: Any, name: str = "net", dtype: Any = "float32") -> str:
    """One C99 file that needs only `<math.h>`, allocates nothing, and evaluates `net` a row at a time.

    It defines `void net_predict(const float *x, float *out)`, which gives a classifier's probabilities, and
    `void net_value_and_gradient(const float *x, float *values, float *gradients)`, which gives its scores.

    Parameters
    ----------
    net : a `Model`, a fitted `RBFNetwork`, `RBFClassifier`, `GRNN` or `PNN`, or a global `RBFInterpolator`
    name : what every name in the file begins with
    dtype : "float32" or "float64", the type of the arguments. If float32 arithmetic would lose more than
        10⁻⁴ of the outputs' range, the file computes in double, and its first comment says so.
    """
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", as_name(name, "name")):
        raise ValueError(f"name must be a letter followed by letters, digits or underscores, but is {name!r}")
    plan, takes_floats = plan_of(net), as_precision(dtype) == np.float32
    is_single = takes_floats and plan.suits_float32()
    code = [
        *row_functions(plan),
        table("double", "$_constants", plan.constant),
        *([] if plan.linear is None else [table("double", "$_linear", plan.linear.T)]),
        *(polynomial_function(plan.polynomial) if plan.polynomial else []),
        *unit_tables(plan, is_single),
        *unit_functions(plan, is_single),
        _scores(plan, is_single),
        _predict(plan),
        _value_and_gradient(plan),
    ]
    head, body = (
        text.replace("$", name).replace("@", name.upper())
        for text in (_head(plan, takes_floats, is_single), "\n".join(code))
    )
    return "\n".join([head, *_names(plan, name), body])


def _head(plan: Plan, takes_floats: bool, is_single: bool) -> str:
    (m, rank), size = plan.centers.shape, block_size(len(plan.centers))
    if is_single:
        precision = "The units are summed in float, within 1e-4 of the outputs' range."
    elif takes_floats:
        precision = (
            "This model needs float64: it is summed in double, since float could lose too many digits."
        )
    else:
        precision = "All arithmetic is in double."
    outputs = "probabilities of $_classes" if plan.classes is not None else "predictions"
    invalid = (
        "A category is its position in $_levels_<column>, and a missing cell is NaN. Infinity gives NaN."
    )
    f, value = "f" * is_single, "float" if takes_floats else "double"
    return f"""\
/* An rbfnet {plan.title} of {m} {plan.basis} units, exported by version {_core.version}.
 *
 * x is one row of @_N_FEATURES values.
 * {invalid if plan.encoder else "NaN or infinity gives NaN."}
 * $_predict writes the @_N_OUTPUTS {outputs}.
 * $_value_and_gradient writes @_N_SCORES values, and for each its @_N_FEATURES derivatives.
 * {precision}
 * The file keeps no state and allocates nothing. Do not compile it with -ffast-math.
 */
#include <math.h>

#define @_N_FEATURES {plan.n_columns}
#define @_N_OUTPUTS {plan.n_outputs}
#define @_N_SCORES {plan.n_scores}

void $_predict(const {value} *x, {value} *out);
void $_value_and_gradient(const {value} *x, {value} *values, {value} *gradients);

#define @_N_COORDINATES {len(plan.origin)}
#define @_RANK {rank}
#define @_BLOCK {size}
#define @_N_BLOCKS {math.ceil(m / size)}
#define $_sqrt sqrt{f}
#define $_abs fabs{f}

typedef {value} $_value;
typedef {"float" if is_single else "double"} $_real;
#if defined(__SIZEOF_INT__) && __SIZEOF_INT__ < 4
typedef unsigned long $_bits;
#else
typedef unsigned $_bits;
#endif
typedef char $_float_is_32_bits[sizeof($_bits) == sizeof(float) ? 1 : -1];
typedef char $_double_is_64_bits[sizeof(double) == 8 ? 1 : -1];
"""


def _names(plan: Plan, name: str) -> list[str]:
    texts = {"columns": plan.columns, "classes": plan.classes}
    texts |= {f"levels_{column}": levels for column, levels in plan.categories.items()}
    return [strings(f"{name}_{what}", items) for what, items in texts.items() if items is not None]


def _scores(plan: Plan, is_single: bool) -> str:
    is_normalized, nearest = plan.counts is not None, ", point->nearest" * needs_nearest(plan)
    state = """
        /* What the gradient needs to know of a row. */
        typedef struct {
          double exact_z[@_RANK];
          $_real z[@_RANK];
          $_real nearest;  /* the least squared distance, where it is needed */
          double total;    /* the divisor of a normalised network */
          double fault;    /* 0 or NaN */
          double means[@_N_SCORES], scores[@_N_SCORES];  /* the units' part, and the whole */
        } $_point;"""
    return f"{lines(state)}\n\n" + function(
        "The outputs, before any softmax.",
        "static void $_evaluate(const $_value *row, $_point *point)",
        "double x[@_N_COORDINATES], *z = point->exact_z;\n$_real squares[@_BLOCK], units[@_BLOCK];",
        "point->fault = $_locate(row, x, z);",
        "for (int a = 0; a < @_RANK; ++a) point->z[a] = "
        + ("(float)(z[a] > 1e18 ? 1e18 : z[a] < -1e18 ? -1e18 : z[a]);" if is_single else "z[a];"),
        nearest and "point->nearest = HUGE_VAL;",
        nearest
        and block(
            _EACH_BLOCK,
            "$_measure(point->z, b, squares);",
            f"{EACH} point->nearest = squares[j] < point->nearest ? squares[j] : point->nearest;",
        ),
        is_normalized and "point->total = 0;",
        f"{_EACH_SCORE} point->means[o] = 0;",
        block(
            _EACH_BLOCK,
            f"$_measure(point->z, b, squares);\n$_activate(squares{nearest}, units);",
            is_normalized and "point->total += $_dot(units, $_counts[b]);",
            f"{_EACH_SCORE} point->means[o] += $_dot(units, $_weights[b][o]);",
        ),
        block(
            _EACH_SCORE,
            is_normalized and "point->means[o] /= point->total;",
            "double score = point->means[o] + $_constants[o] + point->fault;",
            plan.linear is not None
            and "for (int f = 0; f < @_N_COORDINATES; ++f) score += $_linear[o][f] * x[f];",
            plan.polynomial and "score += $_polynomial(z, o, 0);",
            f"point->scores[o] = {'exp(score)' if plan.has_log_link else 'score'};",
        ),
    )


_SQUASHES = {
    None: f"{_EACH_SCORE} out[o] = ($_value)point.scores[o];",
    "one": "out[0] = ($_value)(1 + point.fault);",
    "sigmoid": """
        const double odds = exp(-fabs(point.scores[0]));
        out[point.scores[0] > 0] = ($_value)(1 / (1 + odds));
        out[!(point.scores[0] > 0)] = ($_value)(odds / (1 + odds));""",
    "softmax": f"""
        double most = point.scores[0], total = 0;
        {_EACH_SCORE} most = point.scores[o] > most ? point.scores[o] : most;
        {_EACH_SCORE} total += point.scores[o] = exp(point.scores[o] - most);
        {_EACH_SCORE} out[o] = ($_value)(point.scores[o] / total);""",
}


def _predict(plan: Plan) -> str:
    return function(
        "See the top of the file.",
        "void $_predict(const $_value *x, $_value *out)",
        "$_point point;\n$_evaluate(x, &point);",
        _SQUASHES[plan.squash],
    )


def _value_and_gradient(plan: Plan) -> str:
    weight = "$_weights[b][o][j]"
    if plan.counts is not None:
        weight = f"({weight} - point.means[o] * $_counts[b][j]) / point.total"
    return function(
        "Each output takes a pass of its own, which keeps the stack small.",
        "void $_value_and_gradient(const $_value *x, $_value *values, $_value *gradients)",
        "$_point point;\n$_evaluate(x, &point);",
        block(
            _EACH_SCORE,
            "double by_z[@_RANK] = {0}, by_x[@_N_COORDINATES] = {0}, gradient[@_N_FEATURES];",
            block(
                _EACH_BLOCK,
                "$_real squares[@_BLOCK], slopes[@_BLOCK];\n$_measure(point.z, b, squares);",
                f"$_slope(squares{', point.nearest' * needs_nearest(plan)}, slopes);",
                f"{EACH} slopes[j] *= {weight};",
                "$_add_gradient(point.z, b, squares, slopes, by_z);",
            ),
            plan.linear is not None and "for (int f = 0; f < @_N_COORDINATES; ++f) by_x[f] = $_linear[o][f];",
            plan.polynomial and "$_polynomial(point.exact_z, o, by_z);",
            "$_pull_back(x, by_z, by_x, gradient);",
            "values[o] = ($_value)point.scores[o];",
            "for (int f = 0; f < @_N_FEATURES; ++f)\n  gradients[o * @_N_FEATURES + f] = ($_value)("
            + ("gradient[f] * point.scores[o]);" if plan.has_log_link else "gradient[f] + point.fault);"),
        ),
    )
