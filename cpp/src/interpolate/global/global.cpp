#include "interpolate/global/global.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "interpolate/global/dense.hpp"
#include "interpolate/kriging/kriging.hpp"
#include "interpolate/outliers.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"
#include "runtime/lazy.hpp"
#include "runtime/random.hpp"

namespace rbfnet::interpolate {
namespace {

constexpr double kExactTolerance = 1e-11, kExactEnough = 1e-10;
constexpr Index kMostIterations = 1000;

// Estimates, in multiply-adds of the product kernel.
struct Costs {
  double dense, set_up, iteration, n_iterations;

  Costs(Index n_sites, Index n_axes, const Spline& spline, Index n_outputs) {
    constexpr Index kAtOnce = multipole::Charges::kMostOutputs;
    const double n = n_sites, term = spline.radial().work() + n_axes;
    dense = n * n * (n / 4 + 3 * term + 1.5 * round_up(n_outputs, 24));
    set_up = 1e5 * n;
    const Index some = std::min(n_outputs, kAtOnce);
    double product = n * n * (term + 2 * (some - 1));
    product = n_axes <= kMaxAxes ? std::min(product, multipole::FastSum::work(n_sites, n_sites, n_axes, some))
                                 : 1.6 * product;
    iteration = (product + 5e3 * n * some) * n_outputs / some;
    n_iterations = (n_sites <= kMostExactSites ? 2 : 1) *
                   (n_axes <= kMaxAxes ? 1 + 3.0 * n_axes : std::min(5.0 * n_axes, 50.0));
  }

  bool favor_iterations() const { return set_up + n_iterations * iteration < dense; }
};

bool starts_iteratively(Index n_sites, Index n_axes, const Spline& spline, Index n_outputs, Solver solver) {
  if (solver != Solver::automatic) return solver == Solver::iterative;
  return spline.is_definite() && Costs(n_sites, n_axes, spline, n_outputs).favor_iterations();
}

bool fits_densely(Index n_sites) try {
  require_dense_memory(n_sites, 1, "");
  return true;
} catch (const TooLarge&) {
  return false;
}

}  // namespace

void require_solver_memory(Index n_sites, Index n_axes, const Spline& spline, Index n_outputs,
                           Solver solver) {
  if (starts_iteratively(n_sites, n_axes, spline, n_outputs, solver) ||
      (solver == Solver::automatic && spline.is_definite() && !fits_densely(n_sites))) {
    require(n_sites < Index{1} << 31, "the iterative solver takes fewer than 2^31 points");
    require_memory(IterativeSolver::bytes(n_sites, n_axes, spline, n_outputs),
                   concat("interpolating ", n_sites, " points"), "use fewer");
  } else {
    require_dense_memory(n_sites, spline.is_definite() ? 1 : 2,
                         spline.is_definite() ? "pass solver='auto'"
                                              : "pass the default degree, which the iterative solver needs");
  }
}

// What depends on the sites alone.
struct GlobalInterpolant::System {
  System(SharedSites shared, const Spline& spline, const SolverOptions& options, Executor& executor)
      : sites(std::move(shared)),
        spline(spline),
        options(options),
        tolerance(sites->size() > kMostExactSites ? options.tolerance
                                                  : std::min(options.tolerance, kExactTolerance)),
        polynomials(sites->points, spline.degree) {
    constexpr Index kLeastFast = 500;
    require(options.tolerance >= 1e-15 && options.tolerance < 1,
            "tolerance must be between 1e-15 and 1, but is ", options.tolerance);
    require(options.solver != Solver::iterative || spline.is_definite(),
            "solver='iterative' needs a degree of at least ", spline.kernel.least_degree,
            " with the kernel '", spline.kernel.name, "', but it is ", spline.degree);
    if (options.solver != Solver::dense && sites->n_axes() <= kMaxAxes && sites->size() >= kLeastFast)
      fast = std::make_shared<multipole::FastSum>(sites->points, spline.radial(), executor);
  }

  const Kriging& kriging(Executor& executor) const {
    return kept_kriging.get([&] { return Kriging(sites, spline, std::nullopt, executor); });
  }
  DenseSolution solve_densely(const Matrix<double>& values, Executor& executor) const {
    return interpolate::solve_densely(sites, spline, values, dense.peek() ? *dense.peek() : nullptr,
                                      executor);
  }

