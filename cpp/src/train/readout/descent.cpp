#include "train/readout/descent.hpp"

#include <cmath>
#include <deque>

#include "optimize/lbfgs.hpp"
#include "train/gradient/objective.hpp"
#include "train/readout/readout.hpp"

namespace rbfnet::train {
namespace {

constexpr Index kSlices = 16;

double mean_square_activation(const model::Units& units, const data::Samples& rows, Executor& executor) {
  constexpr Index kRows = 64;
  Random random(0);
  const Matrix<double> X = rows.select(random.sample(rows.size(), kRows)).features();
  Matrix<double> values(X.rows(), units.count());
  model::Activations(units, false, executor).write(X, values.view(), false, executor);
  return std::inner_product(values.data(), values.data() + values.size(), values.data(), 0.0) / values.size();
}

double least_squares_ridge(const model::Units& units, int degree, const Study& study) {
  constexpr Index kLeastRows = 2000, kRowsPerUnit = 4;
  Random random(0);
  const data::Samples rows =
      study.sample.subsample(std::max(kLeastRows, kRowsPerUnit * units.count()), random);
  return ReadoutProblem(units, rows, study.options, degree, std::nullopt, false, study.executor).ridge();
}

PerGroup<bool> output_groups(int degree) {
  PerGroup<bool> trained{};
  trained[kWeights] = true;
  trained[kSlopes] = degree == 1;
  trained[kBiases] = degree >= 0;
  return trained;
}

// The variables are a matrix with a column for each output: the weights, the bias, then the slopes.
class WeightProblem {
 public:
  WeightProblem(const model::Units& units, int degree, const data::Samples& rows, const Study& study)
      : study_(study),
        rows_(rows),
        degree_(degree),
        scaling_(scaling_for(units, study.scaling)),
        targets_(scaled_targets(degree, study)),
        network_(fixed_network(units)),
        data_(rows, scaling_, targets_),
        objective_(network_, study.loss, output_groups(degree),
                   std::min(kSlices, ceil_div(data_.n_blocks(), 8))),
        x_((units.count() + tail_size(degree, units.n_features())) * rows.n_outputs()) {
    if (degree >= 0) set_biases(network_, study.loss.first_bias(rows));
    exchange(x_, network_, [](double& variable, double& parameter) { variable = parameter; });
    if (study.options.solver == Solver::gradient) {
      if (!network_.normalize)
        unit_square_ = std::max(mean_square_activation(units, rows, study.executor), 1.0);
      return;
    }
    // The Gram matrix bounds the log loss's curvature, and takes the units' overlap out of the problem.
    const Regressors regressors(units, network_.normalize, network_.counts, std::min(degree, 0), false, rows,
                                study.executor);
    equations_ = lstsq::normal_equations(regressors.design(rows), study.executor);
  }

  void start_from(const model::Readout& readout) {
    set_outputs(network_, readout, scaling_, targets_);
    exchange(x_, network_, [](double& variable, double& parameter) { variable = parameter; });
  }

  // Goes on from the last solution.
  Index solve(double ridge, Index max_iterations, double tolerance) {
    const Index k = network_.n_outputs(), n_penalized = network_.count() * k;
    const double penalty = ridge / rows_.total_weight();
    optimize::Minimization problem{.function = {},
                                   .max_iterations = study_.options.max_iter.value_or(max_iterations),
                                   .tolerance = tolerance};
    problem.function = [&](std::span<const double> x, std::span<double> gradient) {
      double loss = evaluate(x, gradient);
      for (Index i = 0; i < n_penalized; ++i) {
        loss += penalty * x[i] * x[i];
        gradient[i] += 2 * penalty * x[i];
      }
      return loss;
    };
    std::optional<linalg::Cholesky> curvature;
    // A typical row's curvature is far below its bound, so the ridge counts for that much more.
    if (equations_)
      curvature = lstsq::factor_with_ridge(*equations_, 50 * ridge + 1e-10 * equations_->gram(0, 0), 1e-10,
                                           study_.executor);
    if (curvature && curvature->succeeded()) {
      problem.precondition = [&](std::span<double> vector) {
        curvature->solve({vector.data(), curvature->size(), k}, study_.executor);
        for (double& value : vector.first(curvature->size() * k)) value *= rows_.total_weight();
      };
    } else if (unit_square_ > 1) {
      problem.precondition = [&](std::span<double> vector) {
        for (double& value : vector.first(n_penalized)) value /= unit_square_;
      };
    }
    return optimize::minimize(problem, x_, study_.executor);
  }

