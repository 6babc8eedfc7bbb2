#include "interpolate/local/local.hpp"

#include <algorithm>
#include <cmath>

#include "interpolate/shepard.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"
#include "runtime/random.hpp"

namespace rbfnet::interpolate {
namespace {

struct LocalProblem {
  const Sites& sites;
  const Matrix<double>& values;
  std::span<const double> blend;
  Spline spline;
  Index size;  // of a neighbourhood

  double n_terms() const { return Monomials::count(sites.n_axes(), spline.degree); }

  void require_room() const {
    require_memory(default_thread_count() * StencilBatch::bytes(size, n_terms(), sites.n_axes()),
                   concat("interpolating from ", size, " neighbors"),
                   "use fewer neighbors or a lower degree");
  }
};

// Calls `locate(i, query, neighbors)` to fill in each query, and then `use(i, stencil)`.
template <class Locate, class Use>
void for_each_stencil(const LocalProblem& problem, Index n_queries, bool has_gradients, Executor& executor,
                      Locate locate, Use use) {
  const Index lanes = StencilBatch::lanes(), size = problem.size;
  const double work =
      problem.sites.search.work(size) + size * (size * (size + 50.0) + 8.0 * problem.values.cols());
  const Index step = round_up(Executor::items_per_task(n_queries, work), lanes);
  executor.run(ceil_div(n_queries, step), n_queries * work, [&](Executor::Tasks& tasks) {
    StencilBatch batch(problem.sites, problem.blend, problem.spline, size, has_gradients);
    while (const auto task = tasks.next())
      for (Index first = *task * step; first < std::min((*task + 1) * step, n_queries); first += lanes) {
        const Index count = std::min(lanes, n_queries - first);
        for (Index lane = 0; lane < count; ++lane)
          locate(first + lane, batch.query(lane), batch.neighbors(lane));
        batch.solve(count, executor);
        for (Index lane = 0; lane < count; ++lane) use(first + lane, batch.stencil(lane));
      }
  });
}

// Calls `use(i, stencil)` with the stencil that predicts the point `rows[i]` from its nearest others.
template <class Use>
void leave_each_out(LocalProblem problem, std::span<const Index> rows, Executor& executor, Use use) {
  problem.size = std::min(problem.size, problem.sites.points.rows() - 1);
  const auto locate = [&](Index i, std::span<double> query, std::span<neighbors::Neighbor> others) {
    std::ranges::copy(problem.sites.points.row(rows[i]), query.begin());
    std::vector<neighbors::Neighbor> nearest(others.size() + 1);
    problem.sites.search.find(query, nearest);
    std::erase_if(nearest, [&](const neighbors::Neighbor& neighbor) { return neighbor.index == rows[i]; });
    std::copy_n(nearest.begin(), others.size(), others.begin());
  };
  for_each_stencil(problem, std::ssize(rows), false, executor, locate, use);
}

// The points to leave out when judging a spline: fewer where each costs more, and none if there is only one.
std::vector<Index> trial_rows(const LocalProblem& problem) {
  const Index n = problem.sites.points.rows();
  const double count = std::clamp(1e9 / std::pow(problem.size, 3), 200.0, 4000.0);
  return Random(0).sample(n, n > 1 ? Index(count) : 0);
}

double calibrate(Guard& guard, const LocalProblem& problem, Executor& executor) {
  const Matrix<double>& values = problem.values;
  const std::vector<Index> rows = trial_rows(problem);
  std::vector<GuardTrial> trials(rows.size());
  if (!rows.empty())
    leave_each_out(problem, rows, executor, [&](Index i, const Stencil& stencil) {
      trials[i] = guard.trial(stencil, values, values.row(rows[i]));
    });
  return guard.calibrate(trials);
}

// The message names no query, since which fails first depends on the threads.
void require_regular(const Stencil& stencil, const LocalProblem& problem) {
  const bool is_whole = stencil.is_whole || problem.sites.drops_monomials;
  if (is_whole && stencil.is_solved) return;
  const std::string fault = is_whole
                                ? "give a matrix that cannot be solved"
                                : concat("do not determine a polynomial of degree ", problem.spline.degree,
                                         ", as when they lie on a line or in a plane");
  throw SingularSystem(concat("Singular matrix: the ", stencil.neighbors.size(), " neighbors of a query ",
                              fault, "; use smoothing=\"auto\", which copes with that, or ",
                              is_whole ? "a larger epsilon" : "more neighbors or a lower degree"));
}

// results ← the values, and below them any derivatives that the stencil has weights for.
void predict(const Stencil& stencil, const LocalProblem& problem, const std::optional<Guard>& guard,
             View<double> results) {
  guard ? guard->restrain(stencil, problem.sites.points) : require_regular(stencil, problem);
  for (Index row = 0; row < results.rows; ++row)
    weighted_sum(stencil.neighbors, stencil.weights.row_range(row, 1), problem.values,
                 results.row_range(row, 1));
  if (guard) guard->confine(stencil, problem.values, results);
}

// out.row(place(i)) ← the residual of the point rows[i].
template <class Place>
void write_residuals(const LocalProblem& problem, const std::optional<Guard>& guard,
                     std::span<const Index> rows, Place place, View<double> out, Executor& executor) {
  const Matrix<double>& values = problem.values;
  leave_each_out(problem, rows, executor, [&](Index i, const Stencil& stencil) {
    const View<double> residual = out.row_range(place(i), 1);
    predict(stencil, problem, guard, residual);
    for (Index j = 0; j < out.cols; ++j) residual(0, j) = values(rows[i], j) - residual(0, j);
  });
}

// The outputs in one column, with random signs. Missing values count as the first that is there.
std::vector<double> blend_of(const Matrix<double>& values) {
  std::vector<double> factors = value_scales(values), blend(values.rows()), levels(values.cols(), NAN);
  Random random(0);
  for (double& factor : factors) factor = (random.below(2) ? 1 : -1) / factor / std::sqrt(values.cols());
  for (Index i = 0; i < values.rows(); ++i)
    for (Index o = 0; o < values.cols(); ++o) {
      if (std::isnan(levels[o])) levels[o] = values(i, o);
      if (!std::isnan(values(i, o))) blend[i] += factors[o] * (values(i, o) - levels[o]);
    }
  return blend;
}

Matrix<double> trial_residuals(const LocalProblem& problem, const std::optional<Guard>& guard,
                               Executor& executor) {
  const std::vector<Index> rows = trial_rows(problem);
  Matrix<double> residuals(std::ssize(rows), problem.values.cols());
  if (!rows.empty()) write_residuals(problem, guard, rows, std::identity(), residuals.view(), executor);
  return residuals;
}

}  // namespace

LocalInterpolant::LocalInterpolant(SharedSites sites, Matrix<double> values, const Spline& spline,
                                   Index n_neighbors, bool is_guarded, Executor& executor)
    : Interpolant(std::move(values)),
      sites_(std::move(sites)),
      blend_(blend_of(values_)),
      spline_(spline),
      n_neighbors_(n_neighbors) {
  const LocalProblem problem{*sites_, values_, blend_, spline_, n_neighbors_};
  problem.require_room();
  if (is_guarded) calibrate(guard_.emplace(*sites_, values_, executor), problem, executor);
}

std::unique_ptr<Interpolant> LocalInterpolant::with_values(Matrix<double> values, Executor& executor) const {
  return std::make_unique<LocalInterpolant>(sites_, std::move(values), spline_, n_neighbors_,
                                            guard_.has_value(), executor);
}

// The process's variance is the one that gives the leave-one-out residuals their size.
void LocalInterpolant::write_deviations(const Matrix<double>& x, View<double> out, Executor& executor) const {
  const LocalProblem problem{*sites_, values_, blend_, spline_, n_neighbors_};
  const Kriging& kriging = kriging_.get([&] { return Kriging(sites_, spline_, n_neighbors_, executor); });
  const Matrix<double> residuals = trial_residuals(problem, guard_, executor);
  const std::vector<double> expected = kriging.loo_variances(trial_rows(problem), executor),
                            variances = kriging.variances(x, executor), scales = value_scales(values_);
  for (Index o = 0; o < out.cols; ++o) {
    double sum = 0, count = 0;
    for (Index i = 0; i < residuals.rows(); ++i)
      if (!std::isnan(residuals(i, o)))
        sum += std::pow(residuals(i, o) / scales[o], 2) / expected[i], ++count;
    for (Index i = 0; i < out.rows; ++i) out(i, o) = scales[o] * std::sqrt(sum / count * variances[i]);
  }
}

void LocalInterpolant::evaluate(const Matrix<double>& x, View<double> values, View<double> gradients,
                                Executor& executor) const {
  const LocalProblem problem{*sites_, values_, blend_, spline_, n_neighbors_};
  const Index d = sites_->points.cols();
  const std::vector<Index> order = sites_->search.order(x, executor);
  const auto locate = [&](Index i, std::span<double> query, std::span<neighbors::Neighbor> nearest) {
    std::ranges::copy(x.row(order[i]), query.begin());
    sites_->search.find(query, nearest);
  };
  const auto use = [&](Index i, const Stencil& stencil) {
    const Index row = order[i];
    if (!gradients.data) return predict(stencil, problem, guard_, values.row_range(row, 1));
    Matrix<double> results(1 + d, values.cols);
    predict(stencil, problem, guard_, results.view());
    for (Index column = 0; column < values.cols; ++column) {
      values(row, column) = results(0, column);
      for (Index j = 0; j < d; ++j) gradients(row, column * d + j) = results(1 + j, column);
    }
  };
  for_each_stencil(problem, x.rows(), gradients.data != nullptr, executor, locate, use);
}

Matrix<double> LocalInterpolant::loo_residuals(Executor& executor) const {
  require(sites_->points.rows() > 1, "leaving one out needs at least 2 distinct points, but there is 1");
  const std::span<const Index> rows = sites_->search.order();
  Matrix<double> residuals(values_.rows(), values_.cols());
  write_residuals(
      {*sites_, values_, blend_, spline_, n_neighbors_}, guard_, rows, [&](Index i) { return rows[i]; },
      residuals.view(), executor);
  return residuals;
}

Judge local_judge(const Sites& sites, const Matrix<double>& values, Index n_neighbors, bool is_guarded,
                  Executor& executor) {
  std::optional<Guard> guard;
  if (is_guarded) guard.emplace(sites, values, executor);
  return [&sites, &values, &executor, n_neighbors, guard, blend = blend_of(values),
          scales = value_scales(values)](const Spline& spline) mutable -> std::vector<double> {
    const LocalProblem problem{sites, values, blend, spline, n_neighbors};
    problem.require_room();
    if (const double error = guard ? calibrate(*guard, problem, executor) : 0; guard && values.cols() == 1)
      return {error * error};
    try {
      return mean_squares(trial_residuals(problem, guard, executor), scales);
    } catch (const SingularSystem&) {
      return {};
    }
  };
}

}  // namespace rbfnet::interpolate
