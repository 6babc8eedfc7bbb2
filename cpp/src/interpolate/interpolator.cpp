#include "interpolate/interpolator.hpp"

#include <algorithm>
#include <cmath>

#include "interpolate/local/local.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::interpolate {
namespace {

void reject_infinity(const Table& table, std::string_view name) {
  if (all_finite(table)) return;
  table.visit([&](auto view) {
    CancellationPoll poll;
    for (Index i = 0; i < view.rows; ++i, poll(view.cols))
      for (Index j = 0; j < view.cols; ++j)
        require(!std::isinf(view(i, j)), name, " must be finite or NaN, but has ", view(i, j), " in row ", i,
                ", column ", j);
  });
}

// The rows of a part, or nothing if it is not wanted.
View<double> rows_of(View<double> part, Index first, Index count) {
  return part.data ? part.row_range(first, count) : part;
}

}  // namespace

void require_solvable(const Layout& layout, const Spline& spline, std::optional<Index> n_neighbors) {
  const Index n = layout.sites()->size(), n_used = std::min(n, n_neighbors.value_or(n)),
              d = std::min(layout.sites()->n_axes(), layout.chart().embedding.n_given());
  const double n_needed = std::max(Monomials::count(d, spline.degree), 1.0);
  require(n_used >= n_needed, "At least ", n_needed, " data points are required when degree is ",
          spline.degree, " and there are ", d, " coordinates, but ",
          n_used < n ? "neighbors is " : "the number of distinct points is ", n_used);
  require(std::isnormal(spline.epsilon) && spline.epsilon > 0, "epsilon must be finite and not 0, but is ",
          spline.epsilon);
  require(spline.smoothing >= 0 && std::isfinite(spline.smoothing),
          "smoothing must be finite and not negative, but is ", spline.smoothing);
}

Interpolator::Interpolator(std::shared_ptr<const Layout> layout, const Table& values,
                           const InterpolationOptions& options, std::optional<Coefficients> known,
                           Executor& executor)
    : layout_(std::move(layout)) {
  const SharedSites& sites = layout_->sites();
  require_solvable(*layout_, options.spline, options.n_neighbors);
  if (options.n_neighbors && *options.n_neighbors < sites->size()) {
    reject_infinity(values, "d");
    interpolant_ = std::make_unique<LocalInterpolant>(sites, layout_->merge(values), options.spline,
                                                      *options.n_neighbors, layout_->is_guarded(), executor);
  } else {
    require_finite(values, "d", executor);
    interpolant_ = std::make_unique<GlobalInterpolant>(sites, layout_->merge(values), options.spline,
                                                       options.solver, std::move(known), executor);
  }
}

Interpolator Interpolator::with_values(const Table& values, Executor& executor) const {
  coefficients() ? require_finite(values, "d", executor) : reject_infinity(values, "d");
  return {layout_, interpolant_->with_values(layout_->merge(values), executor)};
}

std::vector<Index> Interpolator::rows_within(const Matrix<double>& mapped, double max_distance,
                                             Executor& executor) const {
  std::vector<Index> rows(mapped.rows());
  executor.for_each_range(mapped.rows(), std::isinf(max_distance) ? 10 : 1e4, [&](Index first, Index count) {
    neighbors::Neighbor nearest{0, 0};
    for (Index i = first; i < first + count; ++i) {
      const bool is_known = std::ranges::none_of(mapped.row(i), [](double x) { return std::isnan(x); });
      if (is_known && !std::isinf(max_distance)) layout_->sites()->search.find(mapped.row(i), {&nearest, 1});
      rows[i] = is_known && std::sqrt(nearest.square) <= max_distance ? i : -1;
    }
  });
  std::erase(rows, -1);
  return rows;
}

void Interpolator::evaluate_all(const Table& x, const Matrix<double>& mapped, const Results& results,
                                Executor& executor) const {
  require_finite(mapped, "x under inv_cov");
  Matrix<double> slopes(results.gradients.data ? x.rows() : 0, n_outputs() * mapped.cols());
  interpolant_->evaluate(mapped, results.values, slopes.empty() ? View<double>() : slopes.view(), executor);
  require((all_finite(View<const double>(results.values)) && all_finite(slopes)) ||
              !all_finite(interpolant_->values()),
          "x must lie near enough to the points for the results to fit in float64, but they overflow");
  if (results.gradients.data) layout_->chart().pull_back(x, slopes, results.gradients);
  if (results.deviations.data) interpolant_->write_deviations(mapped, results.deviations, executor);
}

void Interpolator::evaluate_block(const Table& x, double max_distance, const Results& results,
                                  Executor& executor) const {
  const Matrix<double> mapped = layout_->chart().map(x);
  if (std::isinf(max_distance) && all_finite(x)) return evaluate_all(x, mapped, results, executor);

  const std::vector<Index> rows = rows_within(mapped, max_distance, executor);
  const Index count = std::ssize(rows);
  const View<double> parts[] = {results.values, results.gradients, results.deviations};
  Matrix<double> found[3];
  for (int p = 0; p < 3; ++p) found[p] = Matrix<double>(parts[p].data ? count : 0, parts[p].cols);
  if (count > 0)
    evaluate_all(x.gather(rows), Table(mapped).gather(rows),
                 {found[0].view(), found[1].view(), found[2].view()}, executor);
  for (int p = 0; p < 3; ++p)
    for (Index i = 0, next = 0; i < x.rows() && parts[p].data; ++i) {
      const bool is_found = next < count && rows[next] == i;
      for (Index j = 0; j < parts[p].cols; ++j) parts[p](i, j) = is_found ? found[p](next, j) : NAN;
      next += is_found;
    }
}

void Interpolator::evaluate(const Table& x, double max_distance, const Results& results,
                            Executor& executor) const {
  constexpr Index kCellsAtOnce = 1 << 22;
  const Index d = layout_->chart().embedding.n_given();
  require(x.cols() == d, "x has ", x.cols(), " coordinates, but y has ", d);
  reject_infinity(x, "x");
  // A fast sum passes over all the sites for each block, so a block is no smaller than they are.
  const Index width = d + n_outputs() + results.gradients.cols;
  const Index most = std::max(kCellsAtOnce / width + kMaxLanes, layout_->sites()->size());
  const Index step = round_up(ceil_div(x.rows(), std::max<Index>(x.rows() / most, 1)), kMaxLanes);
  for (Index first = 0; first < x.rows(); first += step, executor.checkpoint()) {
    const Index count = std::min(step, x.rows() - first);
    evaluate_block(x.row_range(first, count), max_distance,
                   {rows_of(results.values, first, count), rows_of(results.gradients, first, count),
                    rows_of(results.deviations, first, count)},
                   executor);
  }
}

Matrix<double> Interpolator::loo_residuals(const Table& values, Executor& executor) const {
  const std::vector<Index>& places = layout_->places();
  require(values.rows() == std::ssize(places) && values.cols() == n_outputs(), "d has changed its shape");
  const Matrix<double> merged = interpolant_->loo_residuals(executor);
  Matrix<double> residuals(values.rows(), values.cols());
  for (Index i = 0; i < residuals.rows(); ++i)
    for (Index o = 0; o < residuals.cols(); ++o)
      residuals(i, o) = (values(i, o) - interpolant_->values()(places[i], o)) + merged(places[i], o);
  return residuals;
}

}  // namespace rbfnet::interpolate
