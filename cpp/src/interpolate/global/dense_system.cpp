#include "interpolate/global/dense_system.hpp"

#include <cmath>

#include "interpolate/global/kernel_sum.hpp"
#include "linalg/product.hpp"
#include "model/activations.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::interpolate {

void require_dense_memory(Index n_points, int n_copies, std::string_view way_out) {
  require_memory(8.0 * n_copies * n_points * n_points, concat("the dense system of ", n_points, " points"),
                 way_out);
}

DenseSystem::DenseSystem(SharedSites sites, const Spline& spline, PolynomialBasis basis, Method method,
                         Executor& executor)
    : sites_(std::move(sites)),
      spline_(spline),
      basis_(std::move(basis)),
      aq_(sites_->size(), basis_.q.rows()) {
  if (method == Method::lu) {
    factor_by_lu(executor);
    return;
  }
  const Matrix<double> q(basis_.q.view().transposed());
  if (!q.empty()) aq_ = sum_at_points(sites_->points, spline, q, executor);
  for (Index i = 0; i < q.size(); ++i) aq_.values()[i] += smoothing(i / q.cols()) * q.values()[i];
  if (method == Method::cholesky) factor_by_cholesky(0, executor);
  // Independent rounding errors in a matrix move its eigenvalues by about √n of them.
  for (double shift = 4e-16 * std::sqrt(q.rows());
       method == Method::shifted_cholesky && !cholesky_ && shift < 1e-11; shift *= 8)
    factor_by_cholesky(shift, executor);
}

void DenseSystem::factor_by_cholesky(double relative_shift, Executor& executor) {
  const Index n = aq_.rows(), p = aq_.cols();
  const View<const double> q = basis_.q.view().transposed();
  const model::Activations kernel(units_of(sites_->points, spline_), false, executor);

  // γ is the mean of M's other eigenvalues, so that it leaves the condition number alone.
  Matrix<double> core = linalg::multiply(basis_.q, aq_, executor), at_zero(1, n);
  kernel.write(Table(sites_->points).row_range(0, 1), at_zero.view(), false, executor);
  double trace = 0;
  for (Index i = 0; i < n; ++i) trace += spline_.kernel.sign * at_zero(0, 0) + smoothing(i);
  for (Index j = 0; j < p; ++j) trace -= core(j, j);
  if (n > basis_.rank && trace > 0) gamma_ = trace / (n - basis_.rank);
  for (Index j = 0; j < p; ++j) core(j, j) += gamma_;
  shift_ = relative_shift * std::max(std::abs(at_zero(0, 0)), gamma_);

  // M = A − [Q W][W Q]ᵀ, with W = AQ − Q(QᵀAQ + γI)/2.
  Matrix<double> w = linalg::multiply(q, core, executor), left(n, 2 * p);
  for (Index i = 0; i < w.size(); ++i) w.values()[i] = aq_.values()[i] - w.values()[i] / 2;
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
      for (Index i = col; i < end; ++i) upper.panels(i, i) += smoothing(i) + shift_;
    }
  };
  kernel.tiers().for_each_block(sites_->points, false, 2 * p, 2.0 * n * p, executor, fill_strip);
  if (linalg::Cholesky cholesky(std::move(upper), executor); cholesky.succeeded())
    cholesky_ = std::move(cholesky);
}

void DenseSystem::factor_by_lu(Executor& executor) {
  const Index n = aq_.rows(), p = aq_.cols();
  require_dense_memory(
      n + p, 2, "it needs pivoting, which smoothing, a larger epsilon or the default degree may spare it");
  Matrix<double> system(n + p, n + p);
  model::Activations(units_of(sites_->points, spline_), false, executor)
      .write(sites_->points, system.view().row_range(0, n).col_range(0, n), false, executor);
  for (double& value : system.values()) value *= spline_.kernel.sign;
  for (Index i = 0; i < n; ++i) system(i, i) += smoothing(i);
  copy(basis_.q.view(), system.view().row_range(n, p).col_range(0, n));
  copy(basis_.q.view().transposed(), system.view().row_range(0, n).col_range(n, p));
  for (Index j = 0; j < p; ++j) system(n + j, n + j) = basis_.r(j, j) == 0;
  if (linalg::Lu lu(system, executor); lu.succeeded()) lu_ = std::move(lu);
}

