// The user's points, brought to sites: mapped by a chart, and merged where they coincide.
#pragma once

#include <optional>

#include "interpolate/chart.hpp"
#include "interpolate/sites.hpp"

namespace rbfnet::interpolate {

class Layout {
 public:
  // `smoothing` has a value for each point, or none if it is automatic. Points that must be met exactly
  // cannot share a place. Under automatic smoothing none may, or leaving one out would leave its twin in.
  // `known` is an earlier layout's `places()`; if it is empty, only equal points are merged.
  Layout(const Table& points, Chart chart, std::span<const double> smoothing,
         std::optional<std::vector<Index>> known, Executor& executor);

  const Chart& chart() const { return chart_; }
  const SharedSites& sites() const { return sites_; }
  bool is_guarded() const { return is_guarded_; }

  // The site of each given point. Sites are in the order of their first points.
  const std::vector<Index>& places() const { return places_; }
  std::vector<Index> firsts() const;
  Index n_merged() const { return std::ssize(places_) - sites_->size(); }

  // The mean of the values at each site.
  Matrix<double> merge(const Table& values) const;

 private:
  Chart chart_;
  bool is_guarded_;
  std::vector<Index> places_;
  SharedSites sites_;
};

}  // namespace rbfnet::interpolate
