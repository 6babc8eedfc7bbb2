#include "interpolate/global/iterative.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>

#include "interpolate/global/kernel_sum.hpp"
#include "interpolate/outliers.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::interpolate {
namespace {

constexpr Index kAtOnce = multipole::Charges::kMostOutputs;

void add_multiple(std::span<double> to, double factor, std::span<const double> from) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

// Infinite if any is NaN.
double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values)
    if (!(std::abs(value) <= largest)) largest = std::isnan(value) ? HUGE_VAL : std::abs(value);
  return largest;
}

// The least variance that shows beside the rounding of a product.
double rounding_level(const Sites& sites, const Spline& spline) {
  const std::vector<double> radii = radii_of(sites.points);
  double radius = 0;
  for (const Index row : inliers(radii)) radius = std::max(radius, radii[row]);
  double values[kMaxLanes] = {0, radius * radius, 4 * radius * radius};
  spline.radial().apply(values);
  // Without polynomials to anchor them, the float32 cardinal functions cancel to fewer digits.
  const double share = spline.kernel.is_scale_free ? 1e-16 * std::sqrt(sites.size()) : 1e-11;
  return share * largest_magnitude(values);
}

}  // namespace

// A few outputs, each scaled to a range of 1. They share products, but not step lengths.
class IterativeSolver::Iteration {
 public:
  Iteration(const IterativeSolver& solver, Matrix<double> values, double tolerance, Executor& executor)
      : solver_(solver),
        executor_(executor),
        values_(std::move(values)),
        weights_(values_.rows(), values_.cols()),
        residuals_(values_),
        polynomial_(solver.project(residuals_)),
        goal_((1 - 2 * kSumShare) * tolerance),
        tolerances_(values_.rows(), kSumShare * tolerance) {}

  const Matrix<double>& weights() const { return weights_; }
  const Matrix<double>& polynomial() const { return polynomial_; }
  double residual() const { return largest_magnitude(residuals_.values()); }

  // The residual that the recurrence carries drifts from the true one, so each descent ends with a fresh
  // product, and starts again from that if need be.
  void run(Index most_iterations, Progress progress) {
    for (double before = HUGE_VAL;
         residual() > goal_ && residual() < before / 2 && count_ < most_iterations;) {
      before = residual();
      const bool has_arrived = descend(most_iterations, progress);
      residuals_ = solver_.multiply(weights_, tolerances_, executor_);
      for (Index i = 0; i < values_.size(); ++i)
        residuals_.values()[i] = values_.values()[i] - residuals_.values()[i];
      polynomial_ = solver_.project(residuals_);
      report("checked", progress);
      if (!has_arrived) return;
    }
  }

 private:
  // Polak and Ribière's β, which bears with inexact products.
  bool descend(Index most_iterations, Progress progress) {
    constexpr Index kPatience = 40;  // iterations in which the residual must halve
    const Index k = values_.rows();
    const double aim = 0.8 * goal_;
    Matrix<double> directions(k, values_.cols()), images;
    std::vector<double> energies(k), steps(k), tolerances = tolerances_;
    double record = HUGE_VAL;
    for (Index since_record = 0; count_ < most_iterations && since_record < kPatience; ++since_record) {
      Matrix<double> guesses = solver_.precondition(residuals_, executor_);
      if (!solver_.correction_.empty()) solver_.project(guesses);  // of what cancellation has left
      for (Index o = 0; o < k; ++o) {
        const double beta = steps[o] == 0 ? 0 : -steps[o] * dot(guesses.row(o), images.row(o)) / energies[o];
        const bool is_done = largest_magnitude(residuals_.row(o)) <= aim;
        for (Index i = 0; i < values_.cols(); ++i)
          directions(o, i) = is_done ? 0 : guesses(o, i) + beta * directions(o, i);
        energies[o] = dot(directions.row(o), residuals_.row(o));
        // Errors add up over the steps, each times its length.
        tolerances[o] = tolerances_[o] / std::max(steps[o], 1.0) / (1 + count_ / 16.0);
        // They are also rough, so under a smooth kernel even a small one could outweigh the residual.
        if (energies[o] > 0)
          tolerances[o] =
              std::min(tolerances[o], std::sqrt(energies[o] / solver_.preconditioner_->noise_energy()));
      }
      images = solver_.multiply(directions, tolerances, executor_);
      solver_.project(images);
      for (Index o = 0; o < k; ++o) {
        const double curvature = dot(directions.row(o), images.row(o));
        steps[o] = curvature > 0 ? energies[o] / curvature : 0;
        add_multiple(weights_.row(o), steps[o], directions.row(o));
        add_multiple(residuals_.row(o), -steps[o], images.row(o));
      }
      ++count_;
      report("reached", progress);
      const double now = residual();
      if (now <= aim) return true;
      if (std::isinf(now) || std::ranges::count(steps, 0.0) == k) return false;
      if (now < record / 2) record = now, since_record = 0;
    }
    return false;
  }