  SharedSites sites;
  Spline spline;
  SolverOptions options;
  double tolerance;  // that is aimed at
  Polynomials polynomials;
  std::shared_ptr<const multipole::FastSum> fast;
  mutable Lazy<std::shared_ptr<const DenseSystem>> dense;
  mutable Lazy<IterativeSolver> iterative;
  mutable Lazy<Kriging> kept_kriging;
};

GlobalInterpolant::GlobalInterpolant(SharedSites sites, Matrix<double> values, const Spline& spline,
                                     const SolverOptions& options, std::optional<Coefficients> known,
                                     Executor& executor)
    : Interpolant(std::move(values)),
      system_(std::make_shared<System>(std::move(sites), spline, options, executor)) {
  if (!known) {
    solve(false, executor);
    return;
  }
  const Index k = values_.cols(), p = system_->polynomials.size();
  require(known->weights.rows() == values_.rows() && known->weights.cols() == k &&
              known->polynomial.rows() == p && known->polynomial.size() == p * k,
          "the coefficients do not belong to these points and values");
  require_finite(known->weights, "the weights");
  require_finite(known->polynomial, "the polynomial");
  adopt(std::move(*known), executor);
}

GlobalInterpolant::GlobalInterpolant(std::shared_ptr<const System> system, Matrix<double> values,
                                     Executor& executor)
    : Interpolant(std::move(values)), system_(std::move(system)) {
  solve(true, executor);
}

std::unique_ptr<Interpolant> GlobalInterpolant::with_values(Matrix<double> values, Executor& executor) const {
  return std::unique_ptr<Interpolant>(new GlobalInterpolant(system_, std::move(values), executor));
}

void GlobalInterpolant::adopt(Coefficients coefficients, Executor& executor) {
  coefficients_ = std::move(coefficients);
  std::vector<double> tolerances = value_scales(values_);
  for (double& tolerance : tolerances) tolerance *= kSumShare * system_->tolerance;
  sum_.emplace(system_->sites->points, system_->spline, coefficients_.weights, system_->fast, tolerances,
               executor);
}

// Left to choose, it iterates for no longer than the dense solver would take, and then turns to that.
void GlobalInterpolant::solve(bool keeps_solver, Executor& executor) {
  const auto& [solver, tolerance, progress] = system_->options;
  const Spline& spline = system_->spline;
  const Index n = values_.rows(), k = values_.cols(), d = system_->sites->n_axes();
  const bool is_automatic = solver == Solver::automatic;
  const bool may_be_dense =
      solver == Solver::dense || !spline.is_definite() || (is_automatic && fits_densely(n));
  // A kept factorisation solves faster than any iteration.
  const bool stays_dense = is_automatic && keeps_solver && (n <= kMostExactSites || system_->dense.peek());
  if (!system_->dense.peek() && !system_->iterative.peek()) require_solver_memory(n, d, spline, k, solver);

  if (!may_be_dense || (!stays_dense && starts_iteratively(n, d, spline, k, solver))) {
    const Costs costs(n, d, spline, k);
    const double budget =
        may_be_dense ? std::max(costs.dense / costs.iteration, 2 * costs.n_iterations) : HUGE_VAL;
    const Goal goal{system_->tolerance,
                    may_be_dense && n <= kMostExactSites ? std::min(tolerance, kExactEnough) : tolerance,
                    Index(std::min<double>(budget, kMostIterations))};
    const double miss = solve_iteratively(goal, keeps_solver, executor);
    if (miss <= goal.enough) return;
    if (!may_be_dense)
      throw SingularSystem(concat("The iterative solver did not converge: it reached ", std::setprecision(2),
                                  miss, " of the values' range, and the tolerance is ", tolerance,
                                  ". Smoothing helps (smoothing='auto'), and so does ",
                                  std::ssize(checkable_rows(system_->sites->points, spline.kernel.basis)) < n
                                      ? "removing the points that lie far from the rest"
                                  : spline.kernel.is_scale_free ? "a rougher kernel"
                                                                : "a larger epsilon"));
    if (progress) progress("turning to the dense solver");
  }
  DenseSolution solution = system_->solve_densely(values_, executor);
  if (keeps_solver) system_->dense.get([&] { return solution.system; });
  adopt(std::move(solution.coefficients), executor);
}

double GlobalInterpolant::solve_iteratively(const Goal& goal, bool keeps_solver, Executor& executor) {
  const System& system = *system_;
  const auto build = [&] {
    if (system.options.progress)
      system.options.progress(concat("preconditioning ", values_.rows(), " points"));
    return IterativeSolver(system.sites, system.spline, system.fast, executor);
  };
  Lazy<IterativeSolver> own;
  Solution solution = (keeps_solver ? system.iterative : own)
                          .get(build)
                          .solve(values_, goal, system.options.progress, executor);
  if (!(solution.miss <= goal.enough)) return solution.miss;

  adopt(std::move(solution.coefficients), executor);
  return std::max(solution.miss, sampled_miss(executor));
}

// By direct sums, which owe nothing to the estimates that steer the fast ones.
double GlobalInterpolant::sampled_miss(Executor& executor) const {
  constexpr Index kSamples = 128;
  const Sites& sites = *system_->sites;
  const std::vector<Index> checked = checkable_rows(sites.points, system_->spline.kernel.basis);
  std::vector<Index> rows = Random(0).sample(std::ssize(checked), kSamples);
  for (Index& row : rows) row = checked[row];
  const Matrix<double> x = Table(sites.points).gather(rows);
  Matrix<double> fitted(x.rows(), values_.cols());
  sum_->evaluate_directly(x, fitted.view(), {}, executor);
  system_->polynomials.add(x, coefficients_.polynomial, fitted.view(), {}, executor);
  const std::vector<double> scales = value_scales(values_);
  double miss = 0;
  for (Index i = 0; i < x.rows(); ++i)
    for (Index o = 0; o < fitted.cols(); ++o) {
      const double pull =
          system_->spline.smoothing * sites.shares[rows[i]] * coefficients_.weights(rows[i], o);
      miss = std::max(miss, std::abs(fitted(i, o) + pull - values_(rows[i], o)) / scales[o]);
    }
  return miss;
}

void GlobalInterpolant::evaluate(const Matrix<double>& x, View<double> values, View<double> gradients,
                                 Executor& executor) const {
  sum_->evaluate(x, values, gradients, executor);
  system_->polynomials.add(x, coefficients_.polynomial, values, gradients, executor);
}

// The process's variance is the most likely one: aᵀ·values over the degrees of freedom.
void GlobalInterpolant::write_deviations(const Matrix<double>& x, View<double> out,
                                         Executor& executor) const {
  const Index n = values_.rows(), n_free = n - system_->polynomials.size();
  require(n_free > 0, "return_std needs more points than the polynomial's ", system_->polynomials.size(),
          " terms");
  const std::vector<double> variances = system_->kriging(executor).variances(x, executor);
  const std::vector<double> scales = value_scales(values_);
  std::vector<double> energies(out.cols);
  for (Index i = 0; i < n; ++i)
    for (Index o = 0; o < out.cols; ++o) {
      const double level =
          system_->spline.degree >= 0 ? values_(0, o) : 0;  // which the weights are orthogonal to
      energies[o] += coefficients_.weights(i, o) / scales[o] * ((values_(i, o) - level) / scales[o]);
    }
  for (Index i = 0; i < out.rows; ++i)
    for (Index o = 0; o < out.cols; ++o)
      out(i, o) = scales[o] * std::sqrt(std::abs(energies[o]) / n_free * variances[i]);
}

// Rippa's rule needs the inverse's diagonal, which is one over each site's variance given the others.
Matrix<double> GlobalInterpolant::loo_residuals(Executor& executor) const {
  const System& system = *system_;
  const Index n = values_.rows();
  require(n > std::max<Index>(system.polynomials.size(), 1), "leaving one of ", n,
          " distinct points out leaves too few for degree ", system.spline.degree);
  if (system.options.solver == Solver::dense || n <= kMostExactSites || !system.spline.is_definite()) {
    require_dense_memory(n, 1, "pass solver='auto'");
    DenseSolution solution = system.solve_densely(values_, executor);
    return solution.system->loo_residuals(std::move(solution.coefficients.weights), executor);
  }
  const std::span<const Index> rows = system.sites->search.order();
  const std::vector<double> variances = system.kriging(executor).loo_variances(rows, executor);
  Matrix<double> residuals = coefficients_.weights;
  for (Index i = 0; i < n; ++i)
    for (double& residual : residuals.row(rows[i])) residual *= variances[i];
  return residuals;
}

}  // namespace rbfnet::interpolate
