#include "train/readout/readout.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/order.hpp"
#include "data/scaling.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::train {
namespace {

// A linear tail extrapolates without bound, so it has to cut the error by this factor to earn its place.
// On a few dozen rows it would often win a closer contest by luck.
double needed_linear_gain(Index n_rows) {
  constexpr double kFewRows = 20;
  return std::min(0.99, 1 / (1 + std::pow(kFewRows / n_rows, 2)));
}

// The medians of evenly spaced rows.
std::vector<double> middle_targets(const data::Samples& samples) {
  const Index count = std::min<Index>(samples.size(), 255);
  std::vector<Index> positions(count);
  for (Index i = 0; i < count; ++i) positions[i] = i * samples.size() / count;
  return data::column_medians(samples.select(positions).targets(0, count));
}

bool weighs_linear_tail(std::optional<int> degree, const FitOptions& options, const data::Samples& samples) {
  return !degree && !options.is_normalized() && samples.size() > samples.n_features() + 2;
}

}  // namespace

Regressors::Regressors(const model::Units& units, bool normalize, std::vector<double> counts, int degree,
                       bool centers_targets, const data::Samples& samples, Executor& executor)
    : Regressors(units, normalize, std::move(counts), degree,
                 degree >= 0                    ? middle_targets(samples)
                 : normalize && centers_targets ? data::TargetScaling(samples).origin
                                                : std::vector<double>(samples.n_outputs()),
                 executor) {}

Regressors::Regressors(const model::Units& units, bool normalize, std::vector<double> counts, int degree,
                       std::vector<double> target_origin, Executor& executor)
    : activations_(units, false, executor),
      normalize_(normalize),
      counts_(std::move(counts)),
      degree_(degree),
      target_origin_(std::move(target_origin)),
      target_factors_(target_origin_.size(), 1) {}

void Regressors::drop_linear_part(lstsq::NormalEquations& equations) {
  degree_ = 0;
  const Index p = n_columns();
  equations.gram = Matrix<double>(equations.gram.view().row_range(0, p).col_range(0, p));
  equations.moments = Matrix<double>(equations.moments.view().row_range(0, p));
  equations.n_unpenalized = n_tail();
}

void Regressors::balance_targets(const data::Samples& samples, lstsq::NormalEquations& equations) {
  const data::TargetScaling targets(samples);
  const double common = std::sqrt(targets.total_variance() / samples.n_outputs());
  for (Index o = 0; o < samples.n_outputs(); ++o) {
    if (targets.deviation[o] == 0) continue;
    const double factor = target_factors_[o] = common / targets.deviation[o];
    for (Index j = 0; j < equations.moments.rows(); ++j) equations.moments(j, o) *= factor;
    equations.target_squares[o] = equations.target_squares[o] * factor * factor;
  }
}

void Regressors::put_units(const model::Layer<double>& layer, const model::RowBlock<double>& rows, Index row,
                           lstsq::DesignBlock& block) const {
  const Index m = n_units(), lanes = layer.lanes();
  const auto put = [&](Index col, const double* panel, Index count) {
    block.put(row, col, View<const double>{panel, count, rows.n_rows, lanes}.transposed());
  };
  if (normalize_) {
    layer.write_shares(rows, counts_, rows.extra);
    put(0, rows.extra, m);
  } else {
    layer.for_each_tile(rows, [&](Index first, Index count) {
      layer.basis_kernels().activate(rows.tile, count, nullptr);
      put(first, rows.tile, count);
    });
  }
  if (degree_ >= 0) put(m, rows.offsets + layer.n_features() * lanes, 1);
  if (degree_ == 1) put(m + 1, rows.offsets, layer.n_features());
}

