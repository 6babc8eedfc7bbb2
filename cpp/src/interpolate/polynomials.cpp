#include "interpolate/polynomials.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "interpolate/problem.hpp"
#include "linalg/gram_schmidt.hpp"
#include "linalg/product.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::interpolate {

Polynomials::Polynomials(const Matrix<double>& points, int degree)
    : monomials_(points.cols(), degree), degree_(degree) {
  for (Index k = 0; k < points.cols(); ++k) {
    double least = points(0, k), most = least;
    for (Index i = 1; i < points.rows(); ++i)
      least = std::min(least, points(i, k)), most = std::max(most, points(i, k));
    low_.push_back(least), high_.push_back(most);
    middle_.push_back((least + most) / 2);
    half_.push_back(most > least ? (most - least) / 2 : 1);
  }
}

void Polynomials::scale(View<const double> x, Index row, double* scaled) const {
  for (Index k = 0; k < x.cols; ++k) scaled[k] = (x(row, k) - middle_[k]) / half_[k];
}

PolynomialBasis Polynomials::factorize(const Sites& sites) const {
  const Index n = sites.size();
  std::vector<double> scaled(sites.n_axes()), monomials(size());
  std::vector<Index> flat_axes;
  double least_share = 1e-13;
  for (Index k = 0; k < sites.n_axes(); ++k) {
    if (sites.roundings[k].is_flat(low_[k], high_[k])) flat_axes.push_back(k);
    least_share = std::max(least_share, sites.roundings[k].least_share(low_[k], high_[k], degree_));
  }
  Matrix<double> q(size(), n);
  for (Index i = 0; i < n; ++i) {
    scale(sites.points, i, scaled.data());
    for (const Index k : flat_axes) scaled[k] = 0;
    monomials_.evaluate(scaled.data(), monomials.data());
    for (Index j = 0; j < size(); ++j) q(j, i) = monomials[j];
  }
  Matrix<double> r = linalg::orthonormalize(q, std::sqrt(double(n)) * least_share);
  Index rank = 0;
  for (Index j = 0; j < size(); ++j) rank += r(j, j) > 0;
  return {std::move(q), std::move(r), rank};
}

PolynomialBasis Polynomials::factorize_or_reject(const Sites& sites) const {
  PolynomialBasis basis = factorize(sites);
  if (basis.rank < size() && !sites.drops_monomials)
    throw SingularSystem(
        concat("Singular matrix: the points lie on a line, plane or curve, so the monomials do not have full "
               "column rank (",
               basis.rank, "/", size(), "). Lower the degree, drop a coordinate, or pass smoothing='auto'"));
  return basis;
}

void PolynomialBasis::solve(View<double> x) const {
  for (Index j = x.rows - 1; j >= 0; --j)
    for (Index o = 0; o < x.cols; ++o) {
      for (Index l = j + 1; l < x.rows; ++l) x(j, o) -= r(j, l) * x(l, o);
      x(j, o) = r(j, j) > 0 ? x(j, o) / r(j, j) : 0;
    }
}

void Polynomials::add(View<const double> x, const Matrix<double>& coefficients, View<double> values,
                      View<double> gradients, Executor& executor) const {
  const Index d = x.cols, k = values.cols;
  if (size() == 0) return;
  if (k >= kManyOutputs && !gradients.data) {
    Matrix<double> monomials(x.rows, size());
    std::vector<double> scaled(d);
    for (Index i = 0; i < x.rows; ++i) {
      scale(x, i, scaled.data());
      monomials_.evaluate(scaled.data(), &monomials(i, 0));
    }
    return linalg::multiply_wide(monomials, coefficients, values, Update::add, executor);
  }
  const double work = 16.0 * size() * (k + 4) * (gradients.data ? d + 1 : 1);
  executor.for_each_range(x.rows, work, [&](Index first, Index count) {
    std::vector<double> scaled(d), monomials(size()), slopes(size());
    for (Index i = first; i < first + count; ++i) {
      scale(x, i, scaled.data());
      monomials_.evaluate(scaled.data(), monomials.data());
      for (Index j = 0; j < size(); ++j)
        for (Index o = 0; o < k; ++o) values(i, o) += monomials[j] * coefficients(j, o);
      for (Index f = 0; f < d && gradients.data; ++f) {
        monomials_.differentiate(scaled.data(), monomials.data(), f, slopes.data());
        for (Index j = 0; j < size(); ++j)
          for (Index o = 0; o < k; ++o) gradients(i, o * d + f) += slopes[j] / half_[f] * coefficients(j, o);
      }
    }
  });
}

}  // namespace rbfnet::interpolate
