"""The C that runs for each unit. Its loops go over a block of units, in a form that compilers vectorise."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .._data.inputs import Floats
from ._c_text import block, function, number, table
from ._plan import Plan

EACH = "for (int j = 0; j < @_BLOCK; ++j)"


class Formula(NamedTuple):
    """φ and dφ/du in C, where u = ρ², r = ρ, and for the exponentials e = exp(−t) with t = `rate`."""

    value: str
    slope: str
    rate: str | None = None


FORMULAS = {
    "gaussian": Formula("e", "-e / 2", "u / 2"),
    "multiquadric": Formula("$_sqrt(1 + u)", "1 / (2 * $_sqrt(1 + u))"),
    "inverse_multiquadric": Formula("1 / $_sqrt(1 + u)", "-1 / (2 * (1 + u) * $_sqrt(1 + u))"),
    "thin_plate": Formula("u > 0 ? u * log(u) / 2 : 0", "u > 0 ? (log(u) + 1) / 2 : 0"),
    "cauchy": Formula("1 / (1 + u)", "-1 / (1 + u) / (1 + u)"),
    "hypersphere": Formula("u < 1", "0 * u"),
    "linear": Formula("r", "r > 0 ? 1 / (2 * r) : 0"),
    "cubic": Formula("u * r", "3 * r / 2"),
    "quintic": Formula("u * u * r", "5 * u * r / 2"),
    "exponential": Formula("e", "t > 0 ? -e / (2 * t) : 0", "$_sqrt(u)"),
    "matern32": Formula("(1 + t) * e", "-3 * e / 2", "$_sqrt(3 * u)"),
    "matern52": Formula("(1 + t + t * t / 3) * e", "-5 * (1 + t) * e / 6", "$_sqrt(5 * u)"),
    "wendland_c2": Formula("s * s * s * s * (5 - 4 * s)", "-10 * s * s * s"),
}
_VARIABLES = {
    "u": "squares[j]",
    "r": "$_sqrt(squares[j])",
    "t": "rates[j]",
    "e": "decays[j]",
    "s": "rests[j]",
}


def block_size(n_units: int) -> int:
    """At most 32, and a multiple of 4 that leaves little padding."""
    return 4 * math.ceil(n_units / math.ceil(n_units / 32) / 4)


def unit_tables(plan: Plan, is_single: bool) -> list[str]:
    size = block_size(len(plan.centers))

    def blocked(name: str, values: Floats, padding: str = "edge") -> str:
        padded = np.pad(values, [(0, -len(values) % size)] + [(0, 0)] * (values.ndim - 1), padding)  # type: ignore[call-overload]
        return table(
            "$_real", name, np.moveaxis(padded.reshape(-1, size, *values.shape[1:]), 1, -1), is_single
        )

    tables = [blocked("$_centers", plan.centers), blocked("$_weights", plan.weights, "constant")]
    if plan.factors is not None:
        tables.append(blocked("$_factors", plan.factors))
    if plan.counts is not None:
        tables.append(blocked("$_counts", plan.counts, "constant"))
    return tables


def unit_functions(plan: Plan, is_single: bool) -> list[str]:
    """`$_measure`, `$_activate`, `$_slope` and `$_add_gradient`, with what they call."""
    formula = FORMULAS[plan.basis]
    nearest = ", $_real nearest" if needs_nearest(plan) else ""
    return [
        _DOT,
        *[_decay(is_single)] * bool(formula.rate),
        _component(plan),
        function(
            "squares <- the squared distances from z to the units of block b.",
            "static inline void $_measure(const $_real *z, int b, $_real *restrict squares)",
            f"{EACH} squares[j] = 0;",
            block(
                "for (int a = 0; a < @_RANK; ++a)",
                "$_real y[@_BLOCK];\n$_component(z, b, a, y);",
                f"{EACH} squares[j] += {'$_abs(y[j])' if plan.is_manhattan else 'y[j] * y[j]'};",
            ),
            plan.is_manhattan and f"{EACH} squares[j] *= squares[j];",
        ),
        function(
            f"out <- the {plan.basis} basis"
            + (", over a factor that keeps the nearest unit on." if nearest else "."),
            f"static inline void $_activate(const $_real *squares{nearest}, $_real *restrict out)",
            *_response(plan, formula.value, is_value=True),
        ),
        function(
            "out <- its derivatives by the squares, which are 0 at a kink.",
            f"static inline void $_slope(const $_real *squares{nearest}, $_real *restrict out)",
            *_response(plan, formula.slope, is_value=False),
        ),
        _add_gradient(plan),
    ]


def needs_nearest(plan: Plan) -> bool:
    """Whether far queries would make a normalised network 0/0."""
    vanishes = FORMULAS[plan.basis].rate or plan.basis in ("hypersphere", "wendland_c2")
    return plan.counts is not None and bool(vanishes)


_DOT = function(
    "Four running sums, so that the order of additions does not forbid vectors.",
    "static inline double $_dot(const $_real *left, const $_real *right)",
    """
    $_real sums[4] = {0, 0, 0, 0};
    for (int j = 0; j < @_BLOCK; j += 4)
      for (int i = 0; i < 4; ++i) sums[i] += left[j + i] * right[j + i];
    return (double)((sums[0] + sums[2]) + (sums[1] + sums[3]));
    """,
)


def _decay(is_single: bool) -> str:
    fit = Chebyshev.interpolate(lambda f: 2.0**-f, 5 if is_single else 11, [-0.5, 0.5])
    coefficients = [number(each, is_single) for each in fit.convert(kind=Polynomial).coef[::-1]]
    cutoff, half = 60 if is_single else 126, number(0.5, is_single)
    return function(
        f"out <- exp(-t) for t >= 0, or 0 under 2^-{cutoff}. Unlike a call to exp, it is vectorised.",
        "static inline void $_decay(const $_real *t, $_real *restrict out)",
        block(EACH, f"const $_real halvings = t[j] * {number(math.log2(math.e), is_single)};",
              f"out[j] = halvings < {cutoff} ? halvings : {cutoff};"),
        block(
            EACH,
            f"""
            const int whole = (int)(out[j] + {half});
            const $_real fraction = out[j] - ($_real)whole;
            union {{ $_bits bits; float number; }} power;
            power.bits = whole < {cutoff} ? ($_bits)(127 - whole) << 23 : 0;
            $_real sum = {coefficients[0]};""",
            *(f"sum = sum * fraction + {each};".replace("+ -", "- ") for each in coefficients[1:]),
            "out[j] = sum * ($_real)power.number;",
        ),
    )  # fmt: skip


def _factor(plan: Plan) -> str:
    return "" if plan.factors is None else "$_factors[b]" + "[a]" * (plan.factors.ndim > 1)


def _is_full(plan: Plan) -> bool:
    return plan.factors is not None and plan.factors.ndim == 3


def _component(plan: Plan) -> str:
    factor = _factor(plan)
    return function(
        "y <- component a of the offsets from the units of block b, each in its own metric.",
        "static inline void $_component(const $_real *z, int b, int a, $_real *restrict y)",
        f"""
        {EACH} y[j] = 0;
        for (int c = 0; c < @_RANK; ++c)
          {EACH} y[j] += {factor}[c][j] * (z[c] - $_centers[b][c][j]);"""
        if _is_full(plan)
        else f"{EACH} y[j] = "
        + (f"{factor}[j] * (z[a] - $_centers[b][a][j]);" if factor else "z[a] - $_centers[b][a][j];"),
    )


def _response(plan: Plan, expression: str, is_value: bool) -> list[object]:
    rate, is_relative = FORMULAS[plan.basis].rate, needs_nearest(plan)
    steps: list[object] = []
    if rate:
        # The bound keeps a polynomial in t finite where e is 0.
        steps += ["$_real rates[@_BLOCK], decays[@_BLOCK];", _for_each("rates", rate)]
        if is_relative:
            least = rate.replace("u", "nearest")
            steps += [f"{EACH} out[j] = rates[j] - {least};", "$_decay(out, decays);"]
        else:
            steps += [f"{EACH} rates[j] = rates[j] < 100 ? rates[j] : 100;", "$_decay(rates, decays);"]
    if plan.basis == "wendland_c2":
        steps += ["$_real rests[@_BLOCK];", _for_each("rests", "u < 1 ? 1 - r : 0")]
    steps.append(_for_each("out", expression))
    if is_relative and not rate:  # outside every support, the nearest unit alone is on
        steps.append(
            f"if (nearest >= 1)\n  {EACH} out[j] = squares[j] <= nearest;" if is_value else "(void)nearest;"
        )
    return steps


def _for_each(target: str, expression: str) -> str:
    words = "".join(letter if letter.isalnum() or letter == "_" else " " for letter in expression).split()
    names = ", ".join(f"{name} = {value}" for name, value in _VARIABLES.items() if name in words)
    return block(EACH, f"const $_real {names};", f"{target}[j] = {expression};")


def _add_gradient(plan: Plan) -> str:
    factor = _factor(plan)
    if _is_full(plan):
        chain = f"for (int c = 0; c < @_RANK; ++c) by_z[c] += 2 * $_dot(y, {factor}[c]);"
    else:
        chain = f"by_z[a] += 2 * $_dot(y, {factor or 'slopes'});"
    return function(
        "by_z += the gradient of the sum of slopes * squares over block b.",
        "static void $_add_gradient(const $_real *z, int b, const $_real *squares, const $_real *slopes,\n"
        "    double *by_z)",
        not plan.is_manhattan and "(void)squares;",
        block(
            "for (int a = 0; a < @_RANK; ++a)",
            "$_real y[@_BLOCK];\n$_component(z, b, a, y);",
            plan.is_manhattan and f"{EACH} y[j] = ($_real)((y[j] > 0) - (y[j] < 0)) * $_sqrt(squares[j]);",
            factor and f"{EACH} y[j] *= slopes[j];",
            chain,
        ),
    )
