// The hyperparameters of a Gaussian process, each with a normal prior, and what they amount to.
#pragma once

#include <optional>

#include "data/encoder.hpp"
#include "data/scaling.hpp"
#include "model/process.hpp"

namespace rbfnet::train {

struct Setting {
  double value = 0, mean = value, deviation = 1;
  bool is_free = false;

  double step() const { return deviation / 2; }
};

// A feature, from its origin and in its unit. Its warp has the slope 1 / √((1 + skew · x)² + (tail · x)²),
// which is an asinh that passes smoothly through the identity.
struct Axis {
  double origin, unit;
  double log_range;  // in units
  bool can_warp, is_warped = false;
  Setting log_scale{}, skew{}, log_tail{}, direction{};

  struct Position {
    double value, by_skew, by_log_tail;
  };
  Position position(double x) const;

  // Starts from a warp of the raw feature whose values have `deviation`.
  void start_warp(const data::Warp& warp, double median, double deviation);
  std::optional<data::Warp> warp() const;
  double steepness() const;  // √(skew² + tail²), by which the asinh is divided
};

struct ProcessSettings {
  Basis basis;
  std::vector<Axis> axes;
  std::vector<Setting> log_nuggets;
  Setting log_scale{};    // of all axes
  Setting range_power{};  // 0 measures features in their deviations, and 1 in their ranges
  Setting log_group_variance{};
  // Of a second, narrow component, for detail or for noise that near rows share.
  Setting log_detail_variance{}, log_detail_scale{};
  bool has_detail = false, is_oblique = false;

  std::vector<Setting*> all();
  Index count_free();

  double scale(Index axis) const;
  std::vector<double> nuggets(Index n_sites) const;
  model::Kernel kernel() const;
  // For features that have passed through the axes' warps.
  model::ProcessMetric metric() const;
  std::string describe() const;
};

}  // namespace rbfnet::train
