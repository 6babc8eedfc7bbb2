#include "interpolate/problem.hpp"

#include <algorithm>

#include "runtime/names.hpp"

namespace rbfnet::interpolate {

const SplineKernel& find_kernel(std::string_view name) {
  std::vector<std::string_view> names;
  for (const SplineKernel& kernel : kSplineKernels) names.push_back(kernel.name);
  return kSplineKernels[parse_option<int>("kernel", name, names)];
}

double Spline::variation(double distance) const {
  const double rho = epsilon * distance;
  switch (kernel.basis) {
    case Basis::linear: return rho;
    case Basis::thin_plate: return rho * rho;
    case Basis::cubic: return std::pow(rho, 3);
    case Basis::quintic: return std::pow(rho, 5);
    case Basis::multiquadric: return std::min(rho, rho * rho);
    case Basis::exponential: return std::min(1.0, rho);
    default: return std::min(1.0, rho * rho);
  }
}

std::vector<double> value_scales(View<const double> values) {
  constexpr double kLeastShare = 1e-6;  // of the magnitude, so that a tolerance stays above rounding
  std::vector<double> low(values.cols, HUGE_VAL), high(values.cols, -HUGE_VAL), scales(values.cols);
  for (Index i = 0; i < values.rows; ++i)
    for (Index o = 0; o < values.cols; ++o)
      low[o] = std::min(low[o], values(i, o)), high[o] = std::max(high[o], values(i, o));
  for (Index o = 0; o < values.cols; ++o) {
    const double range = high[o] - low[o], magnitude = std::max(high[o], -low[o]);
    scales[o] = range > 0 ? std::max(range, kLeastShare * magnitude) : magnitude > 0 ? magnitude : 1;
  }
  return scales;
}

std::vector<double> mean_squares(const Matrix<double>& errors, std::span<const double> scales) {
  std::vector<double> squares(errors.cols());
  for (Index i = 0; i < errors.rows(); ++i)
    for (Index o = 0; o < errors.cols(); ++o)
      squares[o] += std::pow(errors(i, o) / scales[o], 2) / errors.rows();
  if (!std::ranges::all_of(squares, [](double square) { return std::isfinite(square); })) squares.clear();
  return squares;
}

}  // namespace rbfnet::interpolate