lstsq::Design Regressors::design(const data::Samples& samples) const {
  const Index p = n_columns();
  const auto fill = [this, &samples, p](Index first, Index count, lstsq::DesignBlock& block) {
    Matrix<double> storage, targets = samples.targets(first, count);
    activations_.tiers().walk(samples.features(first, count, storage), normalize_ ? n_units() : 0,
                              [&](const model::Layer<double>& layer, const model::RowBlock<double>& rows,
                                  Index row) { put_units(layer, rows, row, block); });
    for (Index i = 0; i < count; ++i)
      for (Index o = 0; o < targets.cols(); ++o)
        targets(i, o) = (targets(i, o) - target_origin_[o]) * target_factors_[o];
    block.put(0, p, targets.view());
  };
  return {
      samples.size(), p, samples.n_outputs(), fill, samples.weights(), activations_.tiers().work_per_row(),
      n_tail()};
}

model::Readout Regressors::readout(const Matrix<double>& coefficients) const {
  const Index m = n_units(), k = coefficients.cols();
  model::Readout readout{.weights = Matrix<double>(coefficients.view().row_range(0, m)),
                         .bias = std::vector<double>(k),
                         .normalize = normalize_,
                         .counts = counts_};
  if (degree_ == 1) readout.linear = Matrix<double>(coefficients.view().row_range(m + 1, n_tail() - 1));
  for (Index o = 0; o < k; ++o) {
    readout.bias[o] = target_origin_[o] + (degree_ < 0 ? 0 : coefficients(m, o));
    for (Index f = 0; f < readout.linear.rows(); ++f)
      readout.bias[o] -= readout.linear(f, o) * activations_.tiers().origin()[f];
  }
  if (degree_ < 0) absorb_bias(readout);
  return readout;
}

Matrix<double> Regressors::coefficients(const model::Readout& readout) const {
  const Index m = n_units(), k = readout.weights.cols();
  Matrix<double> coefficients(n_columns(), k);
  copy(readout.weights.view(), coefficients.view().row_range(0, m));
  for (Index o = 0; o < k && degree_ >= 0; ++o) {
    coefficients(m, o) = readout.bias[o];
    for (Index f = 0; f < readout.linear.rows() && degree_ == 1; ++f) {
      coefficients(m + 1 + f, o) = readout.linear(f, o);
      coefficients(m, o) += readout.linear(f, o) * activations_.tiers().origin()[f];
    }
  }
  return coefficients;
}

void require_squarable(bool is_squarable) {
  require(is_squarable, "the activations or the targets are too large to square; rescale X, sigma or y");
}

void restrain_slopes(lstsq::NormalEquations& equations) {
  constexpr double kPriorRows = 0.3;
  for (Index j = equations.gram.rows() - equations.n_unpenalized + 1; j < equations.gram.rows(); ++j)
    equations.gram(j, j) *= 1 + kPriorRows / equations.n_rows;
}

void absorb_bias(model::Readout& readout) {
  for (Index j = 0; j < readout.weights.rows(); ++j)
    for (Index o = 0; o < readout.weights.cols(); ++o) readout.weights(j, o) += readout.bias[o];
  std::ranges::fill(readout.bias, 0);
}

std::vector<double> unit_counts(const model::Units& units, const data::Samples& samples,
                                const FitOptions& options, Executor& executor) {
  if (options.normalize != Normalize::counts) return {};
  constexpr Index kRowsAtOnce = 1 << 16;
  std::vector<double> counts(units.count());
  Matrix<double> storage;
  for (Index first = 0; first < samples.size(); first += kRowsAtOnce) {
    const auto nearest = model::nearest_units(
        units, samples.features(first, std::min(kRowsAtOnce, samples.size() - first), storage), executor);
    for (Index i = 0; i < std::ssize(nearest); ++i) counts[nearest[i].unit] += samples.weight(first + i);
  }
  // A unit that wins no row counts as one average row, or it could never answer for its own neighbourhood.
  std::ranges::replace(counts, 0.0, samples.mean_weight());
  return counts;
}

