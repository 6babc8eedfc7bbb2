#include "lstsq/leave_one_out.hpp"

#include <cmath>
#include <numeric>

#include "runtime/random.hpp"

namespace rbfnet::lstsq {
namespace {

// Keeps the scores defined where unpenalised columns are collinear, or fit a row exactly.
constexpr double kTailDamping = 1e-12;
constexpr double kMaxCondition = 1e15;
constexpr double kLeastComplement = 1e-14;  // of a leverage: below this, 1 − h is rounding

// Each score costs as much as the Gram matrix of the sample, and a search takes about ten.
Index sample_size(Index n_rows) {
  constexpr Index kLeast = 48 * kMaxLanes, kMost = 256 * kMaxLanes;
  if (n_rows <= kLeast + kLeast / 2) return n_rows;
  return std::clamp(round_up(n_rows / 12, kMaxLanes), kLeast, kMost);
}

// Runs of kMaxLanes rows: all of them, or one from each of equal stretches, since rows may be sorted.
std::vector<Range> sample_runs(Index n_rows) {
  const Index size = sample_size(n_rows), n_runs = ceil_div(size, kMaxLanes);
  const Index n_choices = size == n_rows ? n_runs : n_rows / kMaxLanes;
  Random random(0);
  std::vector<Range> runs;
  for (Index i = 0; i < n_runs; ++i) {
    const Index first = i * n_choices / n_runs, next = (i + 1) * n_choices / n_runs;
    runs.push_back(Range{0, n_rows}.piece(first + random.below(next - first), kMaxLanes));
  }
  return runs;
}

}  // namespace

LeaveOneOut::LeaveOneOut(const Design& design, const NormalEquations& equations, Executor& executor)
    : equations_(equations), executor_(executor), sample_(design.width(), sample_size(design.n_rows)) {
  const std::vector<Range> runs = sample_runs(design.n_rows);
  const double work = sample_.cols() * (design.work_per_row + 32.0 * design.width());
  executor.run(std::ssize(runs), work, [&](Executor::Tasks& tasks) {
    linalg::Panels<double> block(kMaxLanes, design.width());
    while (const auto task = tasks.next()) {
      design.load(runs[*task], block);
      for (Index col = 0; col < block.cols(); col += block.lanes())
        sample_.put(col, *task * kMaxLanes,
                    block.strip_view(col, {0, runs[*task].size()}, block.cols()).transposed());
    }
  });
  for (const Range run : runs)
    for (Index i = run.begin; i < run.end; ++i)
      sample_weight_ += design.weights.empty() ? 1 : design.weights[i];
}

// A row a has leverage h = ‖L⁻¹a‖², and leaving it out divides its residual by 1 − h.
LeaveOneOut::Sums LeaveOneOut::sum_sample(const linalg::Cholesky& factor, const Matrix<double>& x) const {
  const Index p = x.rows(), k = x.cols(), lanes = sample_.lanes();
  std::vector<Sums> strips(ceil_div(sample_.cols(), lanes));
  executor_.run(std::ssize(strips), (p + 2.0 * k + 32) * p * sample_.cols(), [&](Executor::Tasks& tasks) {
    linalg::Panels<double> panel(p + k, lanes);
    while (const auto task = tasks.next()) {
      std::copy_n(sample_.strip(*task * lanes), (p + k) * lanes, panel.strip(0));
      kernels<double>().product(x.view().transposed(), panel.strip(0), lanes, panel.strip(0, p), lanes,
                                Update::subtract);
      factor.upper().forward(panel.strip(0));
      double leverages[kMaxLanes] = {}, squares[kMaxLanes] = {};
      linalg::add_column_squares(panel.strip_view(0, {0, p}, lanes), leverages);
      linalg::add_column_squares(panel.strip_view(0, {p, p + k}, lanes), squares);
      Sums& sums = strips[*task];
      for (Index j = 0; j < lanes; ++j) {
        sums.left_out += squares[j] / std::pow(std::max(1 - leverages[j], kLeastComplement), 2);
        sums.fitted += squares[j];
        sums.leverage += leverages[j];
      }
    }
  });
  return std::accumulate(strips.begin(), strips.end(), Sums{}, [](Sums a, Sums b) {
    return Sums{a.left_out + b.left_out, a.fitted + b.fitted, a.leverage + b.leverage};
  });
}

double LeaveOneOut::shift(Index col, double ridge) const {
  const bool is_penalized = col < equations_.gram.rows() - equations_.n_unpenalized;
  return is_penalized ? ridge : kTailDamping * equations_.gram(col, col);
}

double LeaveOneOut::penalty(double ridge, const Matrix<double>& x) const {
  double sum = 0;
  for (Index j = 0; j < x.rows(); ++j)
    for (const double value : x.row(j)) sum += shift(j, ridge) * value * value;
  return sum;
}

// exp(−2 log(likelihood) / n) up to a factor, with the noise's variance and the unpenalised columns profiled
// out.
double LeaveOneOut::marginal_error(const RidgeScore& score, const linalg::Cholesky& factor,
                                   const Matrix<double>& x) const {
  const Index n_tail = equations_.n_unpenalized, n_free = std::max<Index>(equations_.n_rows - n_tail, 1);
  const double complexity = factor.log_determinant() - (x.rows() - n_tail) * std::log(score.ridge);
  return (score.training_error + penalty(score.ridge, x) / equations_.total_weight) *
         std::exp(complexity / n_free);
}

// ‖B − Ax‖² over all rows. The normal equations give it by cancellation; where too few digits would be left,
// the sample's estimate takes over.
double LeaveOneOut::total_residual(double ridge, const Matrix<double>& x, double from_sample) const {
  double residual = std::accumulate(equations_.target_squares.begin(), equations_.target_squares.end(), 0.0);
  double cancelled = residual;
  for (Index j = 0; j < x.rows(); ++j) {
    for (Index target = 0; target < x.cols(); ++target) {
      residual -= x(j, target) * equations_.moments(j, target);
      cancelled += equations_.gram(j, j) * x(j, target) * x(j, target);
    }
  }
  residual -= penalty(ridge, x);
  const double rounding = 1e-15 * cancelled, sampling = 0.05 * std::max(residual, from_sample);
  if (rounding == 0) return 0;
  return std::lerp(from_sample, std::max(residual, 0.0), 1 / (1 + std::pow(rounding / sampling, 2)));
}

std::optional<RidgeScore> LeaveOneOut::score(double ridge) const {
  const linalg::Cholesky factor = factor_with_ridge(equations_, ridge, kTailDamping, executor_);
  if (factor.condition() > kMaxCondition) return std::nullopt;
  Matrix<double> x = equations_.moments;
  factor.solve(x.view(), executor_);
  const Sums sums = sum_sample(factor, x);
  const double weight = equations_.total_weight;
  if (sample_.cols() == equations_.n_rows) {
    RidgeScore exact{ridge, sums.left_out / weight, sums.fitted / weight, sums.leverage};
    if (equations_.n_rows <= kFewRows) {
      exact.marginal_error = marginal_error(exact, factor, x);
      exact.criterion = std::sqrt(exact.loo_error) * std::sqrt(exact.marginal_error);
    }
    return exact;
  }

  const double from_sample = sample_weight_ > 0 ? sums.fitted * (weight / sample_weight_) : 0;
  const double error = total_residual(ridge, x, from_sample) / weight;
  const std::vector<double> inverse = factor.inverse_diagonal(executor_);
  double freedom = 0;
  for (Index j = 0; j < x.rows(); ++j)
    if (equations_.gram(j, j) > 0) freedom += 1 - shift(j, ridge) * inverse[j];
  return RidgeScore{ridge, sums.fitted > 0 ? error * (sums.left_out / sums.fitted) : error, error, freedom};
}

}  // namespace rbfnet::lstsq
