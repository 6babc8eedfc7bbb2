#include "train/search/screening.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "train/policy.hpp"
#include "train/readout/readout.hpp"

namespace rbfnet::train {
namespace {

using namespace policy::screening;

// How far the targets' means differ between quantile bins of one feature, in standard deviations of what
// chance would give: a χ² statistic, made normal by Wilson and Hilferty's cube root.
double dependence(std::vector<std::pair<double, Index>> column, const Matrix<double>& standardized_targets) {
  std::ranges::sort(column);
  const Index n = std::ssize(column), k = standardized_targets.cols();
  double statistic = 0, freedom = -k;
  for (Index first = 0, end; first < n; first = end, freedom += k) {
    for (end = std::min(n, first + ceil_div(n, kBins));
         end < n && column[end].first == column[end - 1].first;)
      ++end;
    for (Index o = 0; o < k; ++o) {
      double sum = 0;
      for (Index i = first; i < end; ++i) sum += standardized_targets(column[i].second, o);
      statistic += sum * sum / (end - first);
    }
  }
  if (freedom == 0) return 0;
  const double variance = 2 / (9 * freedom);
  return (std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance);
}

// A linear tail would take in all the features again.
FitOptions with_plain_tail(FitOptions options) {
  options.degree = options.degree.value_or(plain_degree(options));
  options.has_scores = false;
  return options;
}

}  // namespace

std::vector<Index> screen_features(const Study& study) {
  const FitOptions& options = study.options;
  const Index d = study.X.cols();
  const bool is_free = !options.has_fixed_centers() && options.has_encoder() &&
                       options.covariance == Covariance::automatic && options.degree != 1;
  if (d < kLeastFeatures || !is_free) return {};

  const auto rows = Random(options.seed).sample(study.X.rows(), kMostRows);
  const data::Samples sample = study.sample.select(rows);
  Matrix<double> targets = sample.targets(0, sample.size());
  const data::TargetScaling moments(data::Samples(targets, targets, {}, {}, study.executor));
  for (Index i = 0; i < targets.rows(); ++i)
    for (Index o = 0; o < targets.cols(); ++o)
      targets(i, o) = (targets(i, o) - moments.origin[o]) / moments.spread[o];

  std::vector<double> scores(d);
  study.executor.for_each(d, 400.0 * d * sample.size(), [&](Index k) {
    std::vector<std::pair<double, Index>> column;
    for (Index i = 0; i < sample.size(); ++i) column.emplace_back(study.X(rows[i], k), i);
    scores[k] = dependence(std::move(column), targets);
  });
  std::vector<Index> features;
  for (Index k = 0; k < d; ++k)
    if (scores[k] > std::sqrt(2 * std::log(double(d)))) features.push_back(k);  // the largest of d normals
  return 2 * std::ssize(features) <= d ? features : std::vector<Index>();
}

NarrowStudy::NarrowStudy(const Study& wide, std::vector<Index> features)
    : wide_(wide),
      features_(std::move(features)),
      options_(with_plain_tail(wide.options)),
      study_(wide, wide.encoder->select(features_), options_) {}

model::Units NarrowStudy::widen(model::Units units) const {
  const Index d = wide_.X.cols(), narrow = std::ssize(features_);
  const auto spread_out = [&](const Matrix<double>& matrix, const std::vector<double>& others) {
    Matrix<double> wide(View<const double>{others.data(), matrix.rows(), d, 0});
    for (Index i = 0; i < matrix.rows(); ++i)
      for (Index k = 0; k < narrow; ++k) wide(i, features_[k]) = matrix(i, k % matrix.cols());
    return wide;
  };
  const std::vector<double> zeros(d);
  units.centers = spread_out(units.centers, wide_.scaling.origin);
  if (!units.projection.empty()) {
    units.projection = spread_out(units.projection, zeros);
    return units;
  }
  units.sigma = spread_out(units.sigma, std::vector<double>(d, data::Scaling::kIgnored));
  if (units.inv_cov.empty()) return units;
  units.inv_cov = spread_out(Matrix<double>(spread_out(units.inv_cov, zeros).view().transposed()), zeros);
  return units;
}

}  // namespace rbfnet::train
