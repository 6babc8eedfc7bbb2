#include "train/readout/ridge_path.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "linalg/product.hpp"
#include "train/readout/readout.hpp"

namespace rbfnet::train {
namespace {

constexpr double kTailDamping = 1e-12;

// Wide units and bases that grow take up one polynomial degree after another. While few of their degrees of
// freedom are in use, an error that has levelled off or turned may still fall far.
bool frees_most_units(const linalg::Cholesky& factor, double ridge, Index n_units, Executor& executor) {
  const std::vector<double> inverse = factor.inverse_diagonal(executor);
  return ridge * std::reduce(inverse.begin(), inverse.begin() + n_units) < 0.5 * n_units;
}

// With the noise's variance at its most likely.
double evidence_cost(const lstsq::NormalEquations& equations, double ridge, double log_determinant,
                     const Matrix<double>& x, Index output) {
  const Index m = x.rows() - equations.n_unpenalized;
  double squares = equations.target_squares[output], penalty = 1e-300;
  for (Index j = 0; j < x.rows(); ++j) squares -= x(j, output) * equations.moments(j, output);
  for (Index j = 0; j < m; ++j) penalty += ridge * x(j, output) * x(j, output);
  // The squares include the penalty, which stays accurate where their difference does not.
  return (equations.n_rows - equations.n_unpenalized) * std::log(std::max(squares, penalty)) +
         log_determinant - m * std::log(ridge);
}

}  // namespace

RidgePath::RidgePath(lstsq::NormalEquations training, const lstsq::Design& held_out,
                     std::vector<double> origin, std::optional<double> ridge, Executor& executor)
    : equations_(std::move(training)),
      weights_(held_out.weights.begin(), held_out.weights.end()),
      origin_(std::move(origin)),
      has_given_ridge_(ridge) {
  if (!equations_.is_finite()) return;
  lstsq::Design unweighted = held_out;
  unweighted.weights = {};
  held_out_ = Matrix<double>(unweighted.store(executor).view().transposed());
  weights_.resize(held_out.n_rows, 1);
  const std::vector<double> zeros(held_out.n_targets);
  if (ridge) points_.push_back({*ridge, zeros, zeros});
  if (!ridge) descend(executor);
}

RidgePath::RidgePath(const model::Units& units, int degree, const data::Fold& fold, const Study& study) {
  const FitOptions& options = study.options;
  const Regressors regressors(units, options.is_normalized(),
                              unit_counts(units, fold.training, options, study.executor), degree,
                              !options.ridge, fold.training, study.executor);
  lstsq::NormalEquations equations =
      lstsq::normal_equations(regressors.design(fold.training), study.executor);
  if (options.n_numbers) restrain_slopes(equations);
  *this = RidgePath(std::move(equations), regressors.design(fold.validation), regressors.target_origin(),
                    options.ridge, study.executor);
}

// From a ridge that silences all units, down until every error has clearly turned or precision runs out.
void RidgePath::descend(Executor& executor) {
  constexpr double kStep = 0.18, kMaxCondition = 1e15;
  const Index p = equations_.gram.rows(), m = p - equations_.n_unpenalized, k = equations_.moments.cols();
  double ridge = 1e-300;
  for (Index j = 0; j < m; ++j) ridge += 30 * equations_.gram(j, j) / m;
  std::vector<double> least(k, HUGE_VAL);
  for (int rises = 0, step = 0; step < 28; ridge *= kStep, ++step) {
    const linalg::Cholesky factor = lstsq::factor_with_ridge(equations_, ridge, kTailDamping, executor);
    if (factor.condition() > kMaxCondition) break;
    Matrix<double> x = equations_.moments;
    factor.solve(x.view(), executor);
    const Matrix<double> fitted = predict(x, executor);
    const double log_determinant = factor.log_determinant();
    Point point{ridge, std::vector<double>(k), {}};
    bool has_turned = true;
    for (Index o = 0; o < k; ++o) {
      double& error = point.errors[o];
      for (Index i = 0; i < fitted.cols(); ++i)
        error += weights_[i] * std::pow(held_out_(p + o, i) - fitted(o, i), 2);
      point.costs.push_back(evidence_cost(equations_, ridge, log_determinant, x, o));
      has_turned &=
          error > 1.01 * least[o] || (step > 0 && std::abs(error - points_.back().errors[o]) <= 1e-5 * error);
      least[o] = std::min(least[o], error);
    }
    points_.push_back(std::move(point));
    rises = has_turned ? rises + 1 : 0;
    if (rises >= 3 && frees_most_units(factor, ridge, m, executor)) break;
  }
}

// An output in each row.
Matrix<double> RidgePath::predict(const Matrix<double>& coefficients, Executor& executor) const {
  return linalg::multiply(coefficients.view().transposed(),
                          held_out_.view().row_range(0, coefficients.rows()), executor);
}

Matrix<double> RidgePath::solve(double ridge, Executor& executor) const {
  if (has_given_ridge_) return lstsq::solve_least_squares(equations_, ridge, executor).coefficients;
  Matrix<double> x = equations_.moments;
  lstsq::factor_with_ridge(equations_, ridge, kTailDamping, executor).solve(x.view(), executor);
  return x;
}

// A path that ended sooner than the others is taken to stay where it ended.
RidgePath::Choice RidgePath::choose(const std::vector<RidgePath>& paths, Executor& executor) {
  if (std::ranges::any_of(paths, [](const RidgePath& path) { return path.points_.empty(); })) return {};
  const auto at = [](const RidgePath& path, Index step) -> const Point& {
    return path.points_[std::min(step, std::ssize(path.points_) - 1)];
  };
  Index n_steps = 0;
  for (const RidgePath& path : paths) n_steps = std::max(n_steps, std::ssize(path.points_));
  const Index k = std::ssize(paths[0].origin_);
  std::vector<Index> steps;
  Choice choice{std::vector<double>(k, 1), {}};
  for (Index o = 0; o < k; ++o) {
    std::vector<double> errors(n_steps), costs(n_steps);
    for (Index step = 0; step < n_steps; ++step)
      for (const RidgePath& path : paths)
        errors[step] += at(path, step).errors[o], costs[step] += at(path, step).costs[o];
    errors.resize(std::ranges::min_element(costs) - costs.begin() + 1);
    const double limit = (1 + kRidgeSlack) * std::ranges::min(errors);
    steps.push_back(std::ranges::find_if(errors, [&](double error) { return !(error > limit); }) -
                    errors.begin());
    for (const RidgePath& path : paths)
      choice.ridges[o] *= std::pow(at(path, steps[o]).ridge, 1.0 / paths.size());
  }
  for (const RidgePath& path : paths) {
    Matrix<double> x = path.equations_.moments;
    for (const Index step : std::set(steps.begin(), steps.end())) {
      const Matrix<double> solved = path.solve(at(path, step).ridge, executor);
      for (Index o = 0; o < k; ++o)
        if (steps[o] == step) copy(solved.view().col_range(o, 1), x.view().col_range(o, 1));
    }
    Matrix<double>& fitted = choice.predictions.emplace_back(path.predict(x, executor).view().transposed());
    for (Index i = 0; i < fitted.rows(); ++i) linalg::add_to(fitted.row(i), path.origin_);
  }
  return choice;
}

Validation validate_least_squares(std::span<const model::Units> units, int degree,
                                  const std::vector<data::Fold>& folds, const Study& study) {
  std::vector<RidgePath> paths(folds.size());
  study.executor.for_each_nested(std::ssize(folds), [&](Index f) {
    paths[f] = RidgePath(units[f % units.size()], degree, folds[f], study);
  });
  RidgePath::Choice choice = RidgePath::choose(paths, study.executor);
  if (choice.ridges.empty()) return {};
  Validation validation = validate_values(choice.predictions, folds, study.targets);
  validation.ridges = std::move(choice.ridges);
  return validation;
}

lstsq::LeastSquares solve_with_ridges(const lstsq::Design* design, const lstsq::NormalEquations& equations,
                                      std::span<const double> ridges, Executor& executor) {
  const std::set distinct(ridges.begin(), ridges.end());
  lstsq::LeastSquares solution =
      design ? lstsq::solve_least_squares(*design, equations, *distinct.begin(), executor)
             : lstsq::solve_least_squares(equations, *distinct.begin(), executor);
  for (const double ridge : distinct | std::views::drop(1)) {
    const Matrix<double> x = lstsq::solve_least_squares(equations, ridge, executor).coefficients;
    for (Index o = 0; o < x.cols(); ++o)
      if (ridges[o] == ridge) copy(x.view().col_range(o, 1), solution.coefficients.view().col_range(o, 1));
  }
  return solution;
}

}  // namespace rbfnet::train
