#include "interpolate/kriging/patch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/table.hpp"

namespace rbfnet::interpolate {
namespace {

Index largest_at(std::span<const double> row, Range range) {
  Index best = range.begin;
  for (Index i = range.begin; i < range.end; ++i)
    if (std::abs(row[i]) > std::abs(row[best])) best = i;
  return best;
}

// One step of Gauss-Jordan elimination.
void eliminate(Matrix<double>& matrix, Index row, Index col) {
  const double reciprocal = 1 / matrix(row, col);
  for (double& value : matrix.row(row)) value *= reciprocal;
  const double* pivots = &matrix(row, 0);
  for (Index other = 0; other < matrix.rows(); ++other) {
    if (other == row) continue;
    double* values = &matrix(other, 0);
    const double share = values[col];
    for (Index i = 0; i < matrix.cols(); ++i) values[i] -= share * pivots[i];
  }
}

// The coordinates of some points as the rows of a panel, filled up with the last point.
Matrix<double> to_panel(View<const double> points) {
  Matrix<double> panel(points.cols, kernels<double>().lanes);
  for (Index f = 0; f < panel.rows(); ++f)
    for (Index i = 0; i < panel.cols(); ++i) panel(f, i) = points(std::min(i, points.rows - 1), f);
  return panel;
}

double kernel_at_zero(const Spline& spline) {
  double values[kMaxLanes] = {};
  spline.radial().apply(values);
  return spline.kernel.sign * values[0];
}

}  // namespace

Process::Process(const Sites& sites, const Spline& spline, const PolynomialBasis& basis, int degree)
    : sites(sites), spline(spline), monomials(sites.n_axes(), degree) {
  for (Index t = 0; t < monomials.size(); ++t)
    if (basis.r(t, t) > 0) terms.push_back(t);
  Matrix<double> values = Table(basis.q).gather(terms);
  for (Index t = 0; t < values.rows(); ++t)
    eliminate(values, t, anchors.emplace_back(largest_at(values.row(t), {0, sites.size()})));
}

Patch::Patch(const Process& process, std::vector<Index> rows, Index n_members, Executor& executor)
    : process_(process), rows_(std::move(rows)) {
  if (!choose_anchors(n_members, 1e-3)) {
    for (const Index row : process.anchors)
      if (!std::ranges::count(rows_, row)) rows_.insert(rows_.begin(), row);
    choose_anchors(n_members, 1e-8);
  }
  factorize(executor);
}

// Eliminates the monomials in turn, each at the site where most of it is left. Returns false if that is less
// than `least_pivot` of what the members have, or a query might.
bool Patch::choose_anchors(Index n_members, double least_pivot) {
  constexpr double kRounding = 1e-13;
  const Matrix<double>& points = process_.sites.points;
  const Index size = std::ssize(rows_), n_given = size - n_members, n_terms = std::ssize(process_.terms);
  Matrix<double> table(n_terms, size + n_terms);  // the identity on the right records the steps
  std::vector<double> offset(points.cols()), monomials(process_.monomials.size()), sizes(n_terms);
  for (Index i = 0; i < size && n_terms > 0; ++i) {
    for (Index f = 0; f < points.cols(); ++f) offset[f] = points(rows_[i], f) - points(rows_.back(), f);
    process_.monomials.evaluate(offset.data(), monomials.data());
    for (Index t = 0; t < n_terms; ++t) {
      table(t, i) = monomials[process_.terms[t]];
      sizes[t] = std::max(sizes[t], std::abs(table(t, i)));
    }
  }
  for (Index t = 0; t < n_terms; ++t) table(t, size + t) = 1;
  origin_ = rows_.back();

  bool is_whole = true;
  std::vector<Index> kept;
  for (Index t = 0; t < n_terms; ++t) {
    const Index next = std::ssize(kept), best = largest_at(table.row(t), {next, n_given});
    const double pivot = next < n_given ? std::abs(table(t, best)) : 0;
    const double wanted =
        n_members ? std::abs(table(t, largest_at(table.row(t), {n_given, size}))) : sizes[t];
    if (pivot <= std::max(least_pivot * wanted, kRounding * sizes[t])) {
      is_whole &= n_members > 0 && wanted <= kRounding * sizes[t];
      continue;
    }
    std::swap(rows_[next], rows_[best]);
    for (Index other = 0; other < n_terms; ++other) std::swap(table(other, next), table(other, best));
    eliminate(table, t, next);
    kept.push_back(t);
  }
  const Index p = std::ssize(kept);
  lagrange_ = Matrix<double>(p, round_up(size - p, kernels<double>().lanes));
  cardinals_ = Matrix<double>(p, n_terms);
  for (Index a = 0; a < p; ++a) {
    std::copy_n(&table(kept[a], p), size - p, lagrange_.row(a).begin());
    std::copy_n(&table(kept[a], size), n_terms, cardinals_.row(a).begin());
  }
  return is_whole;
}

void Patch::write_kernel(Range sites, const double* panel, double* out) const {
  const Kernels<double>& simd = kernels<double>();
  const multipole::Radial radial = process_.spline.radial();
  double factors[kMaxLanes];
  std::ranges::fill(factors, radial.factor);
  simd.subtract({points_.view().row_range(sites.begin, sites.size()), panel, nullptr, factors},
                Norm::euclidean, LocalMetric::none, out, simd.lanes, nullptr);
  simd.bases[int(radial.basis)].activate(out, sites.size(), nullptr);
  if (process_.spline.kernel.sign > 0) return;
  std::ranges::fill(factors, -1);
  simd.scale_lanes(out, sites.size(), factors);
}

void Patch::write_halves(const double* panel, View<const double> lagrange, double* out) const {
  const Kernels<double>& simd = kernels<double>();
  write_kernel({0, n_anchors()}, panel, out);
  simd.product(half_among_, lagrange.data, lagrange.row_stride, out, simd.lanes, Update::subtract);
}

void Patch::factorize(Executor& executor) {
  const Kernels<double>& simd = kernels<double>();
  const Index p = n_anchors(), m = n_increments(), lanes = simd.lanes;
  points_ = Table(process_.sites.points).gather(rows_);
  Matrix<double> tile(p, lanes);
  half_among_ = Matrix<double>(p, p);
  for (Index col = 0; col < p; col += lanes) {
    const Index count = std::min(lanes, p - col);
    write_kernel({0, p}, to_panel(points_.view().row_range(col, count)).data(), tile.data());
    copy(tile.view().col_range(0, count), half_among_.view().col_range(col, count));
  }
  for (Index a = 0; a < p; ++a) half_among_(a, a) += smoothing(a);
  for (double& value : half_among_.values()) value /= 2;

  update_ = Matrix<double>(3 * p, lagrange_.cols());
  for (const Index first : {Index{0}, 2 * p})
    std::ranges::copy(lagrange_.values(), update_.data() + first * update_.cols());
  // Rounding can leave a flat kernel's matrix indefinite. A shift then changes only what is below rounding
  // too.
  for (double shift = 2e-15; !cholesky_ || !cholesky_->succeeded(); shift *= 30) {
    if (shift > 1)
      throw SingularSystem(
          "Singular matrix: the kernel overflows, or is not definite in this many dimensions");
    linalg::Triangle upper(m);
    double largest = 0;
    for (Index col = 0; col < m; col += lanes) {
      const Index end = std::min(col + lanes, m);
      const Matrix<double> panel = to_panel(points_.view().row_range(p + col, end - col));
      write_kernel({p, p + end}, panel.data(), upper.panels.strip(col));
      if (p > 0) {
        write_halves(panel.data(), lagrange_.view().col_range(col, lanes), tile.data());
        copy(tile.view(), part(update_.view(), {p, 2 * p}, {col, col + lanes}));
        simd.product(part(update_.view(), {0, 2 * p}, {0, end}).transposed(), &update_(p, col),
                     update_.cols(), upper.panels.strip(col), lanes, Update::subtract);
      }
      for (Index i = col; i < end; ++i)
        largest = std::max(largest, std::abs(upper.panels.strip(col, i)[i - col]));
    }
    largest = std::max(largest, std::abs(kernel_at_zero(process_.spline)));
    for (Index i = 0; i < m; ++i)
      upper.panels(i, i) += smoothing(p + i) + shift * (largest > 0 ? largest : 1);
    cholesky_.emplace(std::move(upper), executor);
  }
}

double Patch::write_innovations(View<float> out) const {
  const double unit = std::sqrt(variance());
  const Index m = n_increments(), lanes = kernels<double>().lanes;
  Scratch<double> scratch(m * lanes);
  for (Index first = 0; first < out.rows; first += lanes) {
    const View<double> panel{scratch.data(), m, std::min(lanes, out.rows - first), lanes};
    std::fill_n(panel.data, m * lanes, 0.0);
    for (Index j = 0; j < panel.cols; ++j) panel(m - out.rows + first + j, j) = unit;
    cholesky_->upper().backward(panel.data);
    copy(panel.transposed(), part(out, {first, first + panel.cols}, {0, m}));
  }
  return 1 / unit;
}

double Patch::variance(Index from_last) const {
  return std::pow(cholesky_->upper().reciprocals.rbegin()[from_last], -2);
}

void Patch::krige(View<const double> queries, std::span<double> variances, View<double> weights) const {
  const Kernels<double>& simd = kernels<double>();
  const Index p = n_anchors(), m = n_increments(), lanes = simd.lanes;
  const Matrix<double> panel = to_panel(queries);
  Matrix<double> work(2 * p + m, lanes);  // W and Λ of the queries, and their covariance with the increments
  const View<double> halves = work.view().row_range(0, p), lagrange = work.view().row_range(p, p),
                     covariances = work.view().row_range(2 * p, m);
  std::vector<double> offset(queries.cols), monomials(process_.monomials.size());
  for (Index q = 0; q < queries.rows && p > 0; ++q) {
    for (Index f = 0; f < queries.cols; ++f) offset[f] = queries(q, f) - process_.sites.points(origin_, f);
    process_.monomials.evaluate(offset.data(), monomials.data());
    for (Index a = 0; a < p; ++a)
      for (Index t = 0; t < cardinals_.cols(); ++t)
        lagrange(a, q) += cardinals_(a, t) * monomials[process_.terms[t]];
  }
  write_kernel({p, p + m}, panel.data(), covariances.data);
  if (p > 0) write_halves(panel.data(), lagrange, halves.data);
  if (p > 0 && m > 0)
    simd.product(part(update_.view(), {0, 2 * p}, {0, m}).transposed(), work.data(), lanes, covariances.data,
                 lanes, Update::subtract);
  cholesky_->upper().forward(covariances.data);
  double explained[kMaxLanes] = {};
  linalg::add_column_squares(covariances, explained);
  const double at_zero = kernel_at_zero(process_.spline);
  for (Index q = 0; q < queries.rows; ++q) {
    double variance = at_zero - explained[q];
    for (Index a = 0; a < p; ++a) variance -= 2 * lagrange(a, q) * halves(a, q);
    variances[q] = std::max(variance, 0.0);
  }
  if (!weights.data) return;
  cholesky_->upper().backward(covariances.data);
  if (p > 0 && m > 0)
    simd.product(this->lagrange(), covariances.data, lanes, lagrange.data, lanes, Update::subtract);
  copy(part(work.view(), {p, 2 * p + m}, {0, queries.rows}).transposed(), weights);
}

}  // namespace rbfnet::interpolate
