#include "linalg/symmetric.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "linalg/spectrum.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::linalg {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kForgivenAsymmetry = 1e-5, kForgivenNegativity = 1e-6;  // of a matrix with unit diagonal

// Cholesky with diagonal pivoting, which stops at the rank and so costs d² · rank.
// Fails if what then remains is more than rounding.
std::optional<Matrix<double>> pivoted_cholesky(Matrix<double> rest) {
  const Index d = rest.rows();
  const double negligible = 4 * d * kEpsilon;
  Matrix<double> factor(d, d);
  Index rank = 0;
  CancellationPoll poll;
  for (; rank < d; ++rank, poll(d * d)) {
    Index pivot = 0;
    for (Index i = 1; i < d; ++i)
      if (rest(i, i) > rest(pivot, pivot)) pivot = i;
    if (rest(pivot, pivot) <= negligible) break;
    const auto row = factor.row(rank);
    const double root = std::sqrt(rest(pivot, pivot));
    for (Index j = 0; j < d; ++j) row[j] = rest(pivot, j) / root;
    for (Index i = 0; i < d; ++i)
      if (const double scale = row[i]; scale != 0)
        for (Index j = 0; j < d; ++j) rest(i, j) -= scale * row[j];
    for (Index i = 0; i < d; ++i) rest(i, pivot) = rest(pivot, i) = 0;
  }
  if (!std::ranges::all_of(rest.values(), [&](double x) { return std::abs(x) <= 16 * negligible; }))
    return {};
  return Matrix<double>(factor.view().row_range(0, rank));
}

Matrix<double> factor_without_negative_part(const Matrix<double>& matrix, std::string_view name) {
  Spectrum spectrum = eigendecompose(matrix);
  const double least = spectrum.values.back();
  require(least >= -kForgivenNegativity * spectrum.values.front(), name,
          " must be positive semi-definite, but scaled to a unit diagonal it has the eigenvalue ", least);
  Index rank = 0;
  for (; rank < matrix.rows() && spectrum.values[rank] > 0; ++rank)
    for (double& x : spectrum.vectors.row(rank)) x *= std::sqrt(spectrum.values[rank]);
  return Matrix<double>(spectrum.vectors.view().row_range(0, rank));
}

// One Jacobi rotation. Returns false if the two were orthogonal already.
bool rotate_apart(std::span<double> a, std::span<double> b) {
  const double aa = dot(a, a), bb = dot(b, b), ab = dot(a, b);
  if (std::abs(ab) <= a.size() * kEpsilon * std::sqrt(aa) * std::sqrt(bb)) return false;
  const double angle = std::atan(2 * ab / (aa - bb)) / 2, cosine = std::cos(angle), sine = std::sin(angle);
  for (Index k = 0; k < std::ssize(a); ++k)
    b[k] = cosine * b[k] - sine * std::exchange(a[k], cosine * a[k] + sine * b[k]);
  return true;
}

void orthogonalize_rows(Matrix<double>& rows) {
  constexpr int kMaxSweeps = 60;  // a few suffice, as convergence is quadratic
  bool rotated = true;
  CancellationPoll poll;
  for (int sweep = 0; rotated && sweep < kMaxSweeps; ++sweep) {
    rotated = false;
    for (Index i = 0; i < rows.rows(); ++i)
      for (Index j = i + 1; j < rows.rows(); ++j, poll(rows.cols()))
        rotated |= rotate_apart(rows.row(i), rows.row(j));
  }
}

}  // namespace

Matrix<double> semidefinite_factor(View<const double> matrix, std::string_view name) {
  // Everything is judged at a unit diagonal, so that the features' units do not matter.
  const Index d = matrix.rows;
  std::vector<double> roots(d);
  for (Index i = 0; i < d; ++i) {
    require(matrix(i, i) >= 0, name, " must be positive semi-definite, but has ", matrix(i, i), " at [", i,
            ", ", i, "]");
    roots[i] = std::sqrt(matrix(i, i));
  }
  Matrix<double> unit(d, d);
  for (Index i = 0; i < d; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double scale = roots[i] * roots[j], lower = matrix(i, j), upper = matrix(j, i);
      require(std::abs(lower - upper) <= kForgivenAsymmetry * scale, name, " must be symmetric, but has ",
              upper, " at [", j, ", ", i, "] and ", lower, " at [", i, ", ", j, "]");
      require(scale > 0 || lower == 0, name, " must be positive semi-definite, but has ", lower, " at [", i,
              ", ", j, "] beside a zero on the diagonal");
      unit(i, j) = unit(j, i) = scale > 0 ? (lower + upper) / 2 / scale : 0;
    }
  }
  auto attempt = pivoted_cholesky(unit);
  Matrix<double> factor = attempt ? std::move(*attempt) : factor_without_negative_part(unit, name);
  for (Index k = 0; k < factor.rows(); ++k)
    for (Index j = 0; j < d; ++j) factor(k, j) *= roots[j];
  return factor;
}

Matrix<double> square_of_factor(View<const double> factor) {
  Matrix<double> square(factor.cols, factor.cols);
  CancellationPoll poll;
  for (Index k = 0; k < factor.rows; ++k, poll(square.size()))
    for (Index i = 0; i < factor.cols; ++i)
      for (Index j = 0; j < factor.cols; ++j) square(i, j) += factor(k, i) * factor(k, j);
  return square;
}

// The root is Σ gᵀg / ‖g‖ over the rows g of the factor, once those are orthogonal. Turning rows never mixes
// columns, so each feature stays accurate in its own units, as it would not in the eigenvectors of the
// square.
Matrix<double> symmetric_factor(View<const double> factor) {
  if (factor.rows == 0) return Matrix<double>(factor.cols, factor.cols);
  // This start leaves the rotations little to do unless the units are uneven.
  const Matrix<double> turn = eigendecompose(square_of_factor(Matrix<double>(factor.transposed()))).vectors;
  Matrix<double> rows(factor.rows, factor.cols);
  CancellationPoll poll;
  for (Index i = 0; i < rows.rows(); ++i, poll(rows.size()))
    for (Index k = 0; k < rows.rows(); ++k)
      for (Index j = 0; j < rows.cols(); ++j) rows(i, j) += turn(i, k) * factor(k, j);
  orthogonalize_rows(rows);
  for (Index i = 0; i < rows.rows(); ++i)
    if (const double length = std::sqrt(dot(rows.row(i), rows.row(i))); length > 0)
      for (double& x : rows.row(i)) x /= std::sqrt(length);
  return square_of_factor(rows);
}

}  // namespace rbfnet::linalg
