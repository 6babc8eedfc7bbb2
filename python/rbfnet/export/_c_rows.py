"""The C that runs once a row, in double: from columns to z, and from derivatives by z back to columns.

`$` stands for the prefix of the file's names, and `@` for that of its macros.
"""

import numpy as np

from .._model.encoder import Encoder, Lookup
from ._c_text import function, lines, number, table
from ._plan import Embedding, Plan, Polynomial

_LEVEL = function(
    "The row for a category's position: its own, the one for any other level, or the one for NaN.",
    "static int $_level(double x, int n_levels)",
    "return isnan(x) ? n_levels + 1 : x >= 0 && x < n_levels ? (int)x : n_levels;",
)
_KNOT = function(
    "The last knot at or below x, or else the first.",
    "static int $_knot(double x, const double *knots, int n_knots)",
    """
    int low = 0;
    for (int size = n_knots; size > 1; size -= size / 2) low += knots[low + size / 2] <= x ? size / 2 : 0;
    return low;
    """,
)
_ADD_CURVE = function(
    "Adds a curve that is straight between its knots and level beyond. Its last row is for NaN.",
    "static void $_add_curve(double x, const double *knots, int n_knots, const double *rows, int width,\n"
    "    double *to)",
    """
    const int low = isnan(x) ? n_knots : $_knot(x, knots, n_knots), high = low + (low < n_knots - 1);
    const double share = high > low && x > knots[low] ? (x - knots[low]) / (knots[high] - knots[low]) : 0;
    for (int c = 0; c < width; ++c)
      to[c] += rows[low * width + c] + share * (rows[high * width + c] - rows[low * width + c]);
    """,
)
_CURVE_SLOPE = function(
    "The chain rule through such a curve.",
    "static double $_curve_slope(double x, const double *knots, int n_knots, const double *rows, int width,\n"
    "    const double *slopes)",
    """
    if (!(x >= knots[0] && x < knots[n_knots - 1])) return 0;
    const int low = $_knot(x, knots, n_knots);
    double rise = 0;
    for (int c = 0; c < width; ++c) rise += slopes[c] * (rows[(low + 1) * width + c] - rows[low * width + c]);
    return rise / (knots[low + 1] - knots[low]);
    """,
)
_ASINH = function(
    "asinh, to a few ulps of 1 or of itself. The standard one takes several times as long.",
    "static double $_asinh(double x)",
    """
    const double size = fabs(x) < 1e150 ? fabs(x) : 1e150, y = log(size + sqrt(size * size + 1));
    return x < 0 ? -y : y;
    """,
)
_ANGLE = function(
    "In radians. Whole periods are taken off exactly.",
    "static double $_angle(double x, double period)",
    f"return remainder(x, period) / period * {number(2 * np.pi)};",
)
_PLAIN = (
    "for (int f = 0; f < @_N_FEATURES; ++f) x[f] = (double)row[f], fault += 0 * x[f];",
    "(void)row;\nfor (int f = 0; f < @_N_FEATURES; ++f) gradient[f] = by_x[f];",
)


def row_functions(plan: Plan) -> list[str]:
    """The tables, and then `$_locate` and `$_pull_back` with what they call."""
    encoder, is_diagonal = plan.encoder, plan.shared.ndim == 1
    parts, forward, backward = _encoder(encoder) if encoder else _embedding(plan.embedding)
    parts += [table("double", "$_origin", plan.origin), table("double", "$_metric", plan.shared)]
    parts.append(
        function(
            "x <- the row's coordinates less the origin, and z <- those as the units see them.\n"
            "   Returns 0, or NaN for a row that is not valid.",
            "static double $_locate(const $_value *row, double *x, double *z)",
            "double fault = 0;",
            forward,
            "for (int f = 0; f < @_N_COORDINATES; ++f) x[f] -= $_origin[f];",
            "for (int a = 0; a < @_RANK; ++a) z[a] = $_metric[a] * x[a];"
            if is_diagonal
            else """
            for (int a = 0; a < @_RANK; ++a) {
              z[a] = 0;
              for (int f = 0; f < @_N_COORDINATES; ++f) z[a] += $_metric[a][f] * x[f];
            }""",
            "return fault;",
        )
    )
    parts.append(
        function(
            "gradient <- the derivatives by the columns, from those by z and a part that is already by x.",
            "static void $_pull_back(const $_value *row, const double *by_z, double *by_x, double *gradient)",
            "for (int a = 0; a < @_RANK; ++a) by_x[a] += $_metric[a] * by_z[a];"
            if is_diagonal
            else """
            for (int a = 0; a < @_RANK; ++a)
              for (int f = 0; f < @_N_COORDINATES; ++f) by_x[f] += $_metric[a][f] * by_z[a];""",
            backward,
        )
    )
    return parts


