#include "interpolate/dense_system.hpp"

#include <cmath>

#include "interpolate/outliers.hpp"
#include "model/activations.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::interpolate {
namespace {

constexpr double kMaxCondition = 1e14;  // beyond it, leave-one-out residuals are rounding

model::Units units_of(const Matrix<double>& points, const Spline& spline) {
  return {.centers = points,
          .sigma = Matrix<double>(1, 1, spline.kernel.width / spline.epsilon),
          .basis = spline.kernel.basis};
}

// out += factor · left · right. One side of each product here is as narrow as the polynomials are few.
void add_product(View<double> out, double factor, View<const double> left, View<const double> right) {
  for (Index i = 0; i < left.rows; ++i)
    for (Index l = 0; l < left.cols; ++l)
      for (Index j = 0; j < right.cols; ++j) out(i, j) += factor * left(i, l) * right(l, j);
}

Matrix<double> product(View<const double> left, View<const double> right) {
  Matrix<double> result(left.rows, right.cols);
  add_product(result.view(), 1, left, right);
  return result;
}

}  // namespace

model::Model kernel_sum(const Matrix<double>& points, const Spline& spline, Matrix<double> weights,
                        Executor& executor) {
  for (double& weight : weights.values()) weight *= spline.kernel.sign;
  const std::vector<double> zeros(weights.cols());
  return model::Model(units_of(points, spline), model::Readout{.weights = std::move(weights), .bias = zeros},
                      executor);
}

void require_dense_memory(Index n_points, int n_copies) {
  require_memory(8.0 * n_copies * n_points * n_points, concat("interpolating ", n_points, " points at once"),
                 "pass neighbors=50 to use only the points near each query");
}

DenseSystem::DenseSystem(const Scatter& scatter, const Spline& spline,
                         const Polynomials::Factors& polynomials, bool insists, Executor& executor)
    : scatter_(scatter),
      spline_(spline),
      polynomials_(polynomials),
      executor_(executor),
      aq_(scatter.points.rows(), polynomials.q.rows()) {
  const Matrix<double> q(polynomials.q.view().transposed());
  if (!q.empty())
    kernel_sum(scatter.points, spline, q, executor).predict<double>(scatter.points, aq_.view(), executor);
  for (Index i = 0; i < q.size(); ++i)
    aq_.values()[i] += spline.smoothing * scatter.shares[i / q.cols()] * q.values()[i];

  const bool is_definite = spline.degree >= spline.kernel.least_degree;
  if (is_definite && !(insists && is_lopsided(scatter.points, spline.kernel.basis))) factor_by_cholesky();
  if (cholesky_ && (!cholesky_->succeeded() || (!insists && cholesky_->condition() > kMaxCondition)))
    cholesky_.reset();
  if (!cholesky_ && (insists || !is_definite)) factor_by_lu();
}

void DenseSystem::factor_by_cholesky() {
  const Index n = aq_.rows(), p = aq_.cols();
  const View<const double> q = polynomials_.q.view().transposed();
  const model::Activations kernel(units_of(scatter_.points, spline_), false, executor_);

  // γ is the mean of M's other eigenvalues, so that it leaves the condition number alone.
  Matrix<double> core = product(polynomials_.q, aq_), at_zero(1, n);
  kernel.write(Table(scatter_.points).row_range(0, 1), at_zero.view(), false, executor_);
  double trace = 0;
  for (Index i = 0; i < n; ++i)
    trace += spline_.kernel.sign * at_zero(0, 0) + spline_.smoothing * scatter_.shares[i];
  for (Index j = 0; j < p; ++j) trace -= core(j, j);
  if (n > polynomials_.rank && trace > 0) gamma_ = trace / (n - polynomials_.rank);
  for (Index j = 0; j < p; ++j) core(j, j) += gamma_;

  // M = A − [Q W][W Q]ᵀ, with W = AQ − Q(QᵀAQ + γI)/2.
  Matrix<double> w = aq_, left(n, 2 * p);
  add_product(w.view(), -0.5, q, core);
  copy(q, left.view().col_range(0, p));
  copy(w.view(), left.view().col_range(p, p));

  linalg::Triangle upper(n);
  const std::vector<double> signs(model::kTileCenters, spline_.kernel.sign);
  const auto fill_strip = [&]<class T>(const model::Layer<T>& layer, const model::RowBlock<T>& block,
                                       Index col) {
    if constexpr (std::is_same_v<T, double>) {
      const Index lanes = layer.lanes(), end = col + block.n_rows;
      const View<double> right{block.extra, 2 * p, block.n_rows, lanes};
      std::fill_n(right.data, 2 * p * lanes, 0.0);
      if (p > 0) {  // otherwise q is a null pointer, which must not be offset
        copy(w.view().row_range(col, block.n_rows).transposed(), right.row_range(0, p));
        copy(q.row_range(col, block.n_rows).transposed(), right.row_range(p, p));
      }
      for (Index first = 0; first < end; first += model::kTileCenters) {
        const Index count = std::min(model::kTileCenters, end - first);
        double* tile = upper.panels.strip(col, first);
        layer.measure(block, first, count);
        layer.basis_kernels().activate(block.tile, count, nullptr);
        layer.kernels().scale_rows(block.tile, count, signs.data(), tile);
        layer.kernels().product(left.view().row_range(first, count), right.data, lanes, tile, lanes,
                                Update::subtract);
      }
      for (Index i = col; i < end; ++i) upper.panels(i, i) += spline_.smoothing * scatter_.shares[i];
    }
  };
  kernel.tiers().for_each_block(scatter_.points, false, 2 * p, 2.0 * n * p, executor_, fill_strip);
  cholesky_.emplace(std::move(upper), executor_);
}

