#include "train/init/covariance.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"
#include "linalg/spectrum.hpp"
#include "linalg/symmetric.hpp"
#include "lstsq/gram.hpp"
#include "model/activations.hpp"
#include "runtime/host.hpp"

namespace rbfnet::train {
namespace {

constexpr double kCollinear = 1e-9;  // of the largest eigenvalue; axes below it are rounding, and are ignored

// Weights that cap any row's influence at that of a row six deviations out. Unlike clipping the values,
// this keeps collinear features collinear.
std::vector<double> robust_weights(const Matrix<double>& standardized, std::span<const double> weights) {
  std::vector<double> robust(standardized.rows());
  for (Index i = 0; i < standardized.rows(); ++i) {
    double excess = 1;
    for (const double z : standardized.row(i)) excess = std::max(excess, std::abs(z) / 6);
    robust[i] = (weights.empty() ? 1 : weights[i]) / (excess * excess);
  }
  return robust;
}

Matrix<double> pseudo_inverse(linalg::Spectrum spectrum, double shift) {
  const Index rank =
      std::ranges::count_if(spectrum.values, [&](double v) { return v > kCollinear * spectrum.values[0]; });
  for (Index k = 0; k < rank; ++k)
    for (double& x : spectrum.vectors.row(k)) x /= std::sqrt(spectrum.values[k] + shift);
  return linalg::square_of_factor(spectrum.vectors.view().row_range(0, rank));
}

// Each cluster's scatter about its centre, shrunk towards that of all clusters together: a cluster of one row
// gets the common shape. Rows are d long for diagonals, else d × d.
Matrix<double> cluster_covariances(const model::Units& units, bool is_full, const Study& study) {
  const Index m = units.count(), d = units.n_features(), size = is_full ? d * d : d;
  const auto nearest = model::nearest_units(units, study.X, study.executor);
  const Matrix<double> rows = study.scaling.standardize(study.X),
                       centers = study.scaling.standardize(units.centers);
  const auto weights = robust_weights(rows, study.sample.weights());
  const double to_rows = rows.rows() / study.sample.total_weight();
  Matrix<double> scatter(m, size);
  std::vector<double> counts(m), pooled(size), offset(d);
  const auto add = [&](std::span<double> sums, double weight) {
    for (Index e = 0; e < size; ++e) sums[e] += weight * (offset[is_full ? e / d : e] * offset[e % d]);
  };
  // A little of the whole data's shape keeps every direction alive when clusters are single rows.
  const double whole_share = 0.05 * std::pow(double(m), -2.0 / d);
  CancellationPoll poll;
  for (Index i = 0; i < rows.rows(); ++i, poll(size)) {
    const double weight = weights[i] * to_rows;
    for (Index k = 0; k < d; ++k) offset[k] = rows(i, k) - centers(nearest[i].unit, k);
    add(scatter.row(nearest[i].unit), weight);
    add(pooled, weight / rows.rows());
    counts[nearest[i].unit] += weight;
    std::ranges::copy(rows.row(i), offset.begin());
    add(pooled, whole_share * weight / rows.rows());
  }
  const double prior_rows = is_full ? d + 2 : 3;
  for (Index j = 0; j < m; ++j)
    for (Index e = 0; e < size; ++e)
      scatter(j, e) = (scatter(j, e) + prior_rows * pooled[e]) / (counts[j] + prior_rows);
  return scatter;
}

void estimate_local_metrics(model::Units& units, bool is_full, const Study& study) {
  const Index m = units.count(), d = units.n_features();
  require_memory(48.0 * m * d * d, concat("a ", d, " × ", d, " matrix for each of ", m, " centres"),
                 "use fewer centres or a shared covariance");
  const Matrix<double> covariances = cluster_covariances(units, is_full, study);
  if (is_full) {
    units.inv_cov = Matrix<double>(m * d, d);
    study.executor.for_each(m, 30.0 * m * d * d * d, [&](Index j) {
      const auto inverse = pseudo_inverse(linalg::eigendecompose({covariances.row(j).data(), d, d}), 0);
      std::ranges::copy(inverse.values(), &units.inv_cov(j * d, 0));
    });
  } else {
    Matrix<double> sigma(m, d);
    for (Index j = 0; j < m; ++j)
      for (Index k = 0; k < d; ++k)
        sigma(j, k) = units.width(j, k) * (covariances(j, k) > 0 ? std::sqrt(covariances(j, k)) : 1);
    units.sigma = std::move(sigma);
  }
}

// A given sigma or ones, times the features' spreads where a covariance is estimated.
Matrix<double> starting_sigma(const Matrix<double>& given, const Study& study) {
  const FitOptions& options = study.options;
  const model::Units widths{.centers = {}, .sigma = given.empty() ? Matrix<double>(1, 1, 1) : given};
  if (options.has_given_shape() || options.covariance == Covariance::spherical) return widths.sigma;
  Matrix<double> sigma(widths.sigma.rows(), study.X.cols());
  for (Index j = 0; j < sigma.rows(); ++j)
    for (Index k = 0; k < sigma.cols(); ++k) sigma(j, k) = widths.width(j, k) * study.scaling.spread[k];
  return sigma;
}

// The mean of the matrices, each `rows` high, that are stacked in `stack`.
Matrix<double> mean_of_stack(const Matrix<double>& stack, Index rows) {
  if (stack.rows() <= rows) return stack;
  Matrix<double> mean(rows, stack.cols());
  for (Index i = 0; i < stack.size(); ++i)
    mean.values()[i % mean.size()] += stack.values()[i] * rows / stack.rows();
  return mean;
}

Matrix<double> robust_covariance(const Matrix<double>& standardized, std::span<const double> weights,
                                 Executor& executor) {
  const Index d = standardized.cols();
  const auto robust = robust_weights(standardized, weights);
  const Matrix<double> ones(standardized.rows(), 1, 1);
  const Table a(standardized), b(ones);
  lstsq::Design design = lstsq::stored_design(a, b);
  design.weights = robust;
  auto [covariance, sums, squares, total, n_rows, n_unpenalized] = lstsq::normal_equations(design, executor);
  for (Index i = 0; i < d; ++i)
    for (Index j = 0; j < d; ++j)
      covariance(i, j) = covariance(i, j) / total - (sums(i, 0) / total) * (sums(j, 0) / total);
  return covariance;
}

}  // namespace

// A start for training need not be exact, and d³ would be too slow.
Matrix<double> leading_axes(const Matrix<double>& standardized, Index rank, Executor& executor) {
  constexpr Index kMostRows = 6000, kIterations = 6;
  Random random(0);
  const Matrix<double> covariance = robust_covariance(
      Table(standardized).gather(random.sample(standardized.rows(), kMostRows)), {}, executor);
  Matrix<double> axes(rank, covariance.cols());
  for (double& x : axes.values()) x = random.normal();
  return linalg::iterate_subspace(std::move(axes), kIterations, [&](const Matrix<double>& rows) {
    return linalg::multiply(rows, covariance, executor);
  });
}

model::Units shared_metric(const Study& study, Covariance form) {
  const FitOptions& options = study.options;
  const Index d = study.X.cols();
  model::Units units{{},
                     starting_sigma(mean_of_stack(options.sigma, 1), study),
                     mean_of_stack(options.inv_cov, d),
                     options.basis,
                     options.norm};
  if (is_dense(form)) {
    require_memory(48.0 * d * d, concat("a covariance matrix of ", d, " features"),
                   "leave covariance at 'auto'");
    const linalg::Spectrum axes = linalg::eigendecompose(
        robust_covariance(study.scaling.standardize(study.X), study.sample.weights(), study.executor));
    // With few rows for the features, the smallest variances are underestimates.
    units.inv_cov = pseudo_inverse(axes, std::pow(double(d) / study.X.rows(), 2));
  }
  return units;
}

model::Units with_centers(model::Units units, Matrix<double> centers, const Study& study, Covariance form) {
  const FitOptions& options = study.options;
  units.centers = std::move(centers);
  const Index m = units.count(), d = units.n_features();
  // Fewer centres than given metrics, for lack of distinct rows, take the first ones.
  const auto leading = [](const Matrix<double>& stack, Index rows) {
    return Matrix<double>(stack.view().row_range(0, rows));
  };
  if (options.sigma.rows() > 1) units.sigma = starting_sigma(leading(options.sigma, m), study);
  if (options.inv_cov.rows() > d) units.inv_cov = leading(options.inv_cov, m * d);
  if (is_local(form)) estimate_local_metrics(units, is_dense(form), study);
  return units;
}

model::Units express(model::Units units, const FitOptions& options) {
  const Index m = units.count(), d = units.n_features();
  const bool keeps_sigma = !options.sigma.empty() && options.refine != Refine::all;
  require_memory(
      40.0 * (is_local(options.covariance) ? m : options.covariance > Covariance::spherical) * d * d,
      concat("covariance='", kCovarianceNames[int(options.covariance)], "' on ", d, " features"),
      "leave covariance at 'auto'");
  // Scales cannot move through a symmetric square root, so a Manhattan matrix leaves them in sigma if it may.
  if (options.covariance <= Covariance::spherical ||
      (units.norm == Norm::manhattan && is_dense(options.covariance) && !keeps_sigma))
    return units;

  model::Units result{units.centers, options.sigma,
                      Matrix<double>(is_local(options.covariance) ? m * d : d, d), units.basis, units.norm};
  if (keeps_sigma) {
    result.sigma = Matrix<double>(options.sigma.view().row_range(0, std::min(m, options.sigma.rows())));
  } else {
    // What is left of each unit's widths when the first unit's are taken as the metric.
    result.sigma = Matrix<double>(units.sigma.rows(), 1, 1);
    if (!is_local(options.covariance) || is_dense(options.covariance))
      for (Index j = 0; j < units.sigma.rows(); ++j)
        result.sigma(j, 0) = units.width(j, 0) / units.width(0, 0);
  }
  for (Index row = 0; row < result.inv_cov.rows(); ++row) {
    const Index j = row / d, k = row % d;
    const auto ratio = [&](Index feature) { return result.width(j, feature) / units.width(j, feature); };
    for (Index l = 0; l < d; ++l)
      result.inv_cov(row, l) =
          ratio(k) * ratio(l) *
          (units.inv_cov.empty() ? k == l : units.inv_cov(row % units.inv_cov.rows(), l));
  }
  return result;
}

}  // namespace rbfnet::train
