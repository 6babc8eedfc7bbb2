#include "interpolate/layout.hpp"

#include <numeric>

#include "cluster/rows.hpp"
#include "data/distinct.hpp"
#include "interpolate/coincidence.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::interpolate {
namespace {

// From an earlier or equal row for each row, to a number for each group.
std::vector<Index> number_groups(std::vector<Index> leaders) {
  for (Index i = 0, count = 0; i < std::ssize(leaders); ++i)
    leaders[i] = leaders[i] == i ? count++ : leaders[leaders[i]];
  return leaders;
}

// Groups the rows that have no smoothing by `find`, which takes their list and returns a leader within it for
// each.
template <class Find>
std::vector<Index> group_exact(Index n, std::span<const double> smoothing, Find find) {
  std::vector<Index> leaders(n), rows;
  std::iota(leaders.begin(), leaders.end(), 0);
  std::ranges::copy_if(leaders, std::back_inserter(rows),
                       [&](Index i) { return smoothing.empty() || smoothing[i] == 0; });
  if (rows.size() > 1) {
    const std::vector<Index> found = find(rows);
    for (std::size_t i = 0; i < rows.size(); ++i) leaders[rows[i]] = rows[found[i]];
  }
  return number_groups(std::move(leaders));
}

}  // namespace

Layout::Layout(const Table& points, Chart chart, std::span<const double> smoothing,
               std::optional<std::vector<Index>> known, Executor& executor)
    : chart_(std::move(chart)), is_guarded_(smoothing.empty()) {
  const Index n = points.rows();
  require(n > 0 && (is_guarded_ || std::ssize(smoothing) == n), "smoothing must have a value for each point");
  for (const double s : smoothing)
    require(s >= 0 && std::isfinite(s), "smoothing must be finite and not negative, but has the value ", s);
  chart_.validate(points.cols());
  require_finite(points, "y", executor);
  require_memory(8.0 * n * (4 * points.cols() + 12), "the interpolator's copy of the points", "use fewer");
  const Matrix<double> mapped = chart_.map(points);
  require_finite(mapped, "y under inv_cov");
  const std::vector<Rounding> roundings = chart_.roundings(points);

  const auto make_sites = [&] {
    const std::vector<Index> firsts = this->firsts();
    std::vector<double> shares(firsts.size());
    for (const Index place : places_) ++shares[place];
    // The mean of several needs that much less smoothing.
    for (std::size_t j = 0; j < firsts.size(); ++j)
      shares[j] = is_guarded_ ? 1 / shares[j] : smoothing[firsts[j]];
    Matrix<double> kept = Table(mapped).gather(firsts);
    neighbors::NeighborSearch search(kept, executor);
    sites_ = std::make_shared<Sites>(std::move(kept), std::move(shares), roundings,
                                     is_guarded_ || chart_.embedding.is_curved(), std::move(search));
  };
  places_ = known && !known->empty() ? *known : group_exact(n, smoothing, [&](std::span<const Index> rows) {
    data::DistinctRows distinct(Table(mapped).gather(rows));
    for (Index& number : distinct.numbers) number = distinct.firsts[number];
    return distinct.numbers;
  });
  require(std::ssize(places_) == n, "the places do not belong to these points");
  make_sites();
  if (known) return;

  const Index n_distinct = sites_->size();
  const std::vector<Index> groups =
      group_exact(n_distinct, is_guarded_ ? smoothing : sites_->shares, [&](std::span<const Index> rows) {
        return std::ssize(rows) == n_distinct ? find_coincident(*sites_, executor)
                                              : find_coincident(sites_->select(rows, executor), executor);
      });
  if (groups.back() == n_distinct - 1) return;
  for (Index& place : places_) place = groups[place];
  make_sites();
}

std::vector<Index> Layout::firsts() const {
  std::vector<Index> firsts;
  for (Index i = 0; i < std::ssize(places_); ++i) {
    require(places_[i] >= 0 && places_[i] <= std::ssize(firsts), "the places do not belong to these points");
    if (places_[i] == std::ssize(firsts)) firsts.push_back(i);
  }
  return firsts;
}

Matrix<double> Layout::merge(const Table& values) const {
  require(values.rows() == std::ssize(places_) && values.cols() > 0, "d must have values for each of the ",
          places_.size(), " points");
  require_memory(32.0 * values.rows() * values.cols(), "the interpolator's copy of the values", "use fewer");
  Matrix<double> given = values.visit([](auto view) { return Matrix<double>(view); });
  if (n_merged() == 0) return given;
  Matrix<double> means(sites_->size(), values.cols());
  std::vector<double> counts(sites_->size());
  CancellationPoll poll;
  for (Index i = 0; i < given.rows(); ++i, poll(means.cols()))
    cluster::absorb(means.row(places_[i]), counts[places_[i]], given.row(i), 1);
  return means;
}

}  // namespace rbfnet::interpolate
