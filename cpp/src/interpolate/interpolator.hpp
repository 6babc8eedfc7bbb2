// Scattered data as users hold it, brought to a dense or a local interpolant: the metric, the origin,
// duplicates and the automatic settings.
#pragma once

#include <memory>
#include <optional>

#include "interpolate/dense.hpp"
#include "interpolate/local.hpp"

namespace rbfnet::interpolate {

// x ↦ factor · (x − origin), in which distances are plain and offsets have cost no digits.
struct Chart {
  Matrix<double> origin;  // 1 × d
  Matrix<double> factor;  // rank × d, or empty for the identity

  static Chart around(const Table& points, const Matrix<double>& inv_cov);
  Matrix<double> map(const Table& points) const;
};

struct InterpolationOptions {
  Spline spline;
  std::vector<double> smoothing;  // for each point, times spline.smoothing; empty if `is_guarded`
  std::optional<Index> n_neighbors;
  bool is_guarded = false;  // smoothing="auto": never singular, and tame between lines of points
  bool tunes_epsilon = false, tunes_smoothing = false;
};

class Interpolator {
 public:
  // With the `known` coefficients of a dense interpolant, nothing is solved.
  Interpolator(const Table& points, const Table& values, Chart chart, const InterpolationOptions& options,
               std::optional<Coefficients> known, Executor& executor);

  const Chart& chart() const { return chart_; }
  const Spline& spline() const { return dense_ ? dense_->spline() : local_->spline(); }
  const Coefficients* coefficients() const { return dense_ ? &dense_->coefficients() : nullptr; }
  Index n_outputs() const { return offsets_.cols(); }
  Index n_merged() const {
    return offsets_.rows() - scatter().points.rows();
  }  // duplicates that were averaged away

  // Queries further than `max_distance` from every point get NaN. `gradients` is n × (k · d), or has no data.
  void evaluate(const Table& x, double max_distance, View<double> values, View<double> gradients,
                Executor& executor) const;
  // For each point given: its value less the prediction from the other places.
  Matrix<double> loo_residuals(Executor& executor) const;

 private:
  const Scatter& scatter() const { return dense_ ? dense_->scatter() : local_->scatter(); }
  Scatter merge_duplicates(const Matrix<double>& points, const Table& values,
                           const InterpolationOptions& options);
  std::vector<Index> rows_within(const Matrix<double>& x, double max_distance, Executor& executor) const;
  void evaluate_chunk(const Table& x, double max_distance, View<double> values, View<double> gradients,
                      Executor& executor) const;

  Chart chart_;
  std::vector<Index> places_;  // where each given point went in the scatter
  Matrix<double> offsets_;     // and how far its value is from the one there
  std::unique_ptr<DenseInterpolant> dense_;
  std::unique_ptr<neighbors::NeighborSearch> dense_search_;
  std::unique_ptr<LocalInterpolant> local_;
};

}  // namespace rbfnet::interpolate
