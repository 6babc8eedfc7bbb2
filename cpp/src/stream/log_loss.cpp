#include "stream/log_loss.hpp"

#include <cmath>

#include "linalg/product.hpp"
#include "lstsq/least_squares.hpp"
#include "optimize/lbfgs.hpp"
#include "train/readout/validation.hpp"

namespace rbfnet::stream {
namespace {

View<const double> units_of(const LabelledRows& block) { return block.rows.col_range(0, block.n_columns); }

struct RowLosses {
  Matrix<double> errors;  // targets less probabilities
  std::vector<double> losses, curvatures;
};

// The cross-entropy, with label smoothing.
RowLosses row_losses(const LabelledRows& block, View<const double> coefficients, double smoothing,
                     Executor& executor) {
  const Index n = block.rows.rows, k = coefficients.cols, n_classes = std::max<Index>(k, 2);
  RowLosses result{linalg::multiply(units_of(block), coefficients, executor), std::vector<double>(n),
                   std::vector<double>(n)};
  executor.for_each_range(n, 400.0 * n_classes, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      const auto row = result.errors.row(i);
      const std::vector<double> probabilities = train::probabilities(row);
      const Index top = std::ranges::max_element(probabilities) - probabilities.begin(),
                  skipped = n_classes - k;
      result.losses[i] = (top < skipped ? 0 : row[top - skipped]) - std::log(probabilities[top]);
      for (Index o = 0; o < k; ++o) {
        const double p = probabilities[skipped + o];
        const double target = std::lerp(block.rows(i, block.n_columns + o), 1.0 / n_classes, smoothing);
        result.losses[i] -= target * row[o];
        result.curvatures[i] += p * (1 - p);
        row[o] = target - p;
      }
    }
  });
  return result;
}

}  // namespace

lstsq::NormalEquations expand_log_loss(const LabelledRows& block, const Matrix<double>& center,
                                       Index n_unpenalized, double least_curvature, Executor& executor) {
  RowLosses rows = row_losses(block, center, 0, executor);
  // The sum over the classes bounds the curvature in any direction, and the softmax ignores one direction.
  const double n_directions = std::max<Index>(center.cols() - 1, 1);
  for (Index i = 0; i < block.rows.rows; ++i) {
    const double bound = rows.curvatures[i] + least_curvature;
    for (double& error : rows.errors.row(i)) error /= bound;
    rows.curvatures[i] = block.weights[i] * bound / n_directions;
  }
  lstsq::Design design = lstsq::stored_design(units_of(block), rows.errors);
  design.weights = rows.curvatures, design.n_unpenalized = n_unpenalized;
  return lstsq::normal_equations(design, executor);
}

Matrix<double> update_classifier(const LabelledRows& block, const Matrix<double>& center,
                                 const lstsq::NormalEquations& past, const lstsq::NormalEquations& both,
                                 double ridge, Executor& executor) {
  const Index p = center.rows(), k = center.cols(), n_penalized = (p - past.n_unpenalized) * k;
  // As if each class had half a row more, so that one that has not come yet keeps a finite score.
  const double smoothing = 0.5 * k / (both.n_rows + k);
  // A block that is a small part of the total weight moves the optimum little, and needs few iterations.
  optimize::Minimization problem{
      .function = {},
      .max_iterations = 4 + Index(80 * (1 - past.total_weight / both.total_weight)),
      .tolerance = 1e-4};
  problem.function = [&](std::span<const double> x, std::span<double> gradient) {
    RowLosses rows = row_losses(block, {x.data(), p, k}, smoothing, executor);
    for (Index i = 0; i < block.rows.rows; ++i)
      for (double& error : rows.errors.row(i)) error *= block.weights[i];
    const Matrix<double> descent = linalg::multiply(units_of(block).transposed(), rows.errors, executor);
    Matrix<double> step(p, k);
    std::ranges::transform(x, center.values(), step.data(), std::minus{});
    Matrix<double> grad_past = linalg::multiply(past.gram, step, executor);
    for (Index i = 0; i < n_penalized; ++i) grad_past.data()[i] += ridge * step.data()[i];
    std::ranges::transform(grad_past.values(), descent.values(), gradient.begin(), std::minus{});
    return dot(rows.losses, block.weights) + 0.5 * dot(step.values(), grad_past.values());
  };
  const linalg::Cholesky curvature =
      lstsq::factor_with_ridge(both, ridge + 1e-10 * both.gram(0, 0), 1e-10, executor);
  if (curvature.succeeded())
    problem.precondition = [&](std::span<double> vector) {
      curvature.solve({vector.data(), p, k}, executor);
    };
  std::vector<double> x(center.values().begin(), center.values().end());
  optimize::minimize(problem, x, executor);
  return Matrix<double>(View<const double>{x.data(), p, k});
}

}  // namespace rbfnet::stream