void DenseSystem::factor_by_lu() {
  const Index n = aq_.rows(), p = aq_.cols();
  require_dense_memory(n + p, 2);
  Matrix<double> system(n + p, n + p);
  model::Activations(units_of(scatter_.points, spline_), false, executor_)
      .write(scatter_.points, system.view().row_range(0, n).col_range(0, n), false, executor_);
  for (double& value : system.values()) value *= spline_.kernel.sign;
  for (Index i = 0; i < n; ++i) system(i, i) += spline_.smoothing * scatter_.shares[i];
  copy(polynomials_.q.view(), system.view().row_range(n, p).col_range(0, n));
  copy(polynomials_.q.view().transposed(), system.view().row_range(0, n).col_range(n, p));
  for (Index j = 0; j < p; ++j) system(n + j, n + j) = polynomials_.r(j, j) == 0;
  if (linalg::Lu lu(system, executor_); lu.succeeded()) lu_ = std::move(lu);
}

Coefficients DenseSystem::solve() const {
  const Index n = aq_.rows(), p = aq_.cols(), k = scatter_.values.cols();
  const auto project_out = [&](View<double> x) {
    add_product(x, -1, polynomials_.q.view().transposed(), product(polynomials_.q, x));
  };
  Matrix<double> unknowns(n + p, k);
  const View<double> weights = unknowns.view().row_range(0, n);
  copy(scatter_.values.view(), weights);
  project_out(weights);
  if (cholesky_) {
    cholesky_->solve(weights, executor_);
    project_out(weights);
  } else {
    lu_->solve(unknowns.view(), executor_);
  }

  // Rb = Qᵀ(values − Aa). LU has found −QᵀAa already, and with less cancellation.
  Matrix<double> b = product(polynomials_.q, scatter_.values);
  if (cholesky_)
    add_product(b.view(), -1, aq_.view().transposed(), weights);
  else
    linalg::add_to(b.values(), unknowns.values().last(p * k));
  const Matrix<double>& r = polynomials_.r;
  for (Index j = p - 1; j >= 0; --j) {
    add_product(b.view().row_range(j, 1), -1, r.view().row_range(j, 1).col_range(j + 1, p - j - 1),
                b.view().row_range(j + 1, p - j - 1));
    for (double& value : b.row(j)) value = r(j, j) > 0 ? value / r(j, j) : 0;
  }
  return {Matrix<double>(weights), std::move(b)};
}

std::vector<double> DenseSystem::inverse_diagonal() const {
  const Index n = aq_.rows();
  if (cholesky_) {
    std::vector<double> diagonal = cholesky_->inverse_diagonal(executor_);
    for (Index i = 0; i < polynomials_.q.size(); ++i)
      diagonal[i % n] -= std::pow(polynomials_.q.values()[i], 2) / gamma_;
    return diagonal;
  }
  Matrix<double> inverse(lu_->size(), n);
  for (Index i = 0; i < n; ++i) inverse(i, i) = 1;
  lu_->solve(inverse.view(), executor_);
  std::vector<double> diagonal(n);
  for (Index i = 0; i < n; ++i) diagonal[i] = inverse(i, i);
  return diagonal;
}

Matrix<double> DenseSystem::loo_residuals(Matrix<double> weights) const {
  const std::vector<double> diagonal = inverse_diagonal();
  for (Index i = 0; i < weights.rows(); ++i)
    for (double& value : weights.row(i)) value /= diagonal[i];
  return weights;
}

}  // namespace rbfnet::interpolate
