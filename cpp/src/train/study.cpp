#include "train/study.hpp"

#include "data/clumps.hpp"
#include "train/policy.hpp"

namespace rbfnet::train {

Study::Study(const data::Samples& rows, data::Encoder::Pointer encoder, const FitOptions& options,
             const Loss& loss, std::optional<Index> size, Executor& executor)
    : encoder(encoder),
      all(rows.encoded(encoder)),
      options(options),
      loss(loss),
      size(size),
      executor(executor),
      random(options.seed),
      sample(all.subsample(sample_size(), random)),
      X(sample.features()),
      scaling(X),
      targets(loss.scaling(sample)),
      n_places(sample.size()),
      n_coordinates(X.cols()) {
  if (options.may_warp()) warps = normalizing_warps(X, options.n_numbers.value_or(X.cols()), executor);
  if (!warps.empty()) warps.resize(X.cols());
  if (!needs_folds()) {
    const std::vector<Index> clumps = data::find_clumps(scaling.standardize(X), executor);
    if (!clumps.empty()) sample = sample.with_groups(clumps), n_places = std::ranges::max(clumps) + 1;
  }
  folds_ = make_folds(sample, Random(options.seed));
}

Study::Study(const Study& other, data::Encoder::Pointer encoder, const FitOptions& options)
    : encoder(encoder),
      all(other.all.encoded(encoder)),
      options(options),
      loss(other.loss),
      size(other.size),
      executor(other.executor),
      random(other.random),
      sample(other.sample.encoded(encoder)),
      X(sample.features()),
      scaling(X),
      targets(other.targets),
      n_places(other.n_places),
      n_coordinates(other.n_coordinates),
      done_(other.done_) {
  for (const data::Fold& fold : other.folds_)
    folds_.push_back({fold.training.encoded(encoder), fold.validation.encoded(encoder)});
}

std::vector<data::Fold> Study::make_folds(const data::Samples& rows, Random random) const {
  using namespace policy::rows;
  if (!options.eval_set) {
    const Index n_parts = std::max(kParts, rows.size() / kMostHeldOut);
    // A group tells less than as many rows would, so groups get the folds of a smaller sample.
    return data::make_folds(rows, n_parts, n_folds(rows.has_groups() ? rows.size() / 2 : rows.size()),
                            random);
  }
  const data::Samples shuffled = rows.select(random.permutation(rows.size()));
  return {{shuffled, options.eval_set->subsample(kMostEvaluated, random).encoded(encoder)}};
}

Study Study::with_folds(const std::vector<data::Fold>& folds) const {
  Study other = *this;
  other.done_ = nullptr;
  other.folds_.clear();
  for (const data::Fold& fold : folds)
    other.folds_.push_back({fold.training.encoded(encoder), fold.validation.encoded(encoder)});
  return other;
}

Index Study::sample_size() const {
  using namespace policy::rows;
  const Index affordable = std::min(kMost, kMostCells / (all.n_features() + all.n_outputs()) + 1000);
  return std::max(affordable, kPerCenter * std::min(size.value_or(0), all.size()));
}

}  // namespace rbfnet::train
