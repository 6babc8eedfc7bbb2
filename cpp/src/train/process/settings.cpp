#include "train/process/settings.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"

namespace rbfnet::train {

double Axis::steepness() const { return std::hypot(skew.value, std::exp(log_tail.value)); }

Axis::Position Axis::position(double raw) const {
  const double x = std::clamp((raw - origin) / unit, -1e100, 1e100);
  if (!is_warped) return {x, 0, 0};
  const double a = skew.value, b = std::exp(log_tail.value), square = a * a + b * b, t = (square * x + a) / b;
  const double z = (std::asinh(t) - std::asinh(a / b)) / std::sqrt(square);
  const double slope = 1 / std::sqrt(std::pow(1 + a * x, 2) + std::pow(b * x, 2));
  return {z, ((2 * a * x + 1) * slope - 1 - a * z) / square,
          b * ((2 * b * x - t) * slope + a / b - b * z) / square};
}

void Axis::start_warp(const data::Warp& warp, double median, double deviation) {
  origin = median, unit = deviation / warp.slope(median), is_warped = true;
  const double center = (warp.center - origin) / unit, width = warp.scale / unit;
  const double square = center * center + width * width;
  skew.value = skew.mean = -center / square;
  skew.deviation *= std::max(1.0, 1 / std::sqrt(square));
  log_tail.value = log_tail.mean = std::log(width / square);
}

std::optional<data::Warp> Axis::warp() const {
  if (!is_warped) return {};
  const double a = skew.value, b = std::exp(log_tail.value), square = a * a + b * b;
  return data::Warp{origin - unit * a / square, unit * b / square, std::asinh(a / b)};
}

std::vector<Setting*> ProcessSettings::all() {
  std::vector<Setting*> all{&log_scale, &range_power, &log_group_variance, &log_detail_variance,
                            &log_detail_scale};
  for (Setting& log_nugget : log_nuggets) all.push_back(&log_nugget);
  for (Axis& axis : axes)
    all.insert(all.end(), {&axis.log_scale, &axis.skew, &axis.log_tail, &axis.direction});
  return all;
}

Index ProcessSettings::count_free() { return std::ranges::count(all(), true, &Setting::is_free); }

double ProcessSettings::scale(Index f) const {
  return std::exp(log_scale.value + axes[f].log_scale.value - range_power.value * axes[f].log_range);
}

std::vector<double> ProcessSettings::nuggets(Index n_sites) const {
  constexpr double kRounding = 1e-15;  // of the covariance matrix's eigenvalues, for each site
  std::vector<double> nuggets;
  for (const Setting& log_nugget : log_nuggets)
    nuggets.push_back(std::exp(log_nugget.value) + kRounding * (n_sites + 30) * kernel().variance());
  return nuggets;
}

model::Kernel ProcessSettings::kernel() const {
  model::Kernel kernel{basis, {{1, 1}}};
  if (has_detail)
    kernel.components.push_back({std::exp(log_detail_variance.value), std::exp(log_detail_scale.value)});
  return kernel;
}

model::ProcessMetric ProcessSettings::metric() const {
  model::ProcessMetric metric;
  for (Index f = 0; f < std::ssize(axes); ++f) {
    const Axis& axis = axes[f];
    const double unit = axis.is_warped ? axis.steepness() : axis.unit;
    metric.origin.push_back(axis.is_warped ? 0 : axis.origin);
    metric.scales.push_back(scale(f) / unit);
    if (is_oblique) metric.direction.push_back(axis.direction.value / unit);
  }
  return metric;
}

std::string ProcessSettings::describe() const {
  return concat("Gaussian process, ", name_of(basis),
                std::ranges::any_of(axes, &Axis::is_warped) ? ", warped" : "",
                is_oblique ? ", oblique axis" : "", has_detail ? ", two scales" : "");
}

}  // namespace rbfnet::train
