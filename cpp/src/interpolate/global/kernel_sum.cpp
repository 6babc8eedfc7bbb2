#include "interpolate/global/kernel_sum.hpp"

#include "linalg/product.hpp"
#include "multipole/direct.hpp"

namespace rbfnet::interpolate {

model::Units units_of(const Matrix<double>& points, const Spline& spline) {
  return {.centers = points,
          .sigma = Matrix<double>(1, 1, spline.kernel.width / spline.epsilon),
          .basis = spline.kernel.basis};
}

model::Model direct_sum(const Matrix<double>& points, const Spline& spline, Matrix<double> weights,
                        Executor& executor) {
  for (double& weight : weights.values()) weight *= spline.kernel.sign;
  const std::vector<double> zeros(weights.cols());
  return model::Model(units_of(points, spline), model::Readout{.weights = std::move(weights), .bias = zeros},
                      executor);
}

Matrix<double> sum_at_points(const Matrix<double>& points, const Spline& spline,
                             const Matrix<double>& weights, Executor& executor) {
  constexpr Index kFewPoints = 300;  // a model of these takes longer to build than to sum
  const Index n = points.rows(), k = weights.cols();
  if (n > kFewPoints || points.cols() > kMaxAxes || k > multipole::Charges::kMostOutputs) {
    Matrix<double> sums(n, k);
    direct_sum(points, spline, weights, executor).predict<double>(points, sums.view(), executor);
    return sums;
  }
  const Matrix<double> columns(points.view().transposed()), rows(weights.view().transposed());
  Matrix<double> sums(k, n);
  const Range all{0, n};
  multipole::DirectSum(spline.radial(), columns, rows).add({&all, 1}, columns, sums.view());
  for (double& sum : sums.values()) sum *= spline.kernel.sign;
  return Matrix<double>(sums.view().transposed());
}

KernelSum::KernelSum(const Matrix<double>& points, const Spline& spline, const Matrix<double>& weights,
                     std::shared_ptr<const multipole::FastSum> fast, std::span<const double> tolerances,
                     Executor& executor)
    : points_(points), weights_(weights), spline_(spline), fast_(std::move(fast)) {
  constexpr Index kAtOnce = multipole::Charges::kMostOutputs;
  const Index n = weights.rows(), k = weights.cols();
  if (fast_ && !fast_->pays(Index{1} << 30, k)) fast_.reset();
  if (k >= kManyOutputs) activations_.emplace(units_of(points, spline), false, executor);
  for (Index first = 0; fast_ && first < k; first += kAtOnce, executor.checkpoint()) {
    Matrix<double> rows(std::min(kAtOnce, k - first), n);
    for (Index i = 0; i < n; ++i)
      for (Index o = 0; o < rows.rows(); ++o)
        rows(o, i) = spline.kernel.sign * weights(fast_->order()[i], first + o);
    const std::span own = tolerances.subspan(first, rows.rows());
    charges_.push_back(fast_->charge(std::move(rows), {own.begin(), own.end()}));
  }
}

void KernelSum::evaluate(View<const double> x, View<double> values, View<double> gradients,
                         Executor& executor) const {
  fast_ && fast_->pays(x.rows, values.cols) ? fast_->evaluate(charges_, x, values, gradients, executor)
                                            : evaluate_directly(x, values, gradients, executor);
}

void KernelSum::evaluate_directly(View<const double> x, View<double> values, View<double> gradients,
                                  Executor& executor) const {
  if (charges_.size() == 1) return fast_->evaluate_directly(charges_, x, values, gradients, executor);
  if (activations_ && !gradients.data) {
    constexpr Index kCellsAtOnce = 1 << 19;
    const Index step = std::min(x.rows, round_up(kCellsAtOnce / points_.rows() + 1, kMaxLanes));
    Matrix<double> kernel(step, points_.rows());
    for (Index first = 0; first < x.rows; first += step) {
      const View<double> rows = kernel.view().row_range(0, std::min(step, x.rows - first));
      activations_->write(x.row_range(first, rows.rows), rows, false, executor);
      if (spline_.kernel.sign < 0) std::ranges::transform(kernel.values(), kernel.data(), std::negate());
      linalg::multiply_wide(rows, weights_, values.row_range(first, rows.rows), Update::assign, executor);
    }
    return;
  }
  const model::Model& model = model_.get([&] { return direct_sum(points_, spline_, weights_, executor); });
  gradients.data ? model.differentiate(x, values, gradients, executor) : model.predict(x, values, executor);
}

}  // namespace rbfnet::interpolate
