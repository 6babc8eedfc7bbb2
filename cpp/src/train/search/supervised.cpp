#include "train/search/supervised.hpp"

#include <algorithm>
#include <cmath>

#include "train/init/covariance.hpp"
#include "train/policy.hpp"
#include "train/readout/readout.hpp"
#include "train/search/candidate.hpp"
#include "train/search/cost.hpp"
#include "train/search/screening.hpp"
#include "train/search/trials.hpp"

namespace rbfnet::train {
namespace {

using namespace policy::network;
using policy::kMargin;

int first_degree(const FitOptions& options) {
  return options.degree.value_or(options.has_scores && !options.is_normalized() ? 1 : plain_degree(options));
}

// Coordinate search: the form first, on a small network, then the decay, the size and the polish.
class Search {
 public:
  // Tries the forms.
  explicit Search(Study& study) : study_(study), options_(study.options), trials_(study) {
    const Index n = study.sample.size(), size = study.size.value_or(first_size(n));
    std::vector<Hyperparameters> candidates = forms(size);
    if (size >= kDearSize) {
      candidates.resize(1);
      is_settled_ = true;
    } else if (study_.loss.is_quadratic() ||
               (n * study.sample.n_outputs() <= kCheapLogistic && !allows_process(study))) {
      fixed_ = trials_.self_organized();
      is_settled_ = study_.loss.is_quadratic() && fixed_has_form() && fixed_->losses().mean() < kExact;
      if (is_settled_) candidates.clear();
    }
    for (Trial& trial : trials_.train(candidates)) offer(std::move(trial));
  }

  const Trial& leader() const {
    // The best of many trials looks better than it is, so it has to win clearly.
    const bool keeps_fixed =
        !best_ || (fixed_ && fixed_has_form() && !best_->losses().beat(fixed_->losses(), kMargin));
    return keeps_fixed ? *fixed_ : *best_;
  }

  Trials& trials() { return trials_; }

  void tune() {
    if (is_settled_) return;
    if (!options_.degree && best_->params.degree == 1)
      offer(train_with([](Hyperparameters& params) { params.degree = 0; }), kMargin);
    tune_decay();
    if (!study_.size) choose_size();
    if (study_.loss.is_quadratic() && leader().losses().mean() < kSmooth) polish();
  }

 private:
  // Whether the self-organised layer has the covariance that was asked for.
  bool fixed_has_form() const {
    return options_.covariance <= Covariance::diagonal || !trials_.trainer().free()[kShapes];
  }

  // The forms that the options allow, the most promising first.
  std::vector<Hyperparameters> forms(Index size) {
    const Hyperparameters plain{.size = size,

                                .decay = options_.has_scores && study_.all.has_labels() ? kTableDecay : 1,
                                .degree = first_degree(options_)};
    const auto form = [&](LocalMetric local, bool has_projection, double width = 1) {
      Hyperparameters params = plain;
      params.form = {has_projection, local};
      params.width = width;
      return params;
    };
    const Index d = study_.X.cols();
    const PerGroup<bool>& free = trials_.trainer().free();
    if (!free[kShapes] || d == 1 || !options_.inv_cov.empty())
      return {plain, form(LocalMetric::scalar, false, kWide)};
    // The metric alone, on wide units that stay put, has the fewest numbers to learn from few or noisy rows.
    const auto stiff = [&](bool has_projection) {
      Hyperparameters params = form(LocalMetric::scalar, has_projection, kWide);
      params.moves_units = false;
      return params;
    };
    switch (options_.covariance) {
      case Covariance::diagonal: return {plain, stiff(false)};
      case Covariance::full: return {form(LocalMetric::scalar, true), stiff(true)};
      case Covariance::local_diagonal:
        return {form(LocalMetric::diagonal, false), form(LocalMetric::diagonal, false, kWide)};
      case Covariance::local_full:
        return {form(LocalMetric::full, false), form(LocalMetric::full, false, kWide)};
      default: break;
    }
    std::vector<Hyperparameters> candidates{
        form(d <= kMaxLocalFeatures ? LocalMetric::diagonal : LocalMetric::scalar, false)};
    if (trials_.trainer().fits_own_axes(2 * size)) candidates.push_back(form(LocalMetric::diagonal, true));
    if (options_.norm == Norm::euclidean || d <= kMaxLocalFeatures)
      candidates.push_back(form(LocalMetric::scalar, true, kWide));
    candidates.push_back(stiff(false));
    return candidates;
  }

  // Keeps a trial that beats the best so far.
  bool offer(Trial trial, double margin = 0) {
    const bool is_better = !best_ || trial.losses().beat(best_->losses(), margin);
    if (is_better) best_ = std::move(trial);
    return is_better;
  }

