#include "interpolate/local.hpp"

#include <algorithm>
#include <cmath>

#include "interpolate/shepard.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"
#include "runtime/random.hpp"

namespace rbfnet::interpolate {
namespace {

struct LocalProblem {
  const Scatter& scatter;
  const neighbors::NeighborSearch& search;
  Spline spline;
  Index size;  // of a neighbourhood

  double n_terms() const { return Monomials::count(scatter.points.cols(), spline.degree); }

  void require_room() const {
    require_memory(default_thread_count() * StencilBatch::bytes(size, n_terms(), scatter.points.cols()),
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
      problem.search.work(size) + size * (size * (size + 50.0) + 8.0 * problem.scatter.values.cols());
  const Index step = round_up(Executor::items_per_task(n_queries, work), lanes);
  executor.run(ceil_div(n_queries, step), n_queries * work, [&](Executor::Tasks& tasks) {
    StencilBatch batch(problem.scatter, problem.spline, size, has_gradients);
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
  problem.size = std::min(problem.size, problem.scatter.points.rows() - 1);
  const auto locate = [&](Index i, std::span<double> query, std::span<neighbors::Neighbor> others) {
    std::ranges::copy(problem.scatter.points.row(rows[i]), query.begin());
    std::vector<neighbors::Neighbor> nearest(others.size() + 1);
    problem.search.find(query, nearest);
    std::erase_if(nearest, [&](const neighbors::Neighbor& neighbor) { return neighbor.index == rows[i]; });
    std::copy_n(nearest.begin(), others.size(), others.begin());
  };
  for_each_stencil(problem, std::ssize(rows), false, executor, locate, use);
}

// The points to leave out when judging a spline: fewer where each costs more, and none if there is only one.
std::vector<Index> trial_rows(const LocalProblem& problem) {
  const Index n = problem.scatter.points.rows();
  const double count = std::clamp(1e9 / std::pow(problem.size, 3), 200.0, 4000.0);
  return Random(0).sample(n, n > 1 ? Index(count) : 0);
}

double calibrate(Guard& guard, const LocalProblem& problem, Executor& executor) {
  const Matrix<double>& values = problem.scatter.values;
  const std::vector<Index> rows = trial_rows(problem);
  std::vector<GuardTrial> trials(rows.size());
  if (!rows.empty())
    leave_each_out(problem, rows, executor, [&](Index i, const Stencil& stencil) {
      trials[i] = guard.trial(stencil, values, values.row(rows[i]));
    });
  return guard.calibrate(trials);
}

// The message names no query, since which fails first depends on the threads.
void require_regular(const Stencil& stencil, const Spline& spline) {
  if (stencil.is_whole && stencil.is_solved) return;
  const std::string fault = stencil.is_whole
                                ? "give a matrix that cannot be solved"
                                : concat("do not determine a polynomial of degree ", spline.degree,
                                         ", as when they lie on a line or in a plane");
  throw SingularSystem(concat("Singular matrix: the ", stencil.neighbors.size(), " neighbors of a query ",
                              fault, "; use smoothing=\"auto\", which copes with that, or ",
                              stencil.is_whole ? "a larger epsilon" : "more neighbors or a lower degree"));
}

// results ← the values, and below them any derivatives that the stencil has weights for.
void predict(const Stencil& stencil, const LocalProblem& problem, const std::optional<Guard>& guard,
             View<double> results) {
  const Scatter& scatter = problem.scatter;
  guard ? guard->restrain(stencil, scatter.points) : require_regular(stencil, problem.spline);
  for (Index row = 0; row < results.rows; ++row)
    weighted_sum(stencil.neighbors, stencil.weights.row_range(row, 1), scatter.values,
                 results.row_range(row, 1));
  if (guard) guard->confine(stencil, scatter.values, results);
}

// out.row(place(i)) ← the residual of the point rows[i].
template <class Place>
void write_residuals(const LocalProblem& problem, const std::optional<Guard>& guard,
                     std::span<const Index> rows, Place place, View<double> out, Executor& executor) {
  const Matrix<double>& values = problem.scatter.values;
  leave_each_out(problem, rows, executor, [&](Index i, const Stencil& stencil) {
    const View<double> residual = out.row_range(place(i), 1);
    predict(stencil, problem, guard, residual);
    for (Index j = 0; j < out.cols; ++j) residual(0, j) = values(rows[i], j) - residual(0, j);
  });
}

double unguarded_error(const LocalProblem& problem, Executor& executor) try {
  const std::vector<Index> rows = trial_rows(problem);
  Matrix<double> residuals(std::ssize(rows), problem.scatter.values.cols());
  write_residuals(problem, std::nullopt, rows, std::identity(), residuals.view(), executor);
  double sum = 0;
  for (const double residual : residuals.values()) sum += residual * residual;
  return std::isnan(sum) ? HUGE_VAL : std::sqrt(sum / rows.size());
} catch (const SingularSystem&) {
  return HUGE_VAL;
}

}  // namespace

LocalInterpolant::LocalInterpolant(Scatter scatter, Spline spline, Index n_neighbors, bool is_guarded,
                                   Executor& executor)
    : scatter_(std::move(scatter)),
      spline_(spline),
      n_neighbors_(std::min(n_neighbors, scatter_.points.rows())),
      search_(scatter_.points, executor) {
  const LocalProblem problem{scatter_, search_, spline_, n_neighbors_};
  problem.require_room();
  if (is_guarded) calibrate(guard_.emplace(scatter_, search_, executor), problem, executor);
}

void LocalInterpolant::evaluate(const Table& x, View<double> values, View<double> gradients,
                                Executor& executor) const {
  require_finite(x, "x", executor);
  const LocalProblem problem{scatter_, search_, spline_, n_neighbors_};
  const Index d = scatter_.points.cols();
  const Matrix<double> queries = x.visit([](auto view) { return Matrix<double>(view); });
  const std::vector<Index> order = search_.order(queries, executor);
  const auto locate = [&](Index i, std::span<double> query, std::span<neighbors::Neighbor> nearest) {
    std::ranges::copy(queries.row(order[i]), query.begin());
    search_.find(query, nearest);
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
  require(scatter_.points.rows() > 1, "leaving one out needs at least 2 distinct points, but there is 1");
  const std::span<const Index> rows = search_.order();
  Matrix<double> residuals(scatter_.values.rows(), scatter_.values.cols());
  write_residuals(
      {scatter_, search_, spline_, n_neighbors_}, guard_, rows, [&](Index i) { return rows[i]; },
      residuals.view(), executor);
  return residuals;
}

Spline tune_local(const Scatter& scatter, Spline spline, Index n_neighbors, const Tuning& tuning,
                  Executor& executor) {
  if (scatter.points.rows() < 2) return tune(spline, tuning, [](const Spline&) { return 0.0; });
  const neighbors::NeighborSearch search(scatter.points, executor);
  LocalProblem problem{scatter, search, spline, std::min(n_neighbors, scatter.points.rows())};
  problem.require_room();
  std::optional<Guard> guard;
  if (tuning.smoothing) guard.emplace(scatter, search, executor);
  return tune(spline, tuning, [&](const Spline& candidate) {
    problem.spline = candidate;
    return guard ? calibrate(*guard, problem, executor) : unguarded_error(problem, executor);
  });
}

}  // namespace rbfnet::interpolate
