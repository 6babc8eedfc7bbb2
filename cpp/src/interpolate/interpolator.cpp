#include "interpolate/interpolator.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "cluster/rows.hpp"
#include "data/order.hpp"
#include "linalg/symmetric.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::interpolate {
namespace {

void validate(const Table& points, const Table& values, const Chart& chart,
              const InterpolationOptions& options, Executor& executor) {
  const Index n = points.rows(), d = points.cols();
  require(values.rows() == n && values.cols() > 0, "d must have values for each of the ", n, " points");
  require(chart.origin.size() == d && (chart.factor.empty() || chart.factor.cols() == d),
          "the metric must have ", d, " coordinates");
  require(std::ssize(options.smoothing) == (options.is_guarded ? 0 : n),
          "smoothing must have a value for each point");
  require_finite(points, "y", executor);
  require_finite(values, "d", executor);
  require_finite(chart.origin, "the origin");
  require_finite(chart.factor, "inv_cov");
  const auto require_smoothing = [](double s) {
    require(s >= 0 && std::isfinite(s), "smoothing must be finite and not negative, but has the value ", s);
  };
  std::ranges::for_each(options.smoothing, require_smoothing);
  require_smoothing(options.spline.smoothing);
  require(std::isnormal(options.spline.epsilon) && options.spline.epsilon > 0,
          "epsilon must be finite and not 0, but is ", options.spline.epsilon);
}

// Distances are squared, and so are errors wherever a setting is chosen.
void require_squarable_span(const Matrix<double>& matrix, std::string_view name) {
  constexpr double kLeast = 1e-140, kMost = 1e140;
  double span = 0;
  for (Index i = 0; i < matrix.rows(); ++i)
    for (Index k = 0; k < matrix.cols(); ++k) span = std::max(span, std::abs(matrix(i, k) - matrix(0, k)));
  require(span == 0 || (span >= kLeast && span <= kMost), name, " must span between ", kLeast, " and ", kMost,
          ", but spans ", span);
}

// The rounding in the mapped coordinates that the given ones bring with them.
double resolution(const Table& points, const Chart& chart) {
  double largest = 0;
  for (Index k = 0; k < points.cols(); ++k) {
    double gain = chart.factor.empty();
    for (Index i = 0; i < chart.factor.rows(); ++i) gain = std::max(gain, std::abs(chart.factor(i, k)));
    largest = std::max(largest, gain * std::abs(chart.origin(0, k)));
  }
  return largest * std::numeric_limits<double>::epsilon();
}

Tuning measure(const Matrix<double>& points, const InterpolationOptions& options, Executor& executor) {
  constexpr Index kSamples = 1000;
  constexpr double kMostSpacings = 1e8;
  Tuning tuning{options.tunes_epsilon && !options.spline.kernel.is_scale_free, options.tunes_smoothing};
  if (points.rows() < 2) return tuning;
  const neighbors::NeighborSearch search(points, executor);
  std::vector<double> gaps;
  double extent = 0;
  for (Index i = 0; i < points.rows(); i += ceil_div(points.rows(), kSamples), executor.checkpoint()) {
    std::vector<neighbors::Neighbor> nearest(std::min(points.cols() + 2, points.rows()));
    search.find(points.row(i), nearest);
    if (nearest.back().square > 0) gaps.push_back(std::sqrt(nearest.back().square));
    double square = 0;
    for (Index k = 0; k < points.cols(); ++k)
      square += std::pow(points(i, k) - points(points.rows() / 2, k), 2);
    extent = std::max(extent, std::sqrt(square));
  }
  if (gaps.empty()) return tuning;
  tuning.spacing = data::median(gaps);
  // The cap keeps one far point from spending the whole search on the way down.
  tuning.extent = std::clamp(extent, tuning.spacing, kMostSpacings * tuning.spacing);
  return tuning;
}

}  // namespace

Chart Chart::around(const Table& points, const Matrix<double>& inv_cov) {
  require(points.rows() > 0 && points.cols() > 0, "y must have at least one point and one coordinate");
  require_finite(inv_cov, "inv_cov");
  Chart chart{Matrix<double>(1, points.cols()),
              inv_cov.empty() ? inv_cov : linalg::semidefinite_factor(inv_cov, "inv_cov")};
  require(inv_cov.empty() || !chart.factor.empty(), "inv_cov must not be zero");
  // The origin moves only where subtracting it is exact, so that equal distances stay equal.
  for (Index k = 0; k < points.cols(); ++k) {
    bool is_exact = true;
    for (Index i = 0; i < points.rows() && is_exact; ++i)
      is_exact = std::abs(points(i, k) - points(0, k)) <= std::abs(points(0, k)) / 2;
    if (is_exact) chart.origin(0, k) = points(0, k);
  }
  return chart;
}