  void report(std::string_view verb, Progress progress) const {
    if (progress)
      progress(
          concat("iteration ", count_, " ", verb, " ", std::setprecision(2), residual(), " of the range"));
  }

  const IterativeSolver& solver_;
  Executor& executor_;
  Matrix<double> values_, weights_, residuals_, polynomial_;
  double goal_;
  std::vector<double> tolerances_;
  Index count_ = 0;
};

IterativeSolver::IterativeSolver(SharedSites sites, const Spline& spline,
                                 std::shared_ptr<const multipole::FastSum> fast, Executor& executor)
    : sites_(std::move(sites)),
      spline_(spline),
      fast_(std::move(fast)),
      rows_(sites_->size()),
      basis_(Polynomials(sites_->points, spline.degree).factorize_or_reject(*sites_)) {
  const Index n = sites_->size();
  std::vector<Index> positions(n);
  for (Index i = 0; i < n; ++i) {
    positions[rows_[i] = fast_ ? fast_->order()[i] : i] = i;
    smoothing_.push_back(spline.smoothing * sites_->shares[rows_[i]]);
  }
  make_preconditioner(std::move(positions), executor);
  const Matrix<double> q = basis_.q;
  for (Index t = 0; t < q.rows(); ++t)
    for (Index i = 0; i < n; ++i) basis_.q(t, i) = q(t, rows_[i]);
  constrain_further(Index(Monomials::count(sites_->n_axes(), spline.kernel.least_degree)), executor);
}

// Where a smooth kernel is flat across a cluster, its finest sites say nothing that float64 can hold. They
// are left out, and so get no weight. Smooth values are met there all the same, and others could not be.
void IterativeSolver::make_preconditioner(std::vector<Index> positions, Executor& executor) {
  const int degree = spline_.kernel.least_degree;
  const double nugget = rounding_level(*sites_, spline_);
  const auto make = [&](const Sites& sites, const PolynomialBasis& basis) {
    Process process(sites, spline_, basis, degree);
    process.nugget = nugget;
    preconditioner_.emplace(process, positions, executor);
  };
  make(*sites_, basis_);
  const std::vector<Index> redundant = preconditioner_->redundant();
  if (redundant.empty()) return;
  for (const Index row : redundant) positions[row] = -1;
  std::vector<Index> rows;
  for (Index row = 0; row < sites_->size(); ++row)
    if (positions[row] >= 0) rows.push_back(row);
  std::erase(positions, -1);
  const Sites rest = sites_->select(rows, executor);
  make(rest, Polynomials(rest.points, degree).factorize(rest));
}

double IterativeSolver::bytes(Index n_sites, Index n_axes, const Spline& spline, Index n_outputs) {
  const double n_vectors =
      12 * std::min(n_outputs, kAtOnce) + 2 * Monomials::count(n_axes, spline.degree) + 4 * n_axes + 16;
  return n_sites * (8 * n_vectors + Preconditioner::bytes_per_site(
                                        n_axes, Monomials::count(n_axes, spline.kernel.least_degree)));
}

