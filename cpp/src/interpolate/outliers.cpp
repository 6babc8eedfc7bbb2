#include "interpolate/outliers.hpp"

#include <cmath>

#include "data/order.hpp"
#include "model/extent.hpp"
#include "runtime/table.hpp"

namespace rbfnet::interpolate {
namespace {

// From the median, along the coordinate where that is furthest.
std::vector<double> radii_of(const Matrix<double>& points) {
  const std::vector<double> middle = data::column_medians(points);
  std::vector<double> radii(points.rows());
  for (Index i = 0; i < points.rows(); ++i)
    for (Index k = 0; k < points.cols(); ++k)
      radii[i] = std::max(radii[i], std::abs(points(i, k) - middle[k]));
  return radii;
}

}  // namespace

bool is_lopsided(const Matrix<double>& points, Basis basis) {
  constexpr double kMostRatio = 1e9;
  const std::vector<double> radii = radii_of(points);
  const double usual = data::median(radii);
  return usual > 0 && std::pow(std::ranges::max(radii) / usual, growth(basis)) > kMostRatio;
}

Scatter without_outliers(const Scatter& scatter) {
  constexpr Index kPointsPerOutlier = 20;
  constexpr double kFar = 10;
  const Index n = scatter.points.rows();
  const std::vector<double> radii = radii_of(scatter.points);
  std::vector<double> ranked = radii, shares;
  const double edge = data::order_statistic(ranked, n - 1 - n / kPointsPerOutlier);
  std::vector<Index> rows;
  for (Index i = 0; i < n; ++i) {
    if (radii[i] > kFar * edge) continue;
    rows.push_back(i);
    shares.push_back(scatter.shares[i]);
  }
  return {Table(scatter.points).gather(rows), Table(scatter.values).gather(rows), std::move(shares)};
}

}  // namespace rbfnet::interpolate
