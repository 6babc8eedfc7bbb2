#include "model/rounding.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/dispatch.hpp"

namespace rbfnet::model {
namespace {

constexpr double kBasisError = 6;  // the polynomial, the argument's own rounding and the weight's

constexpr double kWidening = 0x1p-27;  // float64's ε over float32's, with room for the subtraction

double square(double x) { return x * x; }

// Near-equal terms all round the same way, so the error of their sum grows as n, not as √n. The longest sums
// are those of a single row, whose terms are divided among the lanes.
double relative_drift(Index n_terms) { return 0.25 * n_terms / kernels<float>().lanes; }

}  // namespace

std::vector<UnitError> unit_errors(const Units& units, const Metric& metric, const Extent& extent, Form form,
                                   Loading loading, double reach) {
  const bool is_local_full = metric.local == LocalMetric::full;
  const double power = growth(units.basis);
  const double chain = std::sqrt(double(is_local_full ? square(metric.rank()) : metric.rank()) + 2);
  const double steepness = traits(units.basis).steepness;
  const double mixing = metric.mixes_features() ? std::sqrt(double(units.n_features())) : 0;

  std::vector<UnitError> errors;
  errors.reserve(units.count());
  for (const Extent::Center& center : extent.centers) {
    // A query near a centre has that centre's reach, unless features cancel in the metric.
    const double near_reach = center.reach + (mixing > 0 ? center.share * reach : 0);
    const double farthest = 1 + center.distance + center.stretch * reach;
    const double shift = loading == Loading::wide ? 2 * center.distance + kWidening * mixing * near_reach
                                                  : (2 * (loading == Loading::rounded) + mixing) * near_reach;
    const double cancellation = square(std::max(center.distance, is_local_full ? near_reach : 0)) + 1;
    const double position = shift + (form == Form::expanded ? steepness * chain * cancellation : 0);
    UnitError error{.size = power > 0 ? std::pow(farthest, power) * (1 + power * chain / kBasisError) : 1,
                    .absolute = 0,
                    .position = std::max(power, 1.0) * position,
                    .relative = farthest * (shift + chain * farthest) + position};
    error.absolute = error.size * (kBasisError + error.position);
    // A plain power is small wherever its argument cancels, so both it and its error peak at the farthest
    // query.
    if (const double rho = center.distance + center.stretch * reach;
        traits(units.basis).is_scale_free && !is_local_full) {
      error.size = std::pow(rho, power);
      error.absolute = error.size * (kBasisError + power * chain) + power * std::pow(rho, power - 1) * shift;
    }
    errors.push_back(error);
  }
  return errors;
}

double activation_error(std::span<const UnitError> units) {
  return kBasisError + std::ranges::max(units, {}, &UnitError::position).position;
}

double weighted_sum_error(std::span<const UnitError> units, std::span<const double> weights) {
  double absolute_sum = 0, tile_sum = 0, total = 0, partial_squares = 0, term_squares = 0;
  std::vector<double> lane_sums(kernels<float>().lanes);
  for (Index j = 0; j < std::ssize(weights); ++j) {
    const double term = weights[j] * units[j].size;
    absolute_sum += std::abs(term);
    // Each tile is summed from 0, and then added to the total.
    partial_squares += square(tile_sum += term);
    if ((j + 1) % kTileCenters == 0) partial_squares += square(total += std::exchange(tile_sum, 0));
    lane_sums[j % lane_sums.size()] += term;
    term_squares += square(weights[j] * units[j].absolute);
  }
  double drift = 0;
  for (const double sum : lane_sums) drift += relative_drift(std::ssize(weights)) * std::abs(sum);
  return std::max({absolute_sum, std::sqrt(partial_squares), drift}) + std::sqrt(term_squares);
}

double weighted_mean_error(std::span<const UnitError> units, std::span<const double> weights) {
  double largest = 0;
  for (Index j = 0; j < std::ssize(weights); ++j) largest = std::max(largest, std::abs(weights[j]));
  const double summing = std::max(std::sqrt(double(kTileCenters)), relative_drift(std::ssize(weights)));
  return largest * (kBasisError + summing + std::ranges::max(units, {}, &UnitError::relative).relative);
}

}  // namespace rbfnet::model
