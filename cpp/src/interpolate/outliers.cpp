#include "interpolate/outliers.hpp"

#include <cmath>
#include <numeric>

#include "data/order.hpp"

namespace rbfnet::interpolate {

std::vector<double> radii_of(const Matrix<double>& points) {
  const std::vector<double> middle = data::column_medians(points);
  std::vector<double> radii(points.rows());
  for (Index i = 0; i < points.rows(); ++i)
    for (Index k = 0; k < points.cols(); ++k)
      radii[i] = std::max(radii[i], std::abs(points(i, k) - middle[k]));
  return radii;
}

bool is_lopsided(const std::vector<double>& radii, Basis basis) {
  constexpr double kMostRatio = 1e9;
  const double usual = data::median(radii);
  return usual > 0 && std::pow(std::ranges::max(radii) / usual, growth(basis)) > kMostRatio;
}

std::vector<Index> inliers(const std::vector<double>& radii) {
  constexpr Index kPointsPerOutlier = 20;
  constexpr double kFar = 10;
  const Index n = std::ssize(radii);
  std::vector<double> ranked = radii;
  const double edge = data::order_statistic(ranked, n - 1 - n / kPointsPerOutlier);
  std::vector<Index> rows;
  for (Index i = 0; i < n; ++i)
    if (radii[i] <= kFar * edge) rows.push_back(i);
  return rows;
}

std::vector<Index> checkable_rows(const Matrix<double>& points, Basis basis) {
  const std::vector<double> radii = radii_of(points);
  if (is_lopsided(radii, basis)) return inliers(radii);
  std::vector<Index> rows(points.rows());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

}  // namespace rbfnet::interpolate