// Each further polynomial q takes the rank-one term (Mq)(Mq)ᵀ / qᵀMq out of M.
void IterativeSolver::constrain_further(Index first, Executor& executor) {
  correction_ = Matrix<double>(basis_.q.rows() - first, sites_->size());
  for (Index t = 0; t < correction_.rows(); ++t) {
    const Matrix<double> q(basis_.q.view().row_range(first + t, 1)), image = precondition(q, executor);
    if (const double energy = dot(q.values(), image.values()); energy > 0)
      add_multiple(correction_.row(t), 1 / std::sqrt(energy), image.values());
  }
}

Matrix<double> IterativeSolver::precondition(const Matrix<double>& residuals, Executor& executor) const {
  Matrix<double> result = preconditioner_->apply(residuals, executor);
  for (Index o = 0; o < result.rows(); ++o)
    for (Index t = 0; t < correction_.rows(); ++t)
      add_multiple(result.row(o), -dot(correction_.row(t), residuals.row(o)), correction_.row(t));
  return result;
}

Matrix<double> IterativeSolver::project(Matrix<double>& vectors) const {
  Matrix<double> shares(basis_.q.rows(), vectors.rows());
  for (Index o = 0; o < vectors.rows(); ++o)
    for (Index t = 0; t < shares.rows(); ++t) {
      shares(t, o) = dot(basis_.q.row(t), vectors.row(o));
      add_multiple(vectors.row(o), -shares(t, o), basis_.q.row(t));
    }
  return shares;
}

Matrix<double> IterativeSolver::multiply(const Matrix<double>& weights, std::span<const double> tolerances,
                                         Executor& executor) const {
  Matrix<double> images;
  if (fast_) {
    images = fast_->at_sources(fast_->charge(weights, {tolerances.begin(), tolerances.end()}), executor);
    for (double& image : images.values()) image *= spline_.kernel.sign;
  } else {
    images = Matrix<double>(weights.rows(), weights.cols());
    direct_sum(sites_->points, spline_, Matrix<double>(weights.view().transposed()), executor)
        .predict<double>(sites_->points, images.view().transposed(), executor);
  }
  for (Index o = 0; o < images.rows(); ++o)
    for (Index i = 0; i < images.cols(); ++i) images(o, i) += smoothing_[i] * weights(o, i);
  return images;
}

Solution IterativeSolver::solve(const Matrix<double>& values, const Goal& goal, Progress progress,
                                Executor& executor) const {
  const Index n = values.rows(), k = values.cols();
  const std::vector<double> scales = value_scales(values);
  Solution solution{{Matrix<double>(n, k), Matrix<double>(basis_.q.rows(), k)}, 0};
  auto& [weights, polynomial] = solution.coefficients;
  for (Index first = 0; first < k && solution.miss <= goal.enough; first += kAtOnce) {
    Matrix<double> some(std::min(kAtOnce, k - first), n);
    for (Index o = 0; o < some.rows(); ++o)
      for (Index i = 0; i < n; ++i) some(o, i) = values(rows_[i], first + o) / scales[first + o];
    Iteration iteration(*this, std::move(some), goal.tolerance, executor);
    iteration.run(goal.most_iterations, progress);
    solution.miss = std::max(solution.miss, iteration.residual() + 2 * kSumShare * goal.tolerance);
    for (Index o = 0; o < iteration.weights().rows(); ++o) {
      for (Index i = 0; i < n; ++i)
        weights(rows_[i], first + o) = scales[first + o] * iteration.weights()(o, i);
      for (Index t = 0; t < polynomial.rows(); ++t)
        polynomial(t, first + o) = scales[first + o] * iteration.polynomial()(t, o);
    }
  }
  basis_.solve(polynomial.view());
  return solution;
}

}  // namespace rbfnet::interpolate
