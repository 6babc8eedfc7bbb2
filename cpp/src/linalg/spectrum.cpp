// The symmetric QR algorithm, from Eigen's reflections and rotations. Eigen's own solver cannot be
// interrupted, and takes seconds on a thousand features.
#include "linalg/spectrum.hpp"

#include <Eigen/Core>
#include <Eigen/Householder>
#include <Eigen/Jacobi>
#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/cancellation.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::linalg {
namespace {

using Eigen::MatrixXd, Eigen::VectorXd;

// The matrix is axes · T · axesᵀ.
struct Tridiagonal {
  VectorXd diagonal, beside;
  MatrixXd axes;
};

Tridiagonal tridiagonalize(MatrixXd a) {
  const Index d = a.rows();
  Tridiagonal t{VectorXd(d), VectorXd::Zero(d), MatrixXd::Identity(d, d)};
  VectorXd taus(d), w;
  CancellationPoll poll;
  // Each reflection I − τvvᵀ leaves its v in the column that it has cleared.
  for (Index k = 0, n = d - 1; n > 0; ++k, --n, poll(n * n)) {
    auto v = a.col(k).tail(n);
    auto rest = a.bottomRightCorner(n, n).selfadjointView<Eigen::Lower>();
    v.makeHouseholderInPlace(taus(k), t.beside(k));
    v(0) = 1;
    w.noalias() = rest * (taus(k) * v);
    w -= taus(k) / 2 * w.dot(v) * v;
    rest.rankUpdate(v, w, -1);
  }
  t.diagonal = a.diagonal();
  for (Index k = d - 2, n = 1; k >= 0; --k, ++n, poll(n * n)) {
    const auto v = a.col(k).tail(n);
    for (Index j = k + 1; j < d; ++j) t.axes.col(j).tail(n) -= taus(k) * v.dot(t.axes.col(j).tail(n)) * v;
  }
  return t;
}

// One implicit step with Wilkinson's shift on rows `first` to `last`, which chases a bulge down the diagonal.
void sweep(Tridiagonal& t, Index first, Index last) {
  VectorXd &a = t.diagonal, &b = t.beside;
  const double half_gap = (a(last - 1) - a(last)) / 2, corner = b(last - 1);
  const double shift =
      a(last) - corner * (corner / (half_gap + std::copysign(std::hypot(half_gap, corner), half_gap)));
  double kept = a(first) - shift, bulge = b(first);
  for (Index k = first; k < last; ++k) {
    Eigen::JacobiRotation<double> rotation;
    double length;
    rotation.makeGivens(kept, bulge, &length);
    if (k > first) b(k - 1) = length;
    const double c = rotation.c(), s = rotation.s(), pull = s * (a(k) - a(k + 1)) + 2 * c * b(k);
    a(k) -= s * pull;
    a(k + 1) += s * pull;
    kept = b(k) = c * pull - b(k);
    bulge = -s * b(k + 1);
    b(k + 1) *= c;
    t.axes.applyOnTheRight(k, k + 1, rotation);
  }
}

void diagonalize(Tridiagonal& t) {
  constexpr Index kMostSweepsEach = 30;  // two are usual
  const Index d = t.axes.rows();
  const double rounding = std::numeric_limits<double>::epsilon() / 4 *
                          std::max(t.diagonal.lpNorm<Eigen::Infinity>(), t.beside.lpNorm<Eigen::Infinity>());
  CancellationPoll poll;
  for (Index last = d - 1, n_sweeps = 0; last > 0;) {
    Index first = last;
    while (first > 0 && std::abs(t.beside(first - 1)) > rounding) --first;
    if (first == last) {
      --last;
      continue;
    }
    require(++n_sweeps < kMostSweepsEach * d, "the eigenvalues of a ", d, " × ", d,
            " matrix did not converge");
    sweep(t, first, last);
    poll((last - first) * d);
  }
}

}  // namespace

Spectrum eigendecompose(View<const double> symmetric) {
  const Index d = symmetric.rows;
  MatrixXd dense(d, d);
  for (Index i = 0; i < d; ++i)
    for (Index j = 0; j < d; ++j) dense(j, i) = symmetric(i, j);
  const double largest = dense.lpNorm<Eigen::Infinity>(), unit = largest > 0 ? largest : 1;
  dense /= unit;  // keeps squares in range
  Tridiagonal t = tridiagonalize(std::move(dense));
  diagonalize(t);

  std::vector<Index> order(d);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Index k) { return t.diagonal(k); });
  Spectrum spectrum{std::vector<double>(d), Matrix<double>(d, d)};
  for (Index k = 0; k < d; ++k) {
    spectrum.values[k] = unit * t.diagonal(order[k]);
    std::copy_n(t.axes.col(order[k]).data(), d, spectrum.vectors.row(k).data());
  }
  return spectrum;
}

}  // namespace rbfnet::linalg
