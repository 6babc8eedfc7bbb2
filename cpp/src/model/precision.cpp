#include "model/precision.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/dispatch.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::model {
namespace {

// The expanded form may cost float64 this much; beyond it, subtraction takes over.
constexpr double kFloat64Tolerance = 1e-13;

// Reaches whose fifth power (float32) or square (float64) is still finite.
template <class T>
constexpr double kMaxReach = sizeof(T) == 4 ? 1e6 : 1e150;

// Beyond this the d²/2 quadratic terms of a block no longer stay in the L2 cache.
constexpr Index kMaxFeaturesToExpandFully = 48;

bool can_expand(const Units& units, const Metric& metric) {
  // A spline's weights cancel heavily, and on few features it would gain little for the digits that it risks.
  const bool is_low_spline = growth(units.basis) >= 3 && metric.rank() <= 3;
  return units.norm == Norm::euclidean && traits(units.basis).is_smooth_in_square && !is_low_spline &&
         (metric.local != LocalMetric::full || metric.rank() <= kMaxFeaturesToExpandFully);
}

double center_reach_of(const Extent& extent) {
  return std::ranges::max(extent.centers, {}, &Extent::Center::distance).distance;
}

// Whether the layer's numbers and their squares keep clear of float32's overflow and underflow.
bool suits_float32(const Units& units, const Metric& metric, const Extent& extent) {
  const auto is_moderate = [](double x) { return x == 0 || (std::abs(x) > 1e-15 && std::abs(x) < 1e15); };
  const double center_reach = center_reach_of(extent);
  // A hypersphere's edge turns any rounding into a whole weight.
  return traits(units.basis).is_continuous && (center_reach > 1e-6 || growth(units.basis) == 0) &&
         center_reach < 1e15 && std::ranges::all_of(extent.gauge, is_moderate) &&
         std::ranges::all_of(metric.scales, is_moderate) &&
         std::ranges::all_of(
             extent.origin, [](double x) { return std::abs(x) < 1e15; }) &&
         (metric.local > LocalMetric::scalar || std::ranges::all_of(metric.factors.values(), is_moderate));
}

// The largest reach that is accurate, to a few percent; 0 if none is.
double largest_reach(double most, const std::function<bool(double)>& is_accurate) {
  double good = 1e-3;
  if (is_accurate(most)) return most;
  if (!is_accurate(good)) return 0;
  for (double bad = most; bad > 1.05 * good;) {
    const double middle = std::sqrt(good * bad);
    (is_accurate(middle) ? good : bad) = middle;
  }
  return good;
}

}  // namespace

PrecisionTiers::PrecisionTiers(const Units& units, const Accuracy& accuracy, Executor& executor)
    : survives_overflow_(accuracy.survives_overflow),
      max_reach_(std::min(kMaxReach<double>, std::pow(1e290, 1 / std::max(growth(units.basis), 1.0)))),
      count_(units.count()),
      panel_row_bytes_(kernels<double>().lanes * sizeof(double)) {
  const Metric metric(units, executor);
  const Extent extent(units, metric, accuracy.least_gauge);
  origin_ = extent.origin;
  const double rank = metric.rank();
  work_per_row_ = count_ * (2 * rank * (metric.local == LocalMetric::full ? rank / 2 : 1) + 24) +
                  2.0 * metric.projection.size() + 32.0 * n_features();

  const auto try_tier = [&]<class T>(T, Form form, double tolerance, double reach_so_far) {
    const Loading loading = Layer<T>::loading(units, metric, form);
    const double reach = largest_reach(kMaxReach<T>, [&](double reach) {
      executor.checkpoint();
      const auto errors = unit_errors(units, metric, extent, form, loading, reach);
      return std::numeric_limits<T>::epsilon() * accuracy.error(errors, extent, reach) <= tolerance;
    });
    if (reach > reach_so_far) add_tier<T>(units, metric, extent, form, reach);
    return reach;
  };
  const bool expands = can_expand(units, metric);
  if (const double tolerance = accuracy.float32_tolerance;
      tolerance > 0 && suits_float32(units, metric, extent))
    try_tier(float{}, Form::subtracted, tolerance,
             expands ? try_tier(float{}, Form::expanded, tolerance, 0) : 0);
  n_float32_tiers_ = tiers_.size();
  if (expands) try_tier(double{}, Form::expanded, kFloat64Tolerance, 0);
  add_tier<double>(units, metric, extent, Form::subtracted, max_reach_);
  // Every query is too far from a centre that is itself beyond that.
  if (growth(units.basis) > 0 && !(center_reach_of(extent) <= max_reach_)) tiers_.back().squared_reach = -1;
}

template <class T>
void PrecisionTiers::add_tier(const Units& units, const Metric& metric, const Extent& extent, Form form,
                              double reach) {
  tiers_.push_back({Layer<T>(units, metric, extent, form), reach * reach});
  const auto& layer = std::get<Layer<T>>(tiers_.back().layer);
  block_size_ = std::max(block_size_, layer.block_size());
  max_terms_ = std::max(max_terms_, layer.n_terms());
}

Index PrecisionTiers::max_lanes(bool in_float32) const {
  return panel_row_bytes_ / (in_float32 && n_float32_tiers_ > 0 ? sizeof(float) : sizeof(double));
}

void PrecisionTiers::require_features(const Table& X) const {
  require(X.cols() == n_features(), "X has ", X.cols(), " features, but the centers have ", n_features());
}

void PrecisionTiers::reject_rows(const Table& X, Index first, Index end) const {
  require_finite(X.row_range(0, end), "X");  // from the top, so that every thread names the same row
  reject("X must lie within ", max_reach_, " widths of the centers, but a row between ", first, " and ",
         end - 1, " does not");
}

}  // namespace rbfnet::model
