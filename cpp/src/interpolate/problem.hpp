// Scattered-data interpolation as SciPy poses it: (K + diag(smoothing))a + Pb = values, and Pᵀa = 0.
#pragma once

#include <numbers>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "kernels/basis.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::interpolate {

// K = sign · φ(ε · distance / width). It is positive definite on the null space of Pᵀ from `least_degree` on.
struct SplineKernel {
  std::string_view name;
  Basis basis;
  double sign, width;
  int least_degree;
  bool is_scale_free;  // then ε only rescales the smoothing
};

inline constexpr SplineKernel kSplineKernels[] = {
    {"linear", Basis::linear, -1, 1, 0, true},
    {"thin_plate_spline", Basis::thin_plate, 1, 1, 1, true},
    {"cubic", Basis::cubic, 1, 1, 1, true},
    {"quintic", Basis::quintic, -1, 1, 2, true},
    {"multiquadric", Basis::multiquadric, -1, 1, 0, false},
    {"inverse_multiquadric", Basis::inverse_multiquadric, 1, 1, -1, false},
    {"inverse_quadratic", Basis::cauchy, 1, 1, -1, false},
    {"gaussian", Basis::gaussian, 1, 1 / std::numbers::sqrt2, -1, false},
};

// Finite, and with no two points of zero smoothing in one place.
struct Scatter {
  Matrix<double> points;       // n × d
  Matrix<double> values;       // n × k
  std::vector<double> shares;  // n: each point's smoothing is this times Spline::smoothing
};

struct Spline {
  SplineKernel kernel;
  int degree;  // of the polynomial; −1 for none
  double epsilon, smoothing;
};

// numpy.linalg.LinAlgError in Python.
struct SingularSystem : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

}  // namespace rbfnet::interpolate
