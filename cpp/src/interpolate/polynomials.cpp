#include "interpolate/polynomials.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "linalg/gram_schmidt.hpp"

namespace rbfnet::interpolate {

Polynomials::Polynomials(const Matrix<double>& points, int degree) : monomials_(points.cols(), degree) {
  for (Index k = 0; k < points.cols(); ++k) {
    double least = points(0, k), most = least;
    for (Index i = 1; i < points.rows(); ++i)
      least = std::min(least, points(i, k)), most = std::max(most, points(i, k));
    middle_.push_back((least + most) / 2);
    half_.push_back(most > least ? (most - least) / 2 : 1);
  }
}

void Polynomials::evaluate(View<const double> x, Index row, double* scaled, double* monomials) const {
  for (Index k = 0; k < x.cols; ++k) scaled[k] = (x(row, k) - middle_[k]) / half_[k];
  monomials_.evaluate(scaled, monomials);
}

Polynomials::Factors Polynomials::factorize(const Matrix<double>& points, double resolution) const {
  const Index n = points.rows();
  Matrix<double> q(size(), n);
  std::vector<double> scaled(points.cols()), monomials(size());
  for (Index i = 0; i < n; ++i) {
    evaluate(points, i, scaled.data(), monomials.data());
    for (Index j = 0; j < size(); ++j) q(j, i) = monomials[j];
  }
  const double noise = std::sqrt(double(n)) * std::max(1e-13, 4 * resolution / std::ranges::min(half_));
  Matrix<double> r = linalg::orthonormalize(q, noise);
  Index rank = 0;
  for (Index j = 0; j < size(); ++j) rank += r(j, j) > 0;
  return {std::move(q), std::move(r), rank};
}

void Polynomials::add(View<const double> x, const Matrix<double>& coefficients, View<double> values,
                      View<double> gradients, Executor& executor) const {
  const Index d = x.cols, k = values.cols;
  executor.for_each_range(x.rows, 16.0 * size() * k * (gradients.data ? d + 1 : 1),
                          [&](Index first, Index count) {
                            std::vector<double> scaled(d), monomials(size()), slopes(size());
                            for (Index i = first; i < first + count; ++i) {
                              evaluate(x, i, scaled.data(), monomials.data());
                              for (Index j = 0; j < size(); ++j)
                                for (Index o = 0; o < k; ++o)
                                  values(i, o) += monomials[j] * coefficients(j, o);
                              for (Index f = 0; f < d && gradients.data; ++f) {
                                monomials_.differentiate(scaled.data(), monomials.data(), f, slopes.data());
                                for (Index j = 0; j < size(); ++j)
                                  for (Index o = 0; o < k; ++o)
                                    gradients(i, o * d + f) += slopes[j] / half_[f] * coefficients(j, o);
                              }
                            }
                          });
}

}  // namespace rbfnet::interpolate
