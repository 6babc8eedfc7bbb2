#include "stream/softmax.hpp"

#include "stream/log_loss.hpp"

namespace rbfnet::stream {
namespace {

// The floor is higher until all classes are seen, or the confident early rows would carry almost no weight.
double least_curvature(const data::TargetBounds& bounds) {
  const bool has_every_class = std::ranges::min(bounds.ranges()) > 0;
  return (has_every_class ? 0.01 : 0.08) * std::min<Index>(bounds.most.size(), 2);
}

// Once the centre is at the minimum, the expansion has only its quadratic term.
void drop_gradient(lstsq::NormalEquations& equations) {
  std::ranges::fill(equations.moments.values(), 0);
  std::ranges::fill(equations.target_squares, 0);
}

class SoftmaxLearner final : public Learner {
 public:
  SoftmaxLearner(std::shared_ptr<const Problem> problem, Statistics total, Matrix<double> center)
      : Learner(std::move(problem), std::move(total)), center_(std::move(center)) {}

  Matrix<double> center() const override { return center_; }
  Index batch_size() const override { return chunk_size() / 2; }

  Pointer with_rows(const data::Samples& samples, Executor& executor) const override {
    auto next = std::make_shared<SoftmaxLearner>(*this);
    for_each_chunk(samples, executor, [&](const data::Samples& chunk, const LabelledRows& rows) {
      Statistics total{{}, data::TargetBounds(chunk)};
      total.bounds.include(next->total_.bounds.least, next->total_.bounds.most);
      total.summary.equations = next->expand(rows, total.bounds, executor);
      drop_gradient(total.summary.equations);
      total.merge(next->total_, executor);
      next->center_ = update_classifier(rows, next->center_, next->total_.summary.equations,
                                        total.summary.equations, problem_->settings.ridge, executor);
      next->total_ = std::move(total);
    });
    return next;
  }

  Statistics summarize(const data::Samples& samples, Executor& executor) const override {
    Statistics sums{problem_->no_rows().summary, data::TargetBounds(samples)};
    for_each_chunk(samples, executor, [&](const data::Samples&, const LabelledRows& rows) {
      sums.summary.equations += expand(rows, total_.bounds, executor);
    });
    return sums;
  }

  Pointer with_statistics(Statistics added, Executor& executor) const override {
    added.merge(total_, executor);
    return std::make_shared<SoftmaxLearner>(problem_, std::move(added), center_);
  }

  // Takes the Newton step that `with_statistics` has left pending, if any.
  std::pair<Solution, Pointer> solve(Executor& executor) const override {
    const auto& [units, regressors, settings, encoder] = *problem_;
    lstsq::LeastSquares step = total_.summary.solve(settings.ridge, executor);
    // The expansion is half a square, so its ridge is twice the loss's.
    train::Report report{.degree = settings.degree, .ridge = settings.ridge * settings.weight_unit / 2};
    report.describe(step);
    auto next = std::make_shared<SoftmaxLearner>(problem_, total_, std::move(step.coefficients));
    linalg::add_to(next->center_.values(), center_.values());
    drop_gradient(next->total_.summary.equations);
    model::Readout readout = regressors.readout(next->center_);
    readout.ranges = std::vector(readout.bias.size(), train::kScoreRange);
    return {Solution{model::Model(units, std::move(readout), executor, encoder), std::move(report)}, next};
  }

 private:
  Index chunk_size() const {
    constexpr Index kMostRows = 8192, kMostCells = 1 << 22;
    return std::clamp(kMostCells / (center_.rows() + center_.cols()), linalg::kBlockSide, kMostRows);
  }

  // Chunks are interleaved, so that each is a fair sample of rows that come sorted.
  void for_each_chunk(const data::Samples& samples, Executor& executor, auto visit) const {
    const Index n_chunks = ceil_div(samples.size(), chunk_size());
    for (Index first = 0; first < n_chunks; ++first) {
      std::vector<Index> positions;
      for (Index i = first; i < samples.size(); i += n_chunks) positions.push_back(i);
      const data::Samples chunk = problem_->prepare(samples.select(positions));
      std::vector<double> weights(chunk.size());
      for (Index i = 0; i < chunk.size(); ++i) weights[i] = chunk.weight(i);
      lstsq::Design design = problem_->regressors.design(chunk);
      design.weights = {};
      visit(chunk, LabelledRows{design.store(executor), weights, center_.rows()});
    }
  }

  lstsq::NormalEquations expand(const LabelledRows& rows, const data::TargetBounds& seen,
                                Executor& executor) const {
    return expand_log_loss(rows, center_, problem_->regressors.n_tail(), least_curvature(seen), executor);
  }

  Matrix<double> center_;
};

}  // namespace

Learner::Pointer softmax_learner(Problem problem, Statistics total, Matrix<double> center) {
  return std::make_shared<SoftmaxLearner>(std::make_shared<Problem>(std::move(problem)), std::move(total),
                                          std::move(center));
}

Learner::Pointer softmax_learner(Problem problem, Matrix<double> center, const data::Samples& sample,
                                 double total_weight, Executor& executor) {
  Statistics sums{problem.no_rows().summary, data::TargetBounds(sample)};
  const Learner::Pointer empty = softmax_learner(std::move(problem), std::move(sums), std::move(center));
  sums = empty->summarize(sample, executor);
  lstsq::NormalEquations& equations = sums.summary.equations;
  drop_gradient(equations);
  const double factor = total_weight / sample.total_weight();
  for (double& sum : equations.gram.values()) sum *= factor;
  equations.total_weight *= factor;
  return empty->with_statistics(std::move(sums), executor);
}

}  // namespace rbfnet::stream
