// A global or a local interpolant, in the coordinates and the rows that the user gave.
#pragma once

#include "interpolate/global/global.hpp"
#include "interpolate/layout.hpp"

namespace rbfnet::interpolate {

struct InterpolationOptions {
  Spline spline;
  std::optional<Index> n_neighbors;
  SolverOptions solver;
};

void require_solvable(const Layout& layout, const Spline& spline, std::optional<Index> n_neighbors);

// Where an evaluation's results go. The last two have no data unless they are wanted.
struct Results {
  View<double> values;      // n × k
  View<double> gradients;   // n × (k · d)
  View<double> deviations;  // n × k
};

class Interpolator {
 public:
  // With the `known` coefficients of a global interpolant, nothing is solved.
  Interpolator(std::shared_ptr<const Layout> layout, const Table& values, const InterpolationOptions& options,
               std::optional<Coefficients> known, Executor& executor);

  Interpolator with_values(const Table& values, Executor& executor) const;

  const Layout& layout() const { return *layout_; }
  const Coefficients* coefficients() const { return interpolant_->coefficients(); }
  Index n_outputs() const { return interpolant_->values().cols(); }

  // Queries that have a NaN, or lie further than `max_distance` from every point, get NaN.
  void evaluate(const Table& x, double max_distance, const Results& results, Executor& executor) const;
  // For each point, its given value less the prediction from the other places.
  Matrix<double> loo_residuals(const Table& values, Executor& executor) const;

 private:
  Interpolator(std::shared_ptr<const Layout> layout, std::unique_ptr<Interpolant> interpolant)
      : layout_(std::move(layout)), interpolant_(std::move(interpolant)) {}

  std::vector<Index> rows_within(const Matrix<double>& mapped, double max_distance, Executor& executor) const;
  void evaluate_block(const Table& x, double max_distance, const Results& results, Executor& executor) const;
  void evaluate_all(const Table& x, const Matrix<double>& mapped, const Results& results,
                    Executor& executor) const;

  std::shared_ptr<const Layout> layout_;
  std::unique_ptr<Interpolant> interpolant_;
};

}  // namespace rbfnet::interpolate
