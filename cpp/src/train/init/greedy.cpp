#include "train/init/greedy.hpp"

#include <cmath>

#include "train/init/centers.hpp"
#include "train/readout/readout.hpp"

namespace rbfnet::train {
namespace {

constexpr Index kCandidates = 1536, kRows = 8000;  // at least

// Cholesky's elimination on the normal equations leaves, for each column, what is orthogonal to those picked.
class Elimination {
 public:
  Elimination(lstsq::NormalEquations equations, Index most_steps)
      : equations_(std::move(equations)),
        factor_(most_steps, equations_.gram.rows()),
        lengths_(equations_.gram.rows()) {
    for (Index j = 0; j < factor_.cols(); ++j) lengths_[j] = equations_.gram(j, j);
  }

  // How much the residual's square would fall; 0 for a column that those picked already span.
  double gain(Index column, double ridge) const {
    if (!is_independent(column)) return 0;
    double square = 0;
    for (const double moment : equations_.moments.row(column)) square += moment * moment;
    return square / (lengths_[column] + ridge);
  }

  void pick(Index column, double ridge) {
    if (!is_independent(column)) return;
    const auto row = factor_.row(steps_);
    std::ranges::copy(equations_.gram.row(column), row.begin());
    for (Index step = 0; step < steps_; ++step) {
      const double overlap = factor_(step, column);
      for (Index j = 0; j < factor_.cols(); ++j) row[j] -= overlap * factor_(step, j);
    }
    const double root = std::sqrt(lengths_[column] + ridge);
    for (Index j = 0; j < factor_.cols(); ++j) {
      row[j] /= root;
      lengths_[j] -= row[j] * row[j];
      if (j == column) continue;
      for (Index o = 0; o < equations_.moments.cols(); ++o)
        equations_.moments(j, o) -= row[j] * equations_.moments(column, o) / root;
    }
    lengths_[column] = 0;
    ++steps_;
  }

 private:
  bool is_independent(Index column) const {
    return lengths_[column] > 1e-12 * equations_.gram(column, column);
  }

  lstsq::NormalEquations equations_;
  Matrix<double> factor_;
  std::vector<double> lengths_;  // squared
  Index steps_ = 0;
};

}  // namespace

Matrix<double> greedy_centers(model::Units shape, Index count, Study& study) {
  const FitOptions& options = study.options;
  shape.centers =
      Table(study.X).gather(distinct_rows(study.X, std::max(kCandidates, 2 * count), study.random));
  const Index n_candidates = shape.count();
  require_solvable(n_candidates);
  const data::Samples rows = study.sample.subsample(std::max(kRows, 2 * n_candidates), study.random);
  const Regressors regressors(shape, false, {}, options.degree.value_or(0), false, rows, study.executor);
  Elimination elimination(lstsq::normal_equations(regressors.design(rows), study.executor),
                          count + regressors.n_tail());
  for (Index j = 0; j < regressors.n_tail(); ++j) elimination.pick(n_candidates + j, 0);

  const double ridge = options.ridge.value_or(0);
  std::vector<Index> left = study.random.permutation(n_candidates), picked;
  while (std::ssize(picked) < count && !left.empty()) {
    study.executor.checkpoint();
    const auto best = std::ranges::max_element(left, {}, [&](Index j) { return elimination.gain(j, ridge); });
    elimination.pick(*best, ridge);
    picked.push_back(*best);
    left.erase(best);
  }
  return Table(shape.centers).gather(picked);
}

}  // namespace rbfnet::train
