#include "interpolate/kriging/kriging.hpp"

#include <numeric>

#include "data/order.hpp"

namespace rbfnet::interpolate {
namespace {

constexpr double kPatchWork = 1e6;

// Below its least degree a kernel is no covariance.
Process process_of(const Sites& sites, const Spline& spline) {
  const int degree = std::max(spline.degree, spline.kernel.least_degree);
  return {sites, spline, Polynomials(sites.points, degree).factorize(sites), degree};
}

}  // namespace

Index near_count(const Process& process) {
  return 16 + 8 * std::min<Index>(process.sites.n_axes(), 6) + 2 * std::ssize(process.terms);
}

Kriging::Kriging(SharedSites sites, const Spline& spline, std::optional<Index> n_neighbors,
                 Executor& executor)
    : sites_(std::move(sites)),
      process_(process_of(*sites_, spline)),
      n_neighbors_(n_neighbors),
      noise_(spline.smoothing * data::median(sites_->shares)) {
  if (n_neighbors) return;
  hierarchy_.emplace(*sites_, process_.anchors, executor);
  if (sites_->size() > kMostExact) return;
  std::vector<Index> rows(sites_->size());
  std::iota(rows.begin(), rows.end(), 0);
  whole_.emplace(process_, std::move(rows), 0, executor);
}

std::vector<Index> Kriging::rows_around(std::span<const double> query, Index extra) const {
  if (hierarchy_)
    return hierarchy_->surround(query, near_count(process_) + extra, -1,
                                growth(process_.spline.kernel.basis));
  std::vector<neighbors::Neighbor> slots(*n_neighbors_ + extra);
  std::vector<Index> rows;
  for (const neighbors::Neighbor& neighbor : sites_->search.find(query, slots))
    rows.push_back(neighbor.index);
  return rows;
}

std::vector<double> Kriging::variances(const Matrix<double>& x, Executor& executor) const {
  std::vector<double> variances(x.rows());
  if (whole_) {
    const Index lanes = kernels<double>().lanes;
    executor.for_each(ceil_div(x.rows(), lanes), x.rows() * std::pow(sites_->size() + 10, 2),
                      [&](Index task) {
                        const Range rows = Range{0, x.rows()}.piece(task, lanes);
                        whole_->krige(x.view().row_range(rows.begin, rows.size()),
                                      std::span(variances).subspan(rows.begin), {});
                      });
  } else {
    const std::vector<Index> order = sites_->search.order(x, executor);
    executor.for_each_range(x.rows(), kPatchWork, [&](Index first, Index count) {
      for (const Index i : std::span(order).subspan(first, count))
        Patch(process_, rows_around(x.row(i), 0), 0, executor)
            .krige(x.view().row_range(i, 1), {&variances[i], 1}, {});
    });
  }
  for (double& variance : variances) variance += noise_;
  return variances;
}

std::vector<double> Kriging::loo_variances(std::span<const Index> rows, Executor& executor) const {
  std::vector<double> variances(rows.size());
  executor.for_each_range(std::ssize(rows), kPatchWork, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      std::vector<Index> around = rows_around(sites_->points.row(rows[i]), 1);
      std::erase(around, rows[i]);
      around.push_back(rows[i]);
      variances[i] = Patch(process_, std::move(around), 1, executor).variance();
    }
  });
  return variances;
}

}  // namespace rbfnet::interpolate
