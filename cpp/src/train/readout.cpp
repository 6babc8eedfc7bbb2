#include "train/readout.hpp"

#include <algorithm>
#include <limits>

#include "runtime/errors.hpp"
#include "runtime/host.hpp"
#include "train/centers.hpp"
#include "train/widths.hpp"

namespace rbfnet {
namespace {

// A ridge this much worse than the best is as good as it, and smaller weights keep float32 usable.
constexpr double kRidgeSlack = 0.002;

// A linear tail extrapolates without bound, so it has to earn its place.
constexpr double kLinearGain = 0.99;

// The medians of evenly spaced rows.
std::vector<double> middle_targets(const Samples& samples) {
  const Index count = std::min<Index>(samples.size(), 255);
  std::vector<Index> positions(count);
  for (Index i = 0; i < count; ++i) positions[i] = i * samples.size() / count;
  return column_medians(samples.select(positions).targets(0, count));
}

// Whether the linear tail is tried: never against a bias alone when the whole problem is given.
bool weighs_linear_tail(const FitOptions& options, const Samples& samples) {
  return !options.degree && !options.is_normalized() && !(options.has_given_layer() && options.ridge) &&
         samples.size() > samples.n_features() + 2;
}

}  // namespace

Regressors::Regressors(const Units& units, bool normalize, std::vector<double> counts, int degree, bool centers_targets,
                       const Samples& samples, Executor& executor)
    : activations_(units, false, executor), normalize_(normalize), counts_(std::move(counts)), degree_(degree),
      target_origin_(degree >= 0 || (normalize && centers_targets) ? middle_targets(samples) : std::vector<double>(samples.n_outputs())) {}

void Regressors::drop_linear_part(NormalEquations& equations) {
  degree_ = 0;
  const Index p = n_units() + n_tail();
  equations.gram = Matrix<double>(equations.gram.view().row_range(0, p).col_range(0, p));
  equations.moments = Matrix<double>(equations.moments.view().row_range(0, p));
  equations.n_unpenalized = n_tail();
}

void Regressors::put_units(const Layer<double>& layer, const RowBlock<double>& rows, Index row, DesignBlock& block) const {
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

Design Regressors::design(const Samples& samples) const {
  const Index p = n_units() + n_tail();
  const auto fill = [this, &samples, p](Index first, Index count, DesignBlock& block) {
    Matrix<double> storage, targets = samples.targets(first, count);
    activations_.ladder().walk(samples.features(first, count, storage), normalize_ ? n_units() : 0,
                               [&](const Layer<double>& layer, const RowBlock<double>& rows, Index row) { put_units(layer, rows, row, block); });
    for (Index i = 0; i < count; ++i)
      for (Index o = 0; o < targets.cols(); ++o) targets(i, o) -= target_origin_[o];
    block.put(0, p, targets.view());
  };
  return {samples.size(), p, samples.n_outputs(), fill, samples.weights(), activations_.ladder().work_per_row(), n_tail()};
}

Readout Regressors::readout(const Matrix<double>& coefficients) const {
  const Index m = n_units(), k = coefficients.cols();
  Readout readout{.weights = Matrix<double>(coefficients.view().row_range(0, m)), .bias = std::vector<double>(k),
                  .normalize = normalize_, .counts = counts_};
  if (degree_ == 1) readout.linear = Matrix<double>(coefficients.view().row_range(m + 1, n_tail() - 1));
  for (Index o = 0; o < k; ++o) {
    if (degree_ < 0) {
      for (Index j = 0; j < m; ++j) readout.weights(j, o) += target_origin_[o];
    } else {
      readout.bias[o] = target_origin_[o] + coefficients(m, o);
    }
    for (Index f = 0; f < readout.linear.rows(); ++f) readout.bias[o] -= readout.linear(f, o) * activations_.ladder().origin()[f];
  }
  return readout;
}

std::vector<double> unit_counts(const Units& units, const Samples& samples, const FitOptions& options, Executor& executor) {
  if (options.normalize != Normalize::counts) return {};
  constexpr Index kRowsAtOnce = 1 << 16;
  std::vector<double> counts(units.count());
  Matrix<double> storage;
  for (Index first = 0; first < samples.size(); first += kRowsAtOnce) {
    const auto labels = nearest_units(units, samples.features(first, std::min(kRowsAtOnce, samples.size() - first), storage), executor);
    for (Index i = 0; i < std::ssize(labels); ++i) counts[labels[i]] += samples.weight(first + i);
  }
  // A unit that wins no row counts as one average row, or it could never answer for its own neighbourhood.
  std::ranges::replace(counts, 0.0, samples.total_weight() / samples.size());
  return counts;
}

ReadoutProblem::ReadoutProblem(const Units& units, const Samples& samples, const FitOptions& options, Executor& executor)
    : samples_(samples), options_(options), executor_(executor),
      regressors_(units, options.is_normalized(), unit_counts(units, samples, options, executor),
                  options.degree.value_or(options.is_normalized() ? -1 : weighs_linear_tail(options, samples)), !options.ridge, samples, executor),
      equations_(normal_equations(regressors_.design(samples), executor)) {
  require(equations_.is_finite(), "the activations or the targets are too large to square; rescale sigma or y");
  if (!(options.has_given_layer() && options.ridge)) score_ = evaluate(equations_, regressors_);
  if (weighs_linear_tail(options, samples)) {
    Regressors plain = regressors_;
    NormalEquations plain_equations = equations_;
    plain.drop_linear_part(plain_equations);
    const auto plain_score = evaluate(plain_equations, plain);
    if (!score_ || (plain_score && kLinearGain * plain_score->loo_error <= score_->loo_error))
      regressors_ = std::move(plain), equations_ = std::move(plain_equations), score_ = plain_score;
  }
  ridge_ = options.ridge ? *options.ridge : score_->ridge;
}

std::optional<RidgeScore> ReadoutProblem::evaluate(const NormalEquations& equations, const Regressors& regressors) const {
  const Design design = regressors.design(samples_);
  if (options_.ridge) return LeaveOneOut(design, equations, executor_).score(*options_.ridge);
  return choose_ridge(design, equations, {.slack = kRidgeSlack}, executor_);
}

ReadoutProblem::Solution ReadoutProblem::solve() const {
  const LeastSquares solution = solve_least_squares(regressors_.design(samples_), equations_, ridge_, executor_);
  return {regressors_.readout(solution.coefficients), solution.method, solution.condition};
}

void require_solvable(Index n_units) {
  constexpr double kMatricesAtOnce = 4;
  require_memory(kMatricesAtOnce * sizeof(double) * n_units * n_units, concat("fitting the weights of ", n_units, " centres"),
                 "use fewer, through n_centers");
}

}  // namespace rbfnet
