// Scattered-data interpolation as SciPy poses it: (K + diag(smoothing))a + Pb = values, and Pᵀa = 0.
#pragma once

#include <cmath>
#include <functional>
#include <numbers>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "multipole/radial.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::interpolate {

// K = sign · φ(ε · distance / width). It is positive definite on the null space of Pᵀ from `least_degree` on.
struct SplineKernel {
  std::string_view name;
  Basis basis;
  double sign, width;
  int least_degree;
  bool is_scale_free;  // then ε only rescales the smoothing

  bool is_analytic() const {
    return basis == Basis::gaussian || basis == Basis::multiquadric || basis == Basis::inverse_multiquadric ||
           basis == Basis::cauchy;
  }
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
    {"matern1_2", Basis::exponential, 1, 1, -1, false},
    {"matern3_2", Basis::matern32, 1, 1, -1, false},
    {"matern5_2", Basis::matern52, 1, 1, -1, false},
    {"wendland_c2", Basis::wendland_c2, 1, 1, -1, false},
};

const SplineKernel& find_kernel(std::string_view name);

struct Spline {
  SplineKernel kernel;
  int degree;  // of the polynomial; −1 for none
  double epsilon, smoothing;

  // K over its sign.
  multipole::Radial radial() const {
    return {kernel.basis, argument_scale(kernel.basis) * std::pow(epsilon / kernel.width, 2)};
  }
  bool is_definite() const { return degree >= kernel.least_degree; }
  // How much K changes over a distance, roughly.
  double variation(double distance) const;
  // Whether some points' smoothing dwarfs both that of others and the kernel across them all. Projecting the
  // polynomials out would spread its rounding over the whole matrix.
  bool has_lopsided_smoothing(double least_share, double most_share, double extent) const {
    return smoothing * most_share > 1e3 * (smoothing * least_share + variation(extent));
  }
};

struct Coefficients {
  Matrix<double> weights;     // a: n × k
  Matrix<double> polynomial;  // b: monomials × k
};

// From here on, the outputs go in the lanes of a product.
inline constexpr Index kManyOutputs = 192;

struct Solution {
  Coefficients coefficients;
  double miss;  // the largest residual, as a share of its output's scale
};

// The most that a direct solve may miss by. It is all that float64 allows a nearly flat kernel, and still of
// use.
inline constexpr double kWorstMiss = 1e-3;

// For each output, a spline's mean squared error over the square of its scale. Empty if it cannot be solved.
using Judge = std::function<std::vector<double>(const Spline&)>;

// What errors in each column are measured against: its range, or its magnitude if it hardly varies. It is
// never 0, and passes over NaN.
std::vector<double> value_scales(View<const double> values);

// Of each column over its scale, as a Judge returns them.
std::vector<double> mean_squares(const Matrix<double>& errors, std::span<const double> scales);

// numpy.linalg.LinAlgError in Python.
struct SingularSystem : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

}  // namespace rbfnet::interpolate
