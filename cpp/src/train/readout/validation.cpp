#include "train/readout/validation.hpp"

#include <algorithm>
#include <cmath>

#include "train/readout/readout.hpp"

namespace rbfnet::train {
namespace {

constexpr double kTailDamping = 1e-12;

// Wide units and bases that grow take up one polynomial degree after another. While few of their degrees of
// freedom are in use, an error that has levelled off or turned may still fall far.
bool frees_most_units(const linalg::Cholesky& factor, double ridge, Index n_units, Executor& executor) {
  const std::vector<double> inverse = factor.inverse_diagonal(executor);
  return ridge * std::reduce(inverse.begin(), inverse.begin() + n_units) < 0.5 * n_units;
}

}  // namespace

std::vector<double> probabilities(std::span<const double> scores, double inverse_temperature) {
  std::vector<double> shares(scores.size() == 1);
  shares.insert(shares.end(), scores.begin(), scores.end());
  const double largest = std::ranges::max(shares);
  double total = 0;
  for (double& share : shares)
    total += share = std::exp(std::max(inverse_temperature * (share - largest), -700.0));
  for (double& share : shares) share /= total;
  return shares;
}

Matrix<double> predictions(const model::Model& model, const data::Samples& samples, Executor& executor) {
  Matrix<double> outputs(samples.size(), model.n_outputs());
  model.predict<double>(samples.features(), outputs.view(), executor);
  return outputs;
}

RidgePath::RidgePath(const model::Units& units, int degree, const data::Fold& fold, const Study& study)
    : validation_(&fold.validation), has_given_ridge_(study.options.ridge) {
  constexpr double kStep = 0.18, kMaxCondition = 1e15;
  Executor& executor = study.executor;
  const FitOptions& options = study.options;
  const Regressors regressors(units, options.is_normalized(),
                              unit_counts(units, fold.training, options, executor), degree, !options.ridge,
                              fold.training, executor);
  equations_ = lstsq::normal_equations(regressors.design(fold.training), executor);
  if (!equations_.is_finite()) return;
  const lstsq::Design design = regressors.design(fold.validation);
  const Index n = design.n_rows, k = design.n_targets;
  linalg::Panels<double> rows(n, design.width());
  design.load({0, n}, rows, executor);
  held_out_ = Matrix<double>(design.width(), round_up(n, rows.lanes()));
  rows.get(0, 0, held_out_.view().col_range(0, n).transposed());

  const double mean_weight = study.sample.mean_weight();
  const auto add_point = [&](double ridge, const Matrix<double>& x) {
    const Matrix<double> misses = errors(x);
    Point point{ridge, {}};
    point.losses.rows.resize(n);
    for (Index o = 0; o < k; ++o)
      for (Index i = 0; i < n; ++i)
        point.losses.rows[i] += std::pow(misses(o, i) / study.targets.spread[o], 2) / (k * mean_weight);
    points_.push_back(std::move(point));
    return points_.back().losses.mean();
  };
  if (options.ridge) {
    add_point(*options.ridge, lstsq::solve_least_squares(equations_, *options.ridge, executor).coefficients);
    return;
  }
  // From a ridge that silences all units, down until the error has clearly turned or precision runs out.
  double ridge = 1e-300, least = std::numeric_limits<double>::infinity();
  for (Index j = 0; j < units.count(); ++j) ridge += 30 * equations_.gram(j, j) / units.count();
  for (int rises = 0, step = 0; step < 24; ridge *= kStep, ++step) {
    const linalg::Cholesky factor = lstsq::factor_with_ridge(equations_, ridge, kTailDamping, executor);
    if (factor.condition() > kMaxCondition) break;
    Matrix<double> x = equations_.moments;
    factor.solve(x.view(), executor);
    const double loss = add_point(ridge, x), last = points_[std::max(step - 1, 0)].losses.mean();
    rises = loss > 1.01 * least || std::abs(loss - last) < 1e-5 * loss ? rises + 1 : 0;
    least = std::min(least, loss);
    if (rises >= 3 && frees_most_units(factor, ridge, units.count(), executor)) break;
  }
}

Matrix<double> RidgePath::errors(const Matrix<double>& coefficients) const {
  const Kernels<double>& simd = kernels<double>();
  Matrix<double> misses(held_out_.view().row_range(coefficients.rows(), coefficients.cols()));
  for (Index first = 0; first < misses.cols(); first += simd.lanes)
    simd.product(coefficients.view().transposed(), &held_out_(0, first), held_out_.cols(), &misses(0, first),
                 misses.cols(), Update::subtract);
  return misses;
}

Matrix<double> RidgePath::residuals(double ridge, Executor& executor) const {
  Matrix<double> x = has_given_ridge_ ? lstsq::solve_least_squares(equations_, ridge, executor).coefficients
                                      : equations_.moments;
  if (!has_given_ridge_)
    lstsq::factor_with_ridge(equations_, ridge, kTailDamping, executor).solve(x.view(), executor);
  Matrix<double> result(errors(x).view().col_range(0, validation_->size()).transposed());
  for (Index i = 0; i < result.rows(); ++i)
    for (double& residual : result.row(i)) residual /= std::sqrt(validation_->weight(i));
  return result;
}

// A path that ended sooner than the others is taken to stay where it ended.
Validation RidgePath::pool(const std::vector<RidgePath>& paths, Executor& executor) {
  if (std::ranges::any_of(paths, [](const RidgePath& path) { return path.points_.empty(); })) return {};
  const auto at = [](const RidgePath& path, std::size_t step) -> const Point& {
    return path.points_[std::min(step, path.points_.size() - 1)];
  };
  std::vector<data::Losses> pooled;
  for (const RidgePath& path : paths) pooled.resize(std::max(pooled.size(), path.points_.size()));
  for (std::size_t step = 0; step < pooled.size(); ++step)
    for (const RidgePath& path : paths)
      std::ranges::copy(at(path, step).losses.rows, std::back_inserter(pooled[step].rows));
  const double limit = (1 + kRidgeSlack) * std::ranges::min(pooled, {}, &data::Losses::mean).mean();
  const std::size_t step =
      std::ranges::find_if(pooled, [&](const data::Losses& losses) { return losses.mean() <= limit; }) -
      pooled.begin();

  Validation validation{pooled[step], 1,
                        Matrix<double>(std::ssize(pooled[step].rows), paths[0].equations_.moments.cols())};
  double* residual = validation.residuals.data();
  for (const RidgePath& path : paths) {
    validation.ridge *= std::pow(at(path, step).ridge, 1.0 / paths.size());
    residual = std::ranges::copy(path.residuals(at(path, step).ridge, executor).values(), residual).out;
  }
  return validation;
}

Validation validate_scores(const std::vector<Matrix<double>>& scores, const std::vector<data::Fold>& folds) {
  double n_rows = 0, total_weight = 0;
  for (const data::Fold& fold : folds) {
    n_rows += fold.validation.size();
    total_weight += fold.validation.total_weight();
  }
  const auto for_each_row = [&](double inverse_temperature, auto visit) {
    for (std::size_t f = 0; f < folds.size(); ++f) {
      const data::Samples& rows = folds[f].validation;
      for (Index i = 0; i < rows.size(); ++i)
        visit(scores[f].row(i), probabilities(scores[f].row(i), inverse_temperature), rows.label(i),
              rows.weight(i) / total_weight);
    }
  };
  // The log loss is convex in the factor, so bisection on its slope finds the least. Without a little
  // smoothing about the labels, rows that are all classified right would ask for certainty.
  const double smoothing = 1 / (n_rows + 2);
  double low = 1.0 / 16, high = 4;
  for (int step = 0; step < 7; ++step) {
    double slope = 0;
    for_each_row(std::sqrt(low * high), [&](auto row, const auto& shares, Index label, double weight) {
      const Index first = std::ssize(shares) - std::ssize(row);
      for (Index c = first; c < std::ssize(shares); ++c)
        slope += weight * row[c - first] *
                 (shares[c] - (1 - smoothing) * (c == label) - smoothing / shares.size());
    });
    (slope > 0 ? high : low) = std::sqrt(low * high);
  }

  // Choices are compared by the Brier score, which a few confident mistakes cannot dominate.
  Validation validation{.losses = {}, .inverse_temperature = std::sqrt(low * high)};
  for_each_row(validation.inverse_temperature, [&](auto, const auto& shares, Index label, double weight) {
    const double squares = std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
    validation.losses.rows.push_back(weight * n_rows * (squares - 2 * shares[label] + 1));
    validation.log_loss -= weight * std::log(shares[label]);
  });
  return validation;
}

}  // namespace rbfnet::train
