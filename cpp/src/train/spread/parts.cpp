#include "train/spread/parts.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "data/clumps.hpp"
#include "data/distinct.hpp"
#include "data/order.hpp"
#include "data/scaling.hpp"
#include "linalg/product.hpp"
#include "linalg/spectrum.hpp"

namespace rbfnet::train {
namespace {

// The rows along the straight line on which row `seed` and its neighbours lie, if they do.
std::vector<Index> track_through(Matrix<double> offsets, Index seed, Executor& executor) {
  constexpr Index kNeighbors = 6;
  constexpr double kSlant = 0.1;  // from the line, up to which a row is on it
  const Index n = offsets.rows(), d = offsets.cols();
  const std::vector<double> origin(offsets.row(seed).begin(), offsets.row(seed).end());
  std::vector<double> squares(n);
  for (Index i = 0; i < n; ++i) {
    for (Index f = 0; f < d; ++f) offsets(i, f) -= origin[f];
    squares[i] = dot(offsets.row(i), offsets.row(i));
  }
  std::vector<Index> rows(n);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, {}, [&](Index i) { return squares[i]; });
  const Matrix<double> near =
      Table(offsets).gather(std::span(rows).first(std::min(n, std::max(kNeighbors, n / 200) + 1)));
  const linalg::Spectrum spectrum =
      linalg::eigendecompose(linalg::multiply(near.view().transposed(), near, executor));
  if (!(spectrum.values[1] < kSlant * kSlant * spectrum.values[0])) return {};
  std::erase_if(rows, [&](Index i) {
    return std::pow(dot(offsets.row(i), spectrum.vectors.row(0)), 2) < (1 - kSlant * kSlant) * squares[i];
  });
  return rows;
}

}  // namespace

std::vector<Part> cluster_parts(const model::Units& anchors, const std::vector<model::Nearest>& nearest,
                                Executor& executor) {
  constexpr Index kLarge = 32, kSmall = 256, kOneIn = 4, kManyRows = 2000;
  const Index n_parts = std::ssize(nearest) < kManyRows ? 2 : 1;
  Random random(0);
  const auto clusters = [&](Index count) {
    return model::nearest_units(some_of(anchors, random.sample(anchors.count(), count)), anchors.centers,
                                executor);
  };
  const auto large = clusters(kLarge), small = clusters(kSmall);
  std::vector<Part> parts(n_parts, Part(nearest.size()));
  for (std::size_t i = 0; i < nearest.size(); ++i) {
    const Index j = nearest[i].unit, part = (large[j].unit % 2 ? small[j].unit : large[j].unit / 2) % kOneIn;
    if (part < n_parts) parts[part][i] = true;
  }
  return parts;
}

std::vector<Part> level_parts(const model::Units& anchors, const Matrix<double>& X) {
  constexpr Index kLeastLevels = 3, kMostLevels = 12, kMostParts = 2, kMostFeatures = 8;
  if (X.cols() > kMostFeatures) return {};  // a table, whose new rows take the same values
  const data::Scaling scaling(X);
  std::vector<std::pair<double, Index>> features;
  for (Index f = 0; f < X.cols(); ++f) {
    const Index count = data::DistinctRows(X.view().col_range(f, 1)).count();
    if (count >= kLeastLevels && count <= std::min(kMostLevels, X.rows() / 3))
      features.emplace_back(anchors.sigma(0, f) / scaling.spread[f] * count, f);  // the widest gaps first
  }
  std::ranges::sort(features);
  std::vector<Part> parts;
  for (const auto& [narrowness, f] : features | std::views::take(kMostParts)) {
    std::vector<double> levels;
    for (const Index first : data::DistinctRows(X.view().col_range(f, 1)).firsts)
      levels.push_back(X(first, f));
    const double middle = data::median(levels);
    Part& part = parts.emplace_back(X.rows());
    for (Index i = 0; i < X.rows(); ++i) part[i] = X(i, f) == middle;
  }
  return parts;
}

std::vector<Part> track_parts(const Matrix<double>& X, Executor& executor) {
  constexpr Index kSeeds = 24, kOneIn = 6, kMostParts = 3;
  if (X.cols() < 2 || X.cols() > data::kMostSpatialFeatures) return {};
  const Matrix<double> Z = data::Scaling(X).standardize(X);
  std::vector<Part> parts;
  Part is_taken(X.rows());
  Index n_lines = 0, size = X.rows();
  for (const Index seed : Random(0).sample(X.rows(), kSeeds)) {
    const std::vector<Index> track = track_through(Z, seed, executor);
    n_lines += !track.empty();
    if (track.empty() || is_taken[seed] || 2 * std::ssize(track) > X.rows()) continue;
    if (kOneIn * size >= X.rows()) parts.emplace_back(X.rows()), size = 0;
    for (const Index i : track) parts.back()[i] = is_taken[i] = true;
    size += std::ssize(track);
  }
  parts.resize(3 * n_lines < kSeeds ? 0 : std::min<std::size_t>(parts.size(), kMostParts));

  return parts;
}

}  // namespace rbfnet::train
