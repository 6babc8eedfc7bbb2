#include "train/readout/validation.hpp"

#include <algorithm>
#include <cmath>

#include "optimize/lbfgs.hpp"

namespace rbfnet::train {
namespace {

// Calls `visit(outputs, samples, row, weight)` on each held-out row. The weights' mean is 1.
template <class Outputs, class Visit>
void for_each_row(Outputs& outputs, const std::vector<data::Fold>& folds, Visit visit) {
  double n_rows = 0, total_weight = 0;
  for (const data::Fold& fold : folds) {
    n_rows += fold.validation.size();
    total_weight += fold.validation.total_weight();
  }
  for (std::size_t f = 0; f < folds.size(); ++f) {
    const data::Samples& rows = folds[f].validation;
    for (Index i = 0; i < rows.size(); ++i)
      visit(outputs[f].row(i), rows, i, rows.weight(i) / total_weight * n_rows);
    checkpoint_current_call();
  }
}

Index count_rows(const FoldOutputs& outputs) {
  Index count = 0;
  for (const Matrix<double>& each : outputs) count += each.rows();
  return count;
}

// Without label smoothing, rows that are all classified right would ask for certainty.
double smoothed_label(Index label, Index c, Index n_classes, Index n_rows) {
  return std::lerp(double(c == label), 1.0 / n_classes, 1.0 / (n_rows + 2));
}

}  // namespace

void Calibration::apply(model::Readout& readout) const {
  for (const std::span<double> values :
       {readout.weights.values(), std::span(readout.bias), readout.linear.values()})
    for (double& value : values) value *= inverse_temperature;
  for (std::size_t o = 0; o < biases.size(); ++o) readout.bias[o] += biases[o];
}

std::vector<double> probabilities(std::span<const double> scores, double inverse_temperature) {
  std::vector<double> shares(scores.size() == 1);
  shares.insert(shares.end(), scores.begin(), scores.end());
  const double largest = std::ranges::max(shares);
  double total = 0;
  for (double& share : shares)
    total += share = std::exp(std::max(inverse_temperature * (share - largest), -700.0));
  for (double& share : shares) share /= total;
  return shares;
}

Matrix<double> predictions(const model::Model& model, const data::Samples& samples, Executor& executor) {
  Matrix<double> outputs(samples.size(), model.n_outputs());
  model.predict<double>(samples.features(), outputs.view(), executor);
  return outputs;
}

// Several outputs count by the fourth roots of their squared errors. In a plain mean a noisy output would
// hide a clean one, and in a mean of logarithms an exact one would hide all others.
Validation validate_values(const FoldOutputs& predictions, const std::vector<data::Fold>& folds,
                           const data::TargetScaling& targets) {
  const Index n = count_rows(predictions), k = predictions[0].cols();
  Validation validation{.losses = {}, .residuals = Matrix<double>(n, k)};
  std::vector<double> weights, errors(k);
  for_each_row(predictions, folds, [&](auto outputs, const data::Samples& rows, Index i, double weight) {
    for (Index o = 0; o < k; ++o) {
      const double residual = validation.residuals(std::ssize(weights), o) = rows.target(i, o) - outputs[o];
      errors[o] += weight * std::pow(residual / targets.unit(o), 2) / n;
    }
    weights.push_back(weight);
  });
  double mean_root = 0;
  for (Index o = 0; o < k; ++o) {
    mean_root += std::pow(errors[o], 0.25) / k;
    validation.error = std::hypot(validation.error, targets.unit(o) * std::sqrt(errors[o] / k));
  }
  validation.losses.rows.resize(n);
  for (Index o = 0; o < k; ++o) {
    const double factor = errors[o] == 0 ? 0 : std::pow(mean_root, 3) / std::pow(errors[o], 0.75) / k;
    for (Index i = 0; i < n; ++i)
      validation.losses.rows[i] +=
          factor * weights[i] * std::pow(validation.residuals(i, o) / targets.unit(o), 2);
  }
  return validation;
}

Validation validate_values(const FoldOutputs& predictions, const std::vector<data::Fold>& folds,
                           const data::TargetScaling& targets,
                           const std::function<double(double, double, Index)>& loss) {
  Validation validation = validate_values(predictions, folds, targets);
  validation.losses.rows.clear();
  for_each_row(predictions, folds, [&](auto outputs, const data::Samples& rows, Index i, double weight) {
    double& sum = validation.losses.rows.emplace_back();
    for (Index o = 0; o < std::ssize(outputs); ++o)
      sum += weight * loss(rows.target(i, o), outputs[o], o) / outputs.size();
  });
  return validation;
}

Validation validate_scores(const FoldOutputs& scores, const std::vector<data::Fold>& folds) {
  const Index n = count_rows(scores);
  // The log loss is convex in the factor, so bisection on its slope finds the least.
  double low = 1.0 / 16, high = 4;
  for (int step = 0; step < 7; ++step) {
    double slope = 0;
    for_each_row(scores, folds, [&](auto row, const data::Samples& rows, Index i, double weight) {
      const std::vector<double> shares = probabilities(row, std::sqrt(low * high));
      const Index n_classes = std::ssize(shares), first = n_classes - std::ssize(row);
      for (Index c = first; c < n_classes; ++c)
        slope += weight * row[c - first] * (shares[c] - smoothed_label(rows.label(i), c, n_classes, n));
    });
    (slope > 0 ? high : low) = std::sqrt(low * high);
  }

  // Choices are compared by the Brier score, which a few confident mistakes cannot dominate.
  Validation validation{.losses = {}, .calibration = {std::sqrt(low * high)}};
  for_each_row(scores, folds, [&](auto row, const data::Samples& rows, Index i, double weight) {
    const std::vector<double> shares = probabilities(row, validation.calibration.inverse_temperature);
    validation.losses.rows.push_back(weight * (dot(shares, shares) - 2 * shares[rows.label(i)] + 1));
    validation.error -= weight * std::log(shares[rows.label(i)]) / n;
  });
  return validation;
}

// Platt's scaling. The variables are the logarithm of the slope, then the log odds at an even share.
Validation validate_shares(FoldOutputs shares, const std::vector<data::Fold>& folds, Executor& executor) {
  constexpr double kLogSlope = 1.6,
                   kDeviation = 1.5;  // of the priors: 1.6 matches the logistic near even odds
  const Index n = count_rows(shares), k = shares[0].cols(), n_classes = std::max<Index>(k, 2);
  std::vector<double> scores(k);
  const auto score = [&](std::span<const double> x, std::span<const double> row) {
    const double slope = std::exp(kLogSlope + x[0]);
    for (Index o = 0; o < k; ++o) scores[o] = slope * (row[o] - 1.0 / n_classes) + x[1 + o];
  };
  const auto cost = [&](std::span<const double> x, std::span<double> gradient) {
    double sum = dot(x, x) / (2 * kDeviation * kDeviation);
    std::ranges::transform(x, gradient.begin(),
                           [&](double value) { return value / (kDeviation * kDeviation); });
    for_each_row(shares, folds, [&](auto row, const data::Samples& rows, Index i, double weight) {
      score(x, row);
      const std::vector<double> chances = probabilities(scores);
      sum -= weight * std::log(chances[0]);
      for (Index o = 0; o < k; ++o) {
        const Index c = o + n_classes - k;
        const double label = smoothed_label(rows.label(i), c, n_classes, n),
                     miss = weight * (chances[c] - label);
        sum -= weight * label * (scores[o] - (k > 1 ? scores[0] : 0));
        gradient[0] += miss * (scores[o] - x[1 + o]);
        gradient[1 + o] += miss;
      }
    });
    return sum;
  };
  std::vector<double> x(k + 1);
  optimize::minimize(
      {.function = cost, .max_iterations = 40, .least_gain = 0.1, .window = 3, .max_step = 1.0}, x, executor);
  for_each_row(shares, folds, [&](auto row, const data::Samples&, Index, double) {
    score(x, row);
    std::ranges::copy(scores, row.begin());
  });
  Validation validation = validate_scores(shares, folds);
  auto& [factor, biases] = validation.calibration;
  score(x, std::vector<double>(k));
  for (const double at_zero : scores) biases.push_back(factor * at_zero);
  factor *= std::exp(kLogSlope + x[0]);
  return validation;
}

}  // namespace rbfnet::train