Matrix<double> Chart::map(const Table& points) const {
  Matrix<double> mapped(points.rows(), factor.empty() ? points.cols() : factor.rows());
  points.visit([&](auto x) {
    CancellationPoll poll;
    for (Index i = 0; i < x.rows; ++i, poll(x.cols + factor.size())) {
      for (Index k = 0; k < x.cols; ++k) {
        const double offset = x(i, k) - origin.values()[k];
        if (factor.empty()) mapped(i, k) = offset;
        for (Index r = 0; r < factor.rows(); ++r) mapped(i, r) += factor(r, k) * offset;
      }
    }
  });
  return mapped;
}

// Points that must be met exactly cannot share a place. Under automatic smoothing none may, or leaving one
// out would leave its twin in; the mean of several then needs that much less smoothing.
Scatter Interpolator::merge_duplicates(const Matrix<double>& points, const Table& values,
                                       const InterpolationOptions& options) {
  const Index n = points.rows();
  std::vector<Index> order, leader(n);
  std::iota(leader.begin(), leader.end(), 0);
  std::ranges::copy_if(leader, std::back_inserter(order),
                       [&](Index i) { return options.is_guarded || options.smoothing[i] == 0; });
  CancellationPoll poll;
  std::ranges::stable_sort(order, poll.during([&](Index a, Index b) {
    return std::ranges::lexicographical_compare(points.row(a), points.row(b));
  }));
  for (std::size_t i = 1; i < order.size(); ++i, poll(8))
    if (std::ranges::equal(points.row(order[i]), points.row(order[i - 1])))
      leader[order[i]] = leader[order[i - 1]];

  std::vector<Index> kept;
  places_.resize(n);
  for (Index i = 0; i < n; ++i, poll()) {
    places_[i] = leader[i] == i ? std::ssize(kept) : places_[leader[i]];
    if (leader[i] == i) kept.push_back(i);
  }
  Matrix<double> means(std::ssize(kept), values.cols());
  std::vector<double> shares(kept.size());
  offsets_ = values.visit([](auto view) { return Matrix<double>(view); });
  for (Index i = 0; i < n; ++i, poll(means.cols()))
    cluster::absorb(means.row(places_[i]), shares[places_[i]], offsets_.row(i), 1);
  for (Index i = 0; i < n; ++i)
    for (Index o = 0; o < means.cols(); ++o) offsets_(i, o) -= means(places_[i], o);
  for (std::size_t j = 0; j < kept.size(); ++j)
    shares[j] = options.is_guarded ? 1 / shares[j] : options.smoothing[kept[j]];
  return {Table(points).gather(kept), std::move(means), std::move(shares)};
}

Interpolator::Interpolator(const Table& points, const Table& values, Chart chart,
                           const InterpolationOptions& options, std::optional<Coefficients> known,
                           Executor& executor)
    : chart_(std::move(chart)) {
  validate(points, values, chart_, options, executor);
  require_memory(8.0 * points.rows() * (3 * points.cols() + 2 * values.cols() + 8),
                 "the interpolator's copy of the points", "use fewer");
  Scatter scatter = merge_duplicates(chart_.map(points), values, options);
  require_finite(scatter.points, "y under inv_cov");
  if (options.tunes_epsilon || options.tunes_smoothing) {
    require_squarable_span(scatter.points, "for 'auto', y");
    require_squarable_span(scatter.values, "for 'auto', d");
  }
  const Index n = scatter.points.rows(), d = scatter.points.cols(),
              n_used = std::min(n, options.n_neighbors.value_or(n));
  const double n_monomials = Monomials::count(d, options.spline.degree);
  require(n_used >= std::max(n_monomials, 1.0), "At least ", std::max(n_monomials, 1.0),
          " data points are required when degree is ", options.spline.degree, " and there are ", d,
          " coordinates, but ", n_used < n ? "neighbors is " : "the number of distinct points is ", n_used);

  const Tolerance tolerance{resolution(points, chart_), options.is_guarded};
  Spline spline = options.spline;
  if (options.tunes_epsilon || options.tunes_smoothing) {
    const Tuning tuning = measure(scatter.points, options, executor);
    spline = n_used < n ? tune_local(scatter, spline, n_used, tuning, executor)
                        : tune_dense(scatter, spline, tuning, tolerance, executor);
  }
  if (n_used < n) {
    local_ =
        std::make_unique<LocalInterpolant>(std::move(scatter), spline, n_used, options.is_guarded, executor);
  } else {
    dense_ =
        std::make_unique<DenseInterpolant>(std::move(scatter), spline, tolerance, std::move(known), executor);
    dense_search_ = std::make_unique<neighbors::NeighborSearch>(dense_->scatter().points, executor);
  }
}

