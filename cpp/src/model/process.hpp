// A Gaussian process conditioned on some points (Rasmussen and Williams, chapter 2). Variances are relative
// to that of its first component.
#pragma once

#include <vector>

#include "linalg/cholesky.hpp"
#include "model/units.hpp"
#include "runtime/lazy.hpp"
#include "runtime/table.hpp"

namespace rbfnet::model {

// A constant, plus the sum over the components of variance · φ(scale · distance).
struct Kernel {
  static constexpr double kConstant = 1;
  struct Component {
    double variance, scale;
  };

  Basis basis;
  std::vector<Component> components;

  double variance() const;
  double argument_factor(const Component& component) const {
    return argument_scale(basis) * component.scale * component.scale;
  }
  // tile (points × lanes) ← the covariances of `points` with a panel of other points.
  void covariances(View<const double> points, const double* panel, double* tile) const;
};

// tile (points × lanes) ← squared distances
void measure_squares(View<const double> points, const double* panel, double* tile);
// to ← factor · from, over `count` panel rows
void scale_panel(const double* from, Index count, double factor, double* to);

// Where the observations lie, in coordinates in which the first component has unit lengths.
struct Sites {
  Matrix<double> points;
  std::vector<double> noise_shares;  // the noise of each is this times the nugget
  std::vector<Index> groups{};       // or empty. Sites of one group share an effect of `group_variance`.
  double group_variance = 0;

  Index size() const { return points.rows(); }
};

// Of the sites' covariance matrix.
linalg::Cholesky factorize(const Kernel& kernel, const Sites& sites, double nugget, Executor& executor);

// Lengths along the axes, and perhaps one more axis that is oblique.
struct ProcessMetric {
  std::vector<double> origin, scales;
  std::vector<double> direction{};

  Index rank() const { return std::ssize(scales) + !direction.empty(); }
  Matrix<double> apply(const Table& X) const;
};

class Process {
 public:
  // Outputs differ only in their nugget, of which there are a few. Rejects parts that do not fit together.
  Process(Kernel kernel, ProcessMetric metric, Sites sites, std::vector<double> nuggets);

  const Kernel& kernel() const { return kernel_; }
  const ProcessMetric& metric() const { return metric_; }
  const Sites& sites() const { return sites_; }
  const std::vector<double>& nuggets() const { return nuggets_; }
  double work_per_row() const {
    return (nuggets_.size() * sites_.size() + 3.0 * metric_.rank() + 60) * sites_.size();
  }

  // One for each nugget. They are computed when first needed.
  const std::vector<linalg::Cholesky>& factors(Executor& executor) const;

  // Σ weights · covariance over the sites, n × k.
  Matrix<double> means(const Table& X, View<const double> weights, Executor& executor) const;
  // The posterior variance of the function, n × nuggets.
  Matrix<double> variances(const Table& X, Executor& executor) const;

  // Units at `centers`, which are the sites, for one component after another.
  Units units(const Matrix<double>& centers) const;

 private:
  template <class Use>
  void for_each_tile(const Table& X, double work, Executor& executor, Use use) const;

  Kernel kernel_;
  ProcessMetric metric_;
  Sites sites_;
  std::vector<double> nuggets_;
  std::shared_ptr<Lazy<std::vector<linalg::Cholesky>>> factors_;
};

}  // namespace rbfnet::model