def _embedding(embedding: Embedding | None) -> tuple[list[str], str, str]:
    """As `_encoder`."""
    if embedding is None:
        return [], *_PLAIN
    forward = ["for (int f = 0; f < @_N_FEATURES; ++f) fault += 0 * (double)row[f];"]
    backward = ["for (int f = 0; f < @_N_FEATURES; ++f) gradient[f] = 0;"]
    for f, coordinate in enumerate(embedding.coordinates):
        if isinstance(coordinate, int):
            forward.append(f"x[{f}] = (double)row[{coordinate}];")
            backward.append(f"gradient[{coordinate}] += by_x[{f}];")
            continue
        radius, waves = coordinate
        angles = [
            f"$_angle((double)row[{c}], {number(period)}) + {number(phase)}" for c, period, phase in waves
        ]
        forward.append(
            f"x[{f}] = {number(radius)} * " + " * ".join(f"sin({angle})" for angle in angles) + ";"
        )
        for own, (column, _, _) in enumerate(waves):  # the radius keeps short distances, so it cancels
            slope = " * ".join(f"{'cos' if i == own else 'sin'}({angle})" for i, angle in enumerate(angles))
            backward.append(f"gradient[{column}] += by_x[{f}] * {slope};")
    return [_ANGLE], lines(*forward), lines(*backward)


def _encoder(encoder: Encoder) -> tuple[list[str], str, str]:
    """Its tables and helpers, the statements that fill x, and those that fill the gradient."""
    features, lookups = encoder.features, encoder.lookups
    has_curves = any(lookup.knots.size for lookup in lookups)
    parts = [_ASINH] * any(feature.warp for feature in features) + [
        _KNOT,
        _ADD_CURVE,
        _CURVE_SLOPE,
    ] * has_curves
    parts += [_LEVEL] * any(not lookup.knots.size for lookup in lookups)
    forward = ["for (int f = 0; f < @_N_FEATURES; ++f) fault += isinf(row[f]) ? (double)NAN : 0;"]
    backward = ["(void)row;", "for (int f = 0; f < @_N_FEATURES; ++f) gradient[f] = 0;"]
    for f, (column, fill, warp) in enumerate(features):
        cell = f"(double)row[{column}]"
        value, slope = f"isnan(row[{column}]) ? {number(fill)} : {cell}", f"by_x[{f}]"
        if warp:
            center, scale, offset = (f"({number(each)})" if each < 0 else number(each) for each in warp)
            value = f"$_asinh((({value}) - {center}) / {scale}) - {offset}"
            slope += f" / hypot({cell} - {center}, {scale})"
        forward.append(f"x[{f}] = {value};")
        backward.append(f"if (!isnan(row[{column}])) gradient[{column}] += {slope};")
    if lookups:
        forward.append(f"for (int f = {len(features)}; f < @_N_COORDINATES; ++f) x[f] = 0;")
    for index, lookup in enumerate(lookups):
        _add_lookup(index, lookup, parts, forward, backward)
    return parts, lines(*forward), lines(*backward)


def _add_lookup(
    index: int, lookup: Lookup, parts: list[str], forward: list[str], backward: list[str]
) -> None:
    column, first, knots, values = lookup
    cell, (n_rows, width) = f"(double)row[{column}]", values.shape
    parts.append(table("double", f"$_rows_{index}", np.ravel(values)))
    if knots.size:
        parts.append(table("double", f"$_knots_{index}", knots))
        curve = f"{cell}, $_knots_{index}, {len(knots)}, $_rows_{index}, {width}"
        forward.append(f"$_add_curve({curve}, x + {first});")
        backward.append(f"gradient[{column}] += $_curve_slope({curve}, by_x + {first});")
    else:
        forward.append(f"if ({cell} > floor({cell})) fault = (double)NAN;")
        forward.append(
            f"for (int c = 0, level = $_level({cell}, {n_rows - 2}); c < {width}; ++c)\n"
            f"  x[{first} + c] += $_rows_{index}[level * {width} + c];"
        )


def polynomial_function(polynomial: Polynomial) -> list[str]:
    n_terms, degree = polynomial.factors.shape
    return [
        table("double", "$_scales", polynomial.scale),
        table("double", "$_shifts", polynomial.shift),
        table("int", "$_terms", polynomial.factors),
        table("double", "$_coefficients", polynomial.coefficients.T),
        function(
            "The polynomial of output o. Its gradient is added to by_z, unless that is null.",
            "static double $_polynomial(const double *z, int o, double *by_z)",
            f"""
            double t[@_RANK + 1], sum = 0;
            for (int a = 0; a < @_RANK; ++a) t[a] = z[a] * $_scales[a] + $_shifts[a];
            t[@_RANK] = 1;
            for (int term = 0; term < {n_terms}; ++term) {{
              const int *axes = $_terms[term];
              for (int dropped = -1; dropped < (by_z ? {degree} : 0); ++dropped) {{
                double product = $_coefficients[o][term];
                for (int i = 0; i < {degree}; ++i) product *= i == dropped ? 1 : t[axes[i]];
                if (dropped < 0) sum += product;
                else if (axes[dropped] < @_RANK) by_z[axes[dropped]] += product * $_scales[axes[dropped]];
              }}
            }}
            return sum;""",
        ),
    ]
