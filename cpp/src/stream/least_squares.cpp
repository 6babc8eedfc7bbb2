#include "stream/least_squares.hpp"

#include <cmath>

namespace rbfnet::stream {
namespace {

// Conditioning worsens as rows outweigh the ridge, so it is judged for a long stream from the start.
bool is_ill_conditioned(const lstsq::RowSummary& summary, double ridge, Index n_rows, Executor& executor) {
  constexpr Index kLongStream = 100'000;
  const double growth = std::max(1.0, double(std::max(n_rows, kLongStream)) / summary.equations.n_rows);
  return summary.needs_r_factor(ridge, growth, executor);
}

class LeastSquaresLearner final : public Learner {
 public:
  using Learner::Learner;

  Index batch_size() const override { return 1 << 15; }

  Pointer with_rows(const data::Samples& samples, Executor& executor) const override {
    return with_statistics(summarize(samples, executor), executor);
  }

  Statistics summarize(const data::Samples& given, Executor& executor) const override {
    const data::Samples samples = problem_->prepare(given);
    return {lstsq::summarize(problem_->regressors.design(samples), total_.summary.has_r_factor(), executor),
            data::TargetBounds(samples)};
  }

  Pointer with_statistics(Statistics added, Executor& executor) const override {
    added.merge(total_, executor);
    // The R factor costs twice what the equations do, and may be needless now that there are more rows.
    if (total_.summary.has_r_factor() &&
        !is_ill_conditioned(added.summary, problem_->settings.ridge, 0, executor))
      added.summary.r_factor = {};
    return std::make_shared<LeastSquaresLearner>(problem_, std::move(added));
  }

  std::pair<Solution, Pointer> solve(Executor& executor) const override {
    const auto& [units, regressors, settings, encoder] = *problem_;
    const lstsq::RowSummary& summary = total_.summary;
    const double ridge = settings.revises_ridge && !summary.has_r_factor()
                             ? summary.revise_ridge(settings.ridge, executor)
                             : settings.ridge;
    const lstsq::LeastSquares solution = summary.solve(ridge, executor);
    model::Readout readout = regressors.readout(solution.coefficients);
    readout.ranges = total_.bounds.ranges();
    train::Report report{.degree = settings.degree, .ridge = ridge * settings.weight_unit};
    report.describe(solution);
    const std::vector<double> errors = summary.expected_errors(ridge, executor);
    if (!errors.empty())
      report.validation_error = std::sqrt(std::reduce(errors.begin(), errors.end()) / errors.size());
    return {Solution{model::Model(units, std::move(readout), executor, encoder), std::move(report), errors},
            shared_from_this()};
  }
};

}  // namespace

Learner::Pointer least_squares_learner(Problem problem, Statistics total) {
  return std::make_shared<LeastSquaresLearner>(std::make_shared<Problem>(std::move(problem)),
                                               std::move(total));
}

bool needs_r_factor(const Learner& learner, Index n_rows, Executor& executor) {
  const Settings& settings = learner.problem().settings;
  // An automatic ridge can rise instead.
  return !settings.revises_ridge &&
         is_ill_conditioned(learner.total().summary, settings.ridge, n_rows, executor);
}

}  // namespace rbfnet::stream