  template <class Change>
  Trial train_with(Change change) {
    Hyperparameters params = best_->params;
    change(params);
    return trials_.train({params})[0];
  }

  void tune_decay() {
    Hyperparameters firmer = best_->params, looser = firmer;
    firmer.decay *= kDecayStep;
    looser.decay /= kDecayStep;
    auto trials = trials_.train({firmer, looser});
    const bool goes_firmer = trials[0].losses().beat(trials[1].losses());
    bool has_gained = offer(std::move(trials[!goes_firmer]));
    for (int step = 0; step < kMoreDecaySteps && has_gained; ++step) {
      Trial trial = train_with(
          [&](Hyperparameters& params) { params.decay *= goes_firmer ? kDecayStep : 1 / kDecayStep; });
      has_gained = trial.losses().beat(best_->losses(), 2 * kMargin);
      offer(std::move(trial));
    }
  }

  bool can_double(const Trial& trial) const {
    const Hyperparameters& params = trial.params;
    const bool has_own_axes = params.form.has_projection && params.form.local == LocalMetric::diagonal;
    return trial.networks[0].count() == params.size &&
           2 * params.size <=
               std::min(kLargestSize / (options_.has_scores ? 2 : 1), study_.sample.size() / kRowsPerUnit) &&
           (!has_own_axes || trials_.trainer().fits_own_axes(2 * params.size));
  }

  void choose_size() {
    const Index first = best_->params.size;
    while (can_double(*best_) && offer(trials_.doubled(*best_), kMargin)) {
    }
    if (best_->params.size == first) shrink();
  }

  void shrink() {
    const data::Losses reference = best_->losses();
    while (best_->params.size > kSmallestSize) {
      Trial smaller = train_with([](Hyperparameters& params) { params.size /= 2; });
      if (reference.beat(smaller.losses(), kMargin) || smaller.losses().mean() > kMostLost * reference.mean())
        break;
      best_ = std::move(smaller);
    }
  }

  void polish() {
    Hyperparameters freed = best_->params;
    if (auto trial = trials_.polished(*best_, freed)) offer(std::move(*trial));
    freed.size = fixed_->params.size;
    freed.degree = fixed_->params.degree;
    freed.moves_units = true;
    freed.width = 1;
    if (auto trial = trials_.polished(*fixed_, freed)) offer(std::move(*trial));
  }

  Study& study_;
  const FitOptions& options_;

  Trials trials_;
  std::optional<Trial> fixed_, best_;  // the self-organised layer, and the best trained one
  bool is_settled_ = false;
};

}  // namespace

bool calls_for_supervision(const Study& study) {
  const PerGroup<bool> free = free_groups(study.options);
  return (free[kCenters] || free[kScales] || free[kArd]) && study.sample.size() >= kLeastRows;
}

Supervised supervise(Study& study) {
  auto search = std::make_shared<Search>(study);
  std::shared_ptr<NarrowStudy> narrow;
  if (std::vector<Index> features = screen_features(study); !features.empty()) {
    study.say("trying the ", features.size(), " features that matter on their own");
    narrow = std::make_shared<NarrowStudy>(study, std::move(features));
    auto narrow_search = std::make_shared<Search>(narrow->study());

    if (narrow_search->leader().losses().beat(search->leader().losses(), kScreeningMargin)) {
      search = std::move(narrow_search);
    } else {
      narrow_search = nullptr, narrow = nullptr;
    }
  }
  search->tune();
  const auto finish = [&options = study.options, narrow, search] {
    LayerChoice choice = search->trials().finish(search->leader());
    if (narrow) choice.units = narrow->widen(std::move(choice.units));
    if (!keeps_estimate(options)) choice.units = express(std::move(choice.units), options);
    return choice;
  };
  const Trial& leader = search->leader();
  const double work =
      leader.networks.empty() ? prediction_work(leader.initial, study) : prediction_work(leader.networks[0]);
  return {leader.losses(), work, search->trials().history(), finish};
}

Validation pilot(Study& study, std::string_view name) {
  study.say("trying ", name);
  const bool is_wide = study.X.cols() > kMaxLocalFeatures;
  const Hyperparameters params{
      .size = std::min(study.size.value_or(first_size(study.sample.size())), policy::warps::kPilotSize),
      .form = {false, is_wide ? LocalMetric::scalar : LocalMetric::diagonal},
      .degree = first_degree(study.options),
      .effort = policy::warps::kPilotEffort};
  return Trials(study).train({params})[0].validation;
}

}  // namespace rbfnet::train