  model::Readout readout() {
    exchange(x_, network_, [](double& variable, double& parameter) { parameter = variable; });
    model::Readout readout = to_readout(network_, scaling_, targets_, degree_);
    if (degree_ < 0) absorb_bias(readout);
    return readout;
  }

 private:
  // Dividing an output by its spread divides its weights too, so the ridge keeps its meaning.
  static data::TargetScaling scaled_targets(int degree, const Study& study) {
    data::TargetScaling targets = study.targets;
    // As in least squares, an automatic ridge pulls normalised units towards the mean, not towards 0.
    // Without a ridge, starting there just saves steps.
    const bool centers_targets = study.options.is_normalized() && study.options.ridge.value_or(0) == 0;
    if (degree < 0 && !centers_targets) std::ranges::fill(targets.origin, 0);
    return targets;
  }

  Network fixed_network(const model::Units& units) const {
    Network network = to_network(units, scaling_, rows_.n_outputs());
    network.has_slopes = degree_ == 1;
    network.normalize = study_.options.is_normalized();
    network.counts = unit_counts(units, rows_, study_.options, study_.executor);
    return network;
  }

  template <class Variables, class Visit>
  void exchange(Variables& x, Network& network, Visit visit) const {
    const Index m = network.count(), k = network.n_outputs(), d = network.n_features();
    for (Index i = 0; i < std::ssize(x); ++i) {
      const Index row = i / k, output = i % k;
      visit(x[i], row < m ? network.weights(row, output) : network.tail(output, row == m ? d : row - m - 1));
    }
  }

  double evaluate(std::span<const double> x, std::span<double> gradient) {
    exchange(x, network_, [](double variable, double& parameter) { parameter = variable; });
    objective_.values = objective_.layout().pack<double>(network_);
    const double loss = objective_.evaluate(data_, true, study_.executor);
    Network derivatives = network_;
    objective_.layout().unpack(objective_.gradient, derivatives);
    exchange(gradient, derivatives, [](double& variable, double derivative) { variable = derivative; });
    return loss;
  }

  const Study& study_;
  const data::Samples& rows_;
  int degree_;
  data::Scaling scaling_;
  data::TargetScaling targets_;
  Network network_;
  Batches<double> data_;
  Objective<double> objective_;
  std::vector<double> x_;
  std::optional<lstsq::NormalEquations> equations_;
  double unit_square_ = 1;  // bases that grow can dwarf the tail's columns, which would then never move
};

}  // namespace

Descent descend_weights(const model::Units& units, int degree, double ridge, const model::Readout& start,
                        const data::Samples& rows, const Study& study) {
  WeightProblem problem(units, degree, rows, study);
  if (!start.weights.empty()) problem.start_from(start);
  const Index n_iterations = study.loss.is_quadratic()
                                 ? problem.solve(ridge, 2000, 1e-10)
                                 : problem.solve(ridge, 300, rows.has_labels() ? 1e-6 : 1e-9);
  return {problem.readout(), n_iterations};
}

Validation validate_descent(const model::Units& units, int degree, const std::vector<data::Fold>& folds,
                            const Study& study) {
  std::deque<WeightProblem> problems;
  for (const data::Fold& fold : folds) problems.emplace_back(units, degree, fold.training, study);
  const auto validate_at = [&](double ridge) {
    std::vector<Matrix<double>> scores(folds.size());
    study.executor.for_each(std::ssize(folds), 1e9, [&](Index f) {
      // Most of a regression's loss may be noise that no weights can remove.
      study.all.has_labels() ? problems[f].solve(ridge, 60, 1e-3) : problems[f].solve(ridge, 150, 1e-6);
      scores[f] = predictions(model::Model(units, problems[f].readout(), study.executor), folds[f].validation,
                              study.executor);
    });
    Validation validation = study.loss.validate_outputs(std::move(scores), folds, study);
    validation.ridges = {ridge};
    return validation;
  };
  if (study.options.ridge) return validate_at(*study.options.ridge);

  Validation best;
  double ridge = study.sample.mean_weight();
  // Wide units and bases that grow can gain nothing over many decades of the ridge, and much below them.
  const double promising = least_squares_ridge(units, degree, study);
  for (int rises = 0, step = 0; (rises < 2 || ridge > promising) && step < 12; ridge /= 8, ++step) {
    Validation next = validate_at(ridge);
    rises = step == 0 || next.losses.mean() < 0.995 * best.losses.mean() ? 0 : rises + 1;
    if (rises == 0) best = std::move(next);
  }
  return best;
}

}  // namespace rbfnet::train
