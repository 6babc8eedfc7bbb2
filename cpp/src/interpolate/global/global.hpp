// An interpolant through all the points at once, by the dense or the iterative solver.
#pragma once

#include "interpolate/global/iterative.hpp"
#include "interpolate/global/kernel_sum.hpp"
#include "interpolate/interpolant.hpp"

namespace rbfnet::interpolate {

enum class Solver { automatic, dense, iterative };
inline constexpr std::string_view kSolverNames[] = {"auto", "dense", "iterative"};

struct SolverOptions {
  Solver solver = Solver::automatic;
  double tolerance = 1e-6;  // of the values' range
  Progress progress = nullptr;
};

// Up to this many sites, every solver gives a dense solve's digits, and leave-one-out residuals are exact.
inline constexpr Index kMostExactSites = 4000;

// Throws TooLarge if the solver that would be used does not fit in memory.
void require_solver_memory(Index n_sites, Index n_axes, const Spline& spline, Index n_outputs, Solver solver);

class GlobalInterpolant : public Interpolant {
 public:
  // Solves for the coefficients, unless they are given.
  GlobalInterpolant(SharedSites sites, Matrix<double> values, const Spline& spline,
                    const SolverOptions& options, std::optional<Coefficients> known, Executor& executor);

  void evaluate(const Matrix<double>& x, View<double> values, View<double> gradients,
                Executor& executor) const override;
  void write_deviations(const Matrix<double>& x, View<double> out, Executor& executor) const override;
  Matrix<double> loo_residuals(Executor& executor) const override;
  std::unique_ptr<Interpolant> with_values(Matrix<double> values, Executor& executor) const override;
  const Coefficients* coefficients() const override { return &coefficients_; }

 private:
  struct System;

  GlobalInterpolant(std::shared_ptr<const System> system, Matrix<double> values, Executor& executor);
  // A solver is large, so it is kept only once new values have shown that it will be needed again.
  void solve(bool keeps_solver, Executor& executor);
  double solve_iteratively(const Goal& goal, bool keeps_solver, Executor& executor);
  void adopt(Coefficients coefficients, Executor& executor);
  double sampled_miss(Executor& executor) const;

  std::shared_ptr<const System> system_;
  Coefficients coefficients_;
  std::optional<KernelSum> sum_;
};

}  // namespace rbfnet::interpolate