std::vector<Index> Interpolator::rows_within(const Matrix<double>& x, double max_distance,
                                             Executor& executor) const {
  std::vector<Index> rows(x.rows());
  std::iota(rows.begin(), rows.end(), 0);
  if (std::isinf(max_distance)) return rows;
  const neighbors::NeighborSearch& search = dense_ ? *dense_search_ : local_->search();
  executor.for_each_range(x.rows(), 1e4, [&](Index first, Index count) {
    neighbors::Neighbor nearest;
    for (Index i = first; i < first + count; ++i) {
      search.find(x.row(i), {&nearest, 1});
      if (std::sqrt(nearest.square) > max_distance) rows[i] = -1;
    }
  });
  std::erase(rows, -1);
  return rows;
}

void Interpolator::evaluate_chunk(const Table& x, double max_distance, View<double> values,
                                  View<double> gradients, Executor& executor) const {
  const Matrix<double> mapped = chart_.map(x);
  require_finite(mapped, "x under inv_cov");
  const std::vector<Index> rows = rows_within(mapped, max_distance, executor);
  const Matrix<double> near = Table(mapped).gather(rows);
  const Index k = n_outputs(), d = x.cols(), rank = near.cols();
  Matrix<double> found(near.rows(), k), slopes(gradients.data ? near.rows() : 0, k * rank);
  const View<double> wanted = slopes.empty() ? View<double>() : slopes.view();
  dense_ ? dense_->evaluate(near, found.view(), wanted, executor)
         : local_->evaluate(near, found.view(), wanted, executor);
  require(all_finite(found) && all_finite(slopes),
          "x must lie near enough to the points for the results to fit in float64, but they overflow");

  const double missing = std::numeric_limits<double>::quiet_NaN();
  for (Index i = 0, next = 0; i < x.rows(); ++i) {
    const bool is_near = next < near.rows() && rows[next] == i;
    for (Index o = 0; o < k; ++o) {
      values(i, o) = is_near ? found(next, o) : missing;
      for (Index f = 0; f < d && gradients.data; ++f) {
        double& slope = gradients(i, o * d + f) = !is_near                ? missing
                                                  : chart_.factor.empty() ? slopes(next, o * d + f)
                                                                          : 0;
        for (Index r = 0; r < chart_.factor.rows() && is_near; ++r)
          slope += slopes(next, o * rank + r) * chart_.factor(r, f);
      }
    }
    next += is_near;
  }
}

void Interpolator::evaluate(const Table& x, double max_distance, View<double> values, View<double> gradients,
                            Executor& executor) const {
  constexpr Index kCellsAtOnce = 1 << 20;
  require(x.cols() == chart_.origin.size(), "x has ", x.cols(), " coordinates, but y has ",
          chart_.origin.size());
  require_finite(x, "x", executor);
  const Index step = kCellsAtOnce / (x.cols() + n_outputs() + gradients.cols) + kMaxLanes;
  for (Index first = 0; first < x.rows(); first += step, executor.checkpoint()) {
    const Index count = std::min(step, x.rows() - first);
    evaluate_chunk(x.row_range(first, count), max_distance, values.row_range(first, count),
                   gradients.data ? gradients.row_range(first, count) : gradients, executor);
  }
}

Matrix<double> Interpolator::loo_residuals(Executor& executor) const {
  const Index n = scatter().points.rows();
  require(n > std::max(Monomials::count(scatter().points.cols(), spline().degree), 1.0), "leaving one of ", n,
          " distinct points out leaves too few for degree ", spline().degree);
  const Matrix<double> merged = dense_ ? dense_->loo_residuals(executor) : local_->loo_residuals(executor);
  Matrix<double> residuals = offsets_;
  for (Index i = 0; i < residuals.rows(); ++i) linalg::add_to(residuals.row(i), merged.row(places_[i]));
  return residuals;
}

}  // namespace rbfnet::interpolate