// Each strip of outputs stays in one panel from its values to its coefficients.
void DenseSystem::solve_by_cholesky(View<const double> values, Coefficients& out, Executor& executor) const {
  const Kernels<double>& simd = kernels<double>();
  const Index n = aq_.rows(), p = aq_.cols(), lanes = simd.lanes;
  executor.run(ceil_div(values.cols, lanes), 2.0 * n * n * values.cols, [&](Executor::Tasks& tasks) {
    Matrix<double> panel(n, lanes), shares(p, lanes), again(p, lanes);
    const auto project_out = [&](Matrix<double>& removed) {
      simd.product(basis_.q, panel.data(), lanes, removed.data(), lanes, Update::assign);
      simd.product(basis_.q.view().transposed(), removed.data(), lanes, panel.data(), lanes,
                   Update::subtract);
    };
    while (const auto task = tasks.next()) {
      const Range cols = Range{0, values.cols}.piece(*task, lanes);
      if (cols.size() < lanes) std::ranges::fill(panel.values(), 0);
      copy(part(values, {0, n}, cols), panel.view().col_range(0, cols.size()));
      if (p > 0) project_out(shares);
      cholesky_->upper().forward(panel.data());
      cholesky_->upper().backward(panel.data());
      if (p > 0) {
        project_out(again);
        simd.product(aq_.view().transposed(), panel.data(), lanes, shares.data(), lanes, Update::subtract);
        copy(shares.view().col_range(0, cols.size()), part(out.polynomial.view(), {0, p}, cols));
      }
      copy(panel.view().col_range(0, cols.size()), part(out.weights.view(), {0, n}, cols));
    }
  });
}

// Rb = Qᵀ(values − Aa). LU finds −QᵀAa along with a, and with less cancellation.
Coefficients DenseSystem::solve(View<const double> values, Executor& executor) const {
  const Index n = aq_.rows(), p = aq_.cols(), k = values.cols;
  Coefficients out{Matrix<double>(n, k), Matrix<double>(p, k)};
  if (cholesky_) {
    solve_by_cholesky(values, out, executor);
  } else {
    Matrix<double> unknowns(n + p, k);
    if (p > 0) {
      out.polynomial = linalg::multiply(basis_.q, values, executor);
      copy(linalg::multiply(basis_.q.view().transposed(), out.polynomial, executor).view(),
           unknowns.view().row_range(0, n));
    }
    for (Index i = 0; i < n; ++i)
      for (Index o = 0; o < k; ++o) unknowns(i, o) = values(i, o) - unknowns(i, o);
    lu_->solve(unknowns.view(), executor);
    copy(unknowns.view().row_range(0, n), out.weights.view());
    linalg::add_to(out.polynomial.values(), unknowns.values().last(p * k));
  }
  basis_.solve(out.polynomial.view());
  return out;
}

std::vector<double> DenseSystem::inverse_diagonal(Executor& executor) const {
  const Index n = aq_.rows();
  if (cholesky_) {
    std::vector<double> diagonal = cholesky_->inverse_diagonal(executor);
    for (Index i = 0; i < basis_.q.size(); ++i) diagonal[i % n] -= std::pow(basis_.q.values()[i], 2) / gamma_;
    return diagonal;
  }
  Matrix<double> inverse(lu_->size(), n);
  for (Index i = 0; i < n; ++i) inverse(i, i) = 1;
  lu_->solve(inverse.view(), executor);
  std::vector<double> diagonal(n);
  for (Index i = 0; i < n; ++i) diagonal[i] = inverse(i, i);
  return diagonal;
}

Matrix<double> DenseSystem::loo_residuals(Matrix<double> weights, Executor& executor) const {
  const std::vector<double> diagonal = inverse_diagonal(executor);
  for (Index i = 0; i < weights.rows(); ++i)
    for (double& value : weights.row(i)) value /= diagonal[i];
  return weights;
}

}  // namespace rbfnet::interpolate