ReadoutProblem::ReadoutProblem(const model::Units& units, const data::Samples& samples,
                               const FitOptions& options, std::optional<int> degree,
                               std::optional<double> ridge, bool wants_score, Executor& executor)
    : samples_(samples),
      given_ridge_(ridge),
      executor_(executor),
      regressors_(units, options.is_normalized(), unit_counts(units, samples, options, executor),
                  weighs_linear_tail(degree, options, samples) ? 1 : degree.value_or(plain_degree(options)),
                  !options.ridge, samples, executor),
      equations_(lstsq::normal_equations(regressors_.design(samples), executor)) {
  require_squarable(equations_.is_finite());
  if (options.n_numbers) restrain_slopes(equations_);
  // Where widths are still to be compared, a ridge lost in rounding would leave only the narrowest with a
  // score.
  if (ridge && !options.has_given_layer()) given_ridge_ = std::max(*ridge, kLeastRidge * mean_unit_square());
  const bool weighs_tail = weighs_linear_tail(degree, options, samples);
  if (wants_score || weighs_tail || !ridge) score_ = evaluate(equations_, regressors_);
  if (weighs_tail) {
    Regressors plain = regressors_;
    lstsq::NormalEquations plain_equations = equations_;
    plain.drop_linear_part(plain_equations);
    const auto plain_score = evaluate(plain_equations, plain);
    if (!score_ ||
        (plain_score && needed_linear_gain(samples.size()) * plain_score->loo_error <= score_->loo_error)) {
      regressors_ = std::move(plain);
      equations_ = std::move(plain_equations);
      score_ = plain_score;
    }
  }
  ridge_ = ridge ? *ridge : score_->ridge;
}

double ReadoutProblem::mean_unit_square() const {
  double sum = 0;
  for (Index j = 0; j < regressors_.n_units(); ++j) sum += equations_.gram(j, j);
  return sum / regressors_.n_units();
}

std::optional<double> ReadoutProblem::loo_error() const {
  const auto score =
      balances_targets()
          ? lstsq::LeaveOneOut(regressors_.design(samples_), equations_, executor_).score(ridge_)
          : score_;
  return score ? std::optional(score->loo_error) : std::nullopt;
}

double ReadoutProblem::optimism() const {
  if (score_ && score_->training_error > 0) return std::sqrt(score_->loo_error / score_->training_error);
  // Generalised cross-validation; the ridge's share in the degrees of freedom only matters on few rows.
  const Index n = equations_.n_rows, p = equations_.gram.rows();
  double freedom = p;
  if (n < 8 * p && ridge_ > 0) {
    const linalg::Cholesky factor = lstsq::factor_with_ridge(equations_, ridge_, 1e-12, executor_);
    const auto inverse = factor.succeeded() ? factor.inverse_diagonal(executor_) : std::vector<double>(p);
    freedom -= ridge_ * std::accumulate(inverse.begin(), inverse.begin() + regressors_.n_units(), 0.0);
  }
  return freedom < n - 1e-3 ? n / (n - freedom) : HUGE_VAL;
}

std::optional<lstsq::RidgeScore> ReadoutProblem::evaluate(const lstsq::NormalEquations& equations,
                                                          const Regressors& regressors) const {
  const lstsq::Design design = regressors.design(samples_);
  if (given_ridge_) return lstsq::LeaveOneOut(design, equations, executor_).score(*given_ridge_);
  if (!balances_targets()) return lstsq::choose_ridge(design, equations, {.slack = kRidgeSlack}, executor_);
  Regressors balanced = regressors;
  lstsq::NormalEquations balanced_equations = equations;
  balanced.balance_targets(samples_, balanced_equations);
  return lstsq::choose_ridge(balanced.design(samples_), balanced_equations, {.slack = kRidgeSlack},
                             executor_);
}

void require_solvable(Index n_units) {
  constexpr double kMatricesAtOnce = 4;
  require_memory(kMatricesAtOnce * sizeof(double) * n_units * n_units,
                 concat("fitting the weights of ", n_units, " centres"), "use fewer, through n_centers");
}

}  // namespace rbfnet::train
