#include "interpolate/chart.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/dispatch.hpp"
#include "linalg/symmetric.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::interpolate {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

struct Direction {
  double cos, sin;
};

// Whole periods are taken off exactly, and half a period either way is one place.
Direction direction(double x, double period) {
  const double turns = std::remainder(x, period) / period;
  if (std::abs(turns) == 0.5) return {-1, 0};
  if (std::abs(turns) == 0.25) return {0, 4 * turns};
  return {std::cos(kTurn * turns), std::sin(kTurn * turns)};
}

// A curved axis can be stretched, but not sheared.
Matrix<double> embed_metric(const Embedding& embedding, const Matrix<double>& inv_cov) {
  const auto is_curved = [&](Index axis) {
    return embedding.periods[axis] > 0 || (embedding.is_spherical && axis < 2);
  };
  for (Index i = 0; i < inv_cov.rows(); ++i)
    for (Index j = 0; j < inv_cov.cols(); ++j)
      require(i == j || inv_cov(i, j) == 0 || !(is_curved(i) || is_curved(j)),
              "inv_cov must not mix a periodic axis, longitude or latitude with another, but entry (", i,
              ", ", j, ") is ", inv_cov(i, j));
  require(!embedding.is_spherical || inv_cov(0, 0) == inv_cov(1, 1),
          "inv_cov must scale longitude and latitude alike");
  const std::vector<Index> sources = embedding.sources();
  Matrix<double> metric(std::ssize(sources), std::ssize(sources));
  for (Index i = 0; i < metric.rows(); ++i)
    for (Index j = 0; j < metric.cols(); ++j)
      metric(i, j) = i == j || sources[i] != sources[j] ? inv_cov(sources[i], sources[j]) : 0;
  return metric;
}

void validate_embedding(const Embedding& embedding, Index n_given) {
  require(embedding.n_given() == n_given, "period must have an entry for each of the ", n_given,
          " coordinates");
  for (const double period : embedding.periods)
    require(period >= 0 && std::isfinite(period), "a period must be positive and finite, but is ", period);
  require(!embedding.is_spherical || (n_given >= 2 && embedding.periods[0] == 0 && embedding.periods[1] == 0),
          "coordinates='lonlat' needs longitude and latitude as the first two columns, without a period");
}

}  // namespace

std::vector<Index> Embedding::sources() const {
  std::vector<Index> sources(is_spherical ? 3 : 0, 0);
  for (Index axis = is_spherical ? 2 : 0; axis < n_given(); ++axis)
    sources.insert(sources.end(), periods[axis] > 0 ? 2 : 1, axis);
  return sources;
}

void Embedding::embed(std::span<const double> x, std::span<double> out, View<double> jacobian) const {
  const auto put = [&](Index row, Index axis, double slope) {
    if (jacobian.data) jacobian(row, axis) = slope;
  };
  Index row = 0;
  if (is_spherical) {
    constexpr double kRadius = 360 / kTurn, kPole = 90 * (1 + 1e-7);
    require(!(std::abs(x[1]) > kPole), "a latitude must be between -90 and 90, but is ", x[1],
            "; longitude comes first");
    const Direction east = direction(x[0], 360), north = direction(x[1], 360);
    out[0] = kRadius * north.cos * east.cos, out[1] = kRadius * north.cos * east.sin,
    out[2] = kRadius * north.sin;
    put(0, 0, -north.cos * east.sin), put(1, 0, north.cos * east.cos);
    put(0, 1, -north.sin * east.cos), put(1, 1, -north.sin * east.sin), put(2, 1, north.cos);
    row = 3;
  }
  for (Index axis = is_spherical ? 2 : 0; axis < n_given(); ++axis) {
    if (const double period = periods[axis]; period > 0) {
      const auto [cos, sin] = direction(x[axis], period);
      put(row, axis, -sin), out[row++] = period / kTurn * cos;
      put(row, axis, cos), out[row++] = period / kTurn * sin;
    } else {
      put(row, axis, 1), out[row++] = x[axis];
    }
  }
}

