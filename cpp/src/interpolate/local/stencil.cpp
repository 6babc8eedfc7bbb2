#include "interpolate/local/stencil.hpp"

#include <algorithm>
#include <cmath>

namespace rbfnet::interpolate {

StencilBatch::StencilBatch(const Sites& sites, std::span<const double> blend, const Spline& spline,
                           Index size, bool has_gradients)
    : sites_(sites),
      blend_(blend),
      spline_(spline),
      monomials_(sites.points.cols(), spline.degree),
      size_(size),
      n_features_(sites.points.cols()),
      n_sides_(has_gradients ? 1 + n_features_ : 1),
      factor_(spline.radial().factor),
      queries_(lanes(), n_features_),
      neighbors_(lanes(), size),
      work_(4, std::max(n_features_, monomials_.size())),
      points_((size + 1) * n_features_, lanes()),
      matrix_(size <= kMostInLanes ? packed_row(size) : 0, lanes()),
      terms_(monomials_.size() * (size + n_sides_), lanes()),
      sides_(n_sides_ * size, lanes()),
      weights_(n_sides_ * size, lanes()),
      scratch_((monomials_.size() + 1) * size, lanes()) {}

double StencilBatch::bytes(Index size, double n_terms, Index n_features) {
  const double order = size + n_terms;
  return 8 * (2 * order * order + lanes() * (size + n_features) * (2 * n_terms + 3.0 * n_features));
}

SaddleSystems StencilBatch::systems() {
  return {size_, monomials_.size(), n_sides_, matrix_.data(), terms_.data(), sides_.data()};
}

void StencilBatch::solve(Index count, Executor& executor) {
  const StencilKernels& simd = active_instruction_set().kernels->stencils;
  const bool is_in_lanes = size_ <= kMostInLanes;
  for (Index lane = 0; lane < count; ++lane) {
    // In one order, equal neighbourhoods have equal matrices.
    if (!is_in_lanes) std::ranges::sort(neighbors(lane), {}, &neighbors::Neighbor::index);
    gather(lane);
  }
  simd.orthonormalize(systems(), least_shares_, is_whole_);
  form_sides();
  if (is_in_lanes) {
    form_matrices();
    simd.solve(systems(), weights_.data(), is_solved_, scratch_.data());
  }
  for (Index lane = 0; lane < count; ++lane)
    if (!is_in_lanes || !is_solved_[lane] || has_lopsided_smoothing(lane))
      is_solved_[lane] = solve_alone(lane, executor);
}

Stencil StencilBatch::stencil(Index lane) {
  const Index step = weights_.cols();
  return {query(lane),
          neighbors(lane),
          {&weights_(0, lane), n_sides_, size_, size_ * step, step},
          is_whole_[lane] != 0,
          is_solved_[lane] != 0};
}

void StencilBatch::gather(Index lane) {
  double *x = &work_(0, 0), *monomials = &work_(1, 0), *derivatives = &work_(2, 0);
  const auto put_terms = [&](const double* terms, Index row) {
    for (Index t = 0; t < monomials_.size(); ++t) terms_(t * (size_ + n_sides_) + row, lane) = terms[t];
  };
  const double* origin = &sites_.points(neighbors_(lane, 0).index, 0);
  double* keeps = &work_(3, 0);  // 0 for an axis along which the neighbours differ only by rounding
  least_shares_[lane] = 1e-11;
  for (Index f = 0; f < n_features_; ++f) {
    double low = origin[f], high = low;
    for (Index i = 0; i <= size_; ++i) {
      const double coordinate = i < size_ ? sites_.points(neighbors_(lane, i).index, f) : queries_(lane, f);
      points_(i * n_features_ + f, lane) = coordinate - origin[f];
      if (i < size_) low = std::min(low, coordinate), high = std::max(high, coordinate);
    }
    keeps[f] = !sites_.roundings[f].is_flat(low, high);
    least_shares_[lane] =
        std::max(least_shares_[lane], sites_.roundings[f].least_share(low, high, spline_.degree));
  }
  for (Index i = 0; i <= size_; ++i) {
    for (Index f = 0; f < n_features_; ++f) x[f] = keeps[f] * points_(i * n_features_ + f, lane);
    monomials_.evaluate(x, monomials);
    put_terms(monomials, i);
  }
  for (Index side = 1; side < n_sides_; ++side) {
    monomials_.differentiate(x, monomials, side - 1, derivatives);
    put_terms(derivatives, size_ + side);
  }
}

void StencilBatch::apply_kernel(double* arguments, Index count, double* slopes) const {
  kernels<double>().bases[int(spline_.kernel.basis)].activate(arguments, count, slopes);
  if (spline_.kernel.sign > 0) return;
  for (double* panel : {arguments, slopes})
    if (panel) std::transform(panel, panel + count * lanes(), panel, std::negate());
}

void StencilBatch::form_sides() {
  const Index n_lanes = lanes();
  const auto gap = [&](Index i, Index f, Index lane) {
    return points_(size_ * n_features_ + f, lane) - points_(i * n_features_ + f, lane);
  };
  std::fill_n(sides_.data(), size_ * n_lanes, 0.0);
  for (Index i = 0; i < size_; ++i)
    for (Index f = 0; f < n_features_; ++f)
      for (Index lane = 0; lane < n_lanes; ++lane)
        sides_(i, lane) += factor_ * gap(i, f, lane) * gap(i, f, lane);
  Matrix<double>& slopes = scratch_;
  apply_kernel(sides_.data(), size_, n_sides_ > 1 ? slopes.data() : nullptr);
  for (Index side = 1; side < n_sides_; ++side)
    for (Index i = 0; i < size_; ++i)
      for (Index lane = 0; lane < n_lanes; ++lane)
        sides_(side * size_ + i, lane) = 2 * factor_ * gap(i, side - 1, lane) * slopes(i, lane);
}

void StencilBatch::form_matrices() {
  active_instruction_set().kernels->stencils.pair_squares(points_.data(), size_, n_features_, factor_,
                                                          matrix_.data());
  apply_kernel(matrix_.data(), matrix_.rows(), nullptr);
  if (spline_.smoothing == 0) return;
  for (Index i = 0; i < size_; ++i)
    for (Index lane = 0; lane < matrix_.cols(); ++lane)
      matrix_(packed_row(i) + i, lane) += smoothing(lane, i);
}

// With columns to spare, up to whole panel rows.
Matrix<double> StencilBatch::whole_matrix(Index lane) const {
  const Index order = size_ + monomials_.size();
  const Matrix<double> features(
      View<const double>{&points_(0, lane), size_, n_features_, n_features_ * lanes(), lanes()}.transposed());
  Matrix<double> matrix(order, round_up(order, lanes()));
  for (Index i = 0; i < size_; ++i) {
    const std::span<double> row = matrix.row(i);
    for (Index f = 0; f < n_features_; ++f)
      for (Index j = 0; j < size_; ++j) row[j] += factor_ * std::pow(features(f, j) - features(f, i), 2);
    apply_kernel(row.data(), ceil_div(size_, lanes()), nullptr);
    row[i] += smoothing(lane, i);
  }
  for (Index t = 0, edge = size_; edge < order; ++t, ++edge) {
    bool is_left_out = true;
    for (Index i = 0; i < size_; ++i) {
      matrix(i, edge) = matrix(edge, i) = terms_(t * (size_ + n_sides_) + i, lane);
      is_left_out &= matrix(i, edge) == 0;
    }
    matrix(edge, edge) = is_left_out;
  }
  return matrix;
}

bool StencilBatch::has_lopsided_smoothing(Index lane) const {
  double least = HUGE_VAL, most = 0, extent = 0;
  for (const neighbors::Neighbor& neighbor : neighbors_.row(lane))
    least = std::min(least, sites_.shares[neighbor.index]),
    most = std::max(most, sites_.shares[neighbor.index]);
  for (Index row = 0; row < size_ * n_features_ && least < most; ++row)
    extent = std::max(extent, std::abs(points_(row, lane)));
  return least < most && spline_.has_lopsided_smoothing(least, most, extent);
}

// Pivoting lets a numerically singular system through, and only its residual tells.
bool StencilBatch::meets_values(const Matrix<double>& matrix, Index lane, Executor& executor) const {
  Matrix<double> x(matrix.rows(), 1);
  for (Index i = 0; i < size_; ++i) x(i, 0) = blend_[neighbors_(lane, i).index];
  lu_->solve(x.view(), executor);
  for (Index i = 0; i < size_; ++i)
    if (!(std::abs(dot(x.values(), matrix.row(i)) - blend_[neighbors_(lane, i).index]) <= kWorstMiss))
      return false;
  return true;
}

bool StencilBatch::solve_alone(Index lane, Executor& executor) {
  const Index order = size_ + monomials_.size();
  if (!std::ranges::equal(neighbors(lane), lu_neighbors_, {}, &neighbors::Neighbor::index,
                          &neighbors::Neighbor::index)) {
    lu_.reset();
    const Matrix<double> matrix = whole_matrix(lane);
    lu_.emplace(matrix.view().col_range(0, order), executor);
    if (!lu_->succeeded() || !meets_values(matrix, lane, executor)) lu_.reset();
    lu_neighbors_.assign(neighbors(lane).begin(), neighbors(lane).end());
  }
  if (!lu_) return false;
  Matrix<double> x(order, n_sides_);
  for (Index side = 0; side < n_sides_; ++side) {
    for (Index i = 0; i < size_; ++i) x(i, side) = sides_(side * size_ + i, lane);
    for (Index t = 0; t < monomials_.size(); ++t)
      x(size_ + t, side) = terms_(t * (size_ + n_sides_) + size_ + side, lane);
  }
  lu_->solve(x.view(), executor);
  copy(x.view().row_range(0, size_).transposed(), stencil(lane).weights);
  executor.checkpoint();
  return true;
}

}  // namespace rbfnet::interpolate
