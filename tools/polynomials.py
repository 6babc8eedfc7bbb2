"""Print the coefficients of cpp/src/kernels/simd/math.hpp, with each polynomial's relative error."""

from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 50


def fit(name: str, f: Callable[[mp.mpf], mp.mpf], low: mp.mpf, high: mp.mpf, degree: int) -> None:
    """Chebyshev approximation of f that is exact at 0: f(0) + x·p(x)."""
    at_zero = f(mp.mpf(0))
    slope = lambda x: (f(x) - at_zero) / x if abs(x) > 1e-20 else mp.diff(f, 0)  # noqa: E731
    coefficients = [*mp.chebyfit(slope, [low, high], degree), at_zero]
    error = max(abs(mp.polyval(coefficients, x) / f(x) - 1) for x in mp.linspace(low, high, 2001))
    print(f"{name}, degree {degree}, error {float(error):.1e}:")
    print(", ".join(repr(float(c)) for c in reversed(coefficients)))


def log_series(z: mp.mpf) -> mp.mpf:
    """ln((1 + s)/(1 − s))/s, in z = s²."""
    return 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) if z else mp.mpf(2)


if __name__ == "__main__":
    for degree in (5, 10):
        fit("2^-x", lambda x: mp.power(2, -x), mp.mpf(-0.5), mp.mpf(0.5), degree)
    for degree in (3, 7):
        fit("log", log_series, mp.mpf(0), (3 - 2 * mp.sqrt(2)) ** 2, degree)