Chart Chart::around(const Table& points, Embedding embedding, const Matrix<double>& inv_cov) {
  require(points.rows() > 0 && points.cols() > 0, "y must have at least one point and one coordinate");
  require_finite(points, "y");
  require_finite(inv_cov, "inv_cov");
  validate_embedding(embedding, points.cols());
  const Index n_axes = std::ssize(embedding.sources());
  Chart chart{std::move(embedding), Matrix<double>(1, n_axes), {}};
  // The origin moves only where subtracting it is exact, so that equal distances stay equal.
  const Matrix<double> embedded = chart.map(points);
  for (Index k = 0; k < n_axes; ++k) {
    bool is_exact = true;
    for (Index i = 0; i < points.rows() && is_exact; ++i)
      is_exact = std::abs(embedded(i, k) - embedded(0, k)) <= std::abs(embedded(0, k)) / 2;
    if (is_exact) chart.origin(0, k) = embedded(0, k);
  }
  if (inv_cov.empty()) return chart;
  chart.factor = linalg::semidefinite_factor(embed_metric(chart.embedding, inv_cov), "inv_cov");
  require(!chart.factor.empty(), "inv_cov must not be zero");
  return chart;
}

void Chart::validate(Index n_given) const {
  validate_embedding(embedding, n_given);
  const Index n_axes = std::ssize(embedding.sources());
  require(origin.size() == n_axes && (factor.empty() || factor.cols() == n_axes), "the metric must have ",
          n_axes, " coordinates");
  require_finite(origin, "the origin");
  require_finite(factor, "inv_cov");
}

Matrix<double> Chart::map(const Table& points) const {
  Matrix<double> mapped(points.rows(), rank());
  const bool is_curved = embedding.is_curved();
  std::vector<double> given(points.cols()), embedded(origin.size());
  points.visit([&](auto x) {
    CancellationPoll poll;
    for (Index i = 0; i < x.rows; ++i, poll(4 * x.cols + factor.size())) {
      if (is_curved) {
        for (Index k = 0; k < x.cols; ++k) given[k] = x(i, k);
        embedding.embed(given, embedded, {});
      }
      for (Index k = 0; k < origin.size(); ++k) {
        const double offset = (is_curved ? embedded[k] : x(i, k)) - origin.values()[k];
        if (factor.empty()) mapped(i, k) = offset;
        for (Index r = 0; r < factor.rows(); ++r) mapped(i, r) += factor(r, k) * offset;
      }
    }
  });
  return mapped;
}

std::vector<Rounding> Chart::roundings(const Table& points) const {
  const Matrix<double> given = points.visit([](auto view) { return Matrix<double>(view); });
  const std::vector<Index> sources = embedding.sources();
  std::vector<Rounding> embedded;
  for (Index k = 0; k < origin.size(); ++k) {
    const Index axis = sources[k];
    const double period = embedding.is_spherical && axis == 0 ? 360 : embedding.periods[axis];
    if (period > 0) {  // however a point was rounded, it lies on its circle up to the error of a sine
      embedded.push_back({.absolute = period * std::numeric_limits<double>::epsilon()});
    } else {
      Rounding& rounding = embedded.emplace_back(Rounding::of(given.view().col_range(axis, 1)));
      rounding.absolute = rounding.relative * std::abs(origin(0, k));
    }
  }
  if (factor.empty()) return embedded;
  std::vector<Rounding> mapped(rank());
  for (Index r = 0; r < rank(); ++r)
    for (Index k = 0; k < origin.size(); ++k) {
      const double gain = std::abs(factor(r, k));
      if (gain > 0) mapped[r].relative = std::max(mapped[r].relative, embedded[k].relative);
      mapped[r].absolute += gain * embedded[k].absolute;
      mapped[r].decimal += gain * embedded[k].decimal;
    }
  return mapped;
}

void Chart::pull_back(const Table& points, View<const double> slopes, View<double> gradients) const {
  const Index d = points.cols(), n_axes = origin.size(), n_outputs = gradients.cols / d;
  if (factor.empty() && !embedding.is_curved()) return copy(slopes, gradients);
  const bool is_curved = embedding.is_curved();
  Matrix<double> jacobian(is_curved ? n_axes : 0, d);
  std::vector<double> given(d), embedded(n_axes);
  CancellationPoll poll;
  for (Index i = 0; i < points.rows(); ++i, poll(gradients.cols * n_axes)) {
    for (Index f = 0; f < d; ++f) given[f] = points(i, f);
    if (is_curved) embedding.embed(given, embedded, jacobian.view());
    for (Index o = 0; o < n_outputs; ++o) {
      for (Index k = 0; k < n_axes; ++k) {
        embedded[k] = factor.empty() ? slopes(i, o * n_axes + k) : 0;
        for (Index r = 0; r < factor.rows(); ++r) embedded[k] += slopes(i, o * rank() + r) * factor(r, k);
      }
      for (Index f = 0; f < d; ++f) {
        double& slope = gradients(i, o * d + f) = is_curved ? 0 : embedded[f];
        for (Index k = 0; k < jacobian.rows(); ++k) slope += embedded[k] * jacobian(k, f);
      }
    }
  }
}

}  // namespace rbfnet::interpolate
