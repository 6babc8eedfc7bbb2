#include "stream/learner.hpp"

namespace rbfnet::stream {

void Statistics::merge(const Statistics& other, Executor& executor) {
  summary.merge(other.summary, executor);
  bounds.include(other.bounds.least, other.bounds.most);
  train::require_squarable(summary.equations.is_finite());
}

data::Samples Problem::prepare(const data::Samples& samples) const {
  return (settings.weight_unit == 1 ? samples : samples.in_weight_units(settings.weight_unit))
      .encoded(encoder);
}

Statistics Problem::no_rows(bool with_r_factor) const {
  const Index k = std::ssize(regressors.target_origin());
  return {lstsq::empty_summary(regressors.n_columns(), k, regressors.n_tail(), with_r_factor, settings.ridge),
          data::TargetBounds(k)};
}

}  // namespace rbfnet::stream
