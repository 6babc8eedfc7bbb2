#include "train/search/trials.hpp"

#include <cmath>
#include <iomanip>

#include "runtime/host.hpp"
#include "train/init/covariance.hpp"
#include "train/policy.hpp"
#include "train/readout/descent.hpp"
#include "train/readout/readout.hpp"
#include "train/search/cost.hpp"
#include "train/search/polish.hpp"
#include "train/search/pruning.hpp"

namespace rbfnet::train {
namespace {

using namespace policy::network;

// Training starts from the features' scales alone: whitening would magnify directions that hold only noise.
Covariance starting_form(const FitOptions& options) {
  return keeps_estimate(options) || options.covariance <= Covariance::spherical ? options.covariance
                                                                                : Covariance::diagonal;
}

void keep_stages(History& history, const Trial& trial) {
  if (trial.stages.empty()) return;
  history.traced = trial.number;
  history.stages = trial.stages;
}

}  // namespace

int self_organized_degree(const model::Units& units, Study& study) {
  const FitOptions& options = study.options;
  if (options.degree || !study.loss.is_quadratic()) return options.degree.value_or(plain_degree(options));
  const data::Samples rows = study.folds()[0].training.subsample(kPolishedRows, study.random);
  return ReadoutProblem(units, rows, options, {}, options.ridge, false, study.executor).degree();
}

Trials::Trials(Study& study)
    : study_(study), trainer_(study), organizer_(study, starting_form(study.options)), folds_(study.folds()) {
  for (const data::Fold& fold : folds_)
    training_.emplace_back(fold.training, trainer_.scaling(), study.targets);
}

void Trials::record(Trial& trial) {
  const std::string_view methods[] = {"self-organised, ", "", "polished, "};
  const double error = study_.loss.shown(trial.losses().mean());
  trial.number = std::ssize(history_.trials);
  std::string network = concat(methods[int(trial.method)], trial.params.describe());
  study_.say(network, ": ", study_.loss.score_name(), " ", std::setprecision(4), error);
  history_.trials.push_back({std::move(network), trial.params.size, error});
  if (!history_.traced || error < history_.trials[*history_.traced].error) keep_stages(history_, trial);
}

void Trials::add_stage(std::vector<History::Stage>& stages, std::string name, const Trace& trace) const {
  if (!trace.empty())
    stages.push_back(as_stage(std::move(name), trace, study_.loss, study_.sample.n_outputs()));
}

// `train(trial, fold, random, trace)` returns the network. One that has diverged leaves its trial without
// losses.
template <class Train>
void Trials::run(std::vector<Trial>& trials, Train train) {
  const Index n_folds = std::ssize(folds_), n_trials = std::ssize(trials);
  for (Trial& trial : trials) trial.networks.resize(n_folds);
  const std::uint64_t seed = study_.random.bits();
  study_.executor.for_each_nested(n_trials * n_folds, [&](Index task) {
    const Index t = task / n_folds, f = task % n_folds;
    Trial& trial = trials[t];
    Random random(seed + f);
    Trace trace;
    trial.networks[f] = train(trial, f, random, trace);
    if (f == 0)
      add_stage(trial.stages,
                trial.method == Trial::Method::polished ? "polish" : concat(trial.params.size, " centres"),
                trace);
  });

  study_.executor.for_each_nested(n_trials, [&](Index t) {
    Trial& trial = trials[t];
    if (!std::ranges::all_of(trial.networks, is_sound)) return;
    std::vector<FoldNetwork> trained;
    for (Index f = 0; f < n_folds; ++f)
      trained.push_back({&folds_[f], &trainer_.scaling(), trial.networks[f],
                         trainer_.units(trial.networks[f], trial.initial)});
    trial.validation = study_.loss.validate(trained, trial.params.degree, study_);
  });
  for (Trial& trial : trials) record(trial);
}

const model::Units& Trials::initial_units(Index size) {
  auto [entry, is_new] = initial_units_.try_emplace(size);
  if (is_new) entry->second = organizer_.initial_units(size);
  if (is_new && keeps_estimate(study_.options)) entry->second = express(entry->second, study_.options);
  return entry->second;
}

std::vector<Trial> Trials::train(const std::vector<Hyperparameters>& candidates) {
  std::vector<Trial> trials;
  for (const Hyperparameters& params : candidates) {
    const Index d = study_.X.cols();
    if (params.form.local == LocalMetric::full)
      require_memory(8.0 * (2 * std::ssize(folds_) + 6) * params.size * d * d,
                     concat("training a ", d, " × ", d, " matrix for each of ", params.size, " centres"),
                     "use fewer centres or a shared covariance");
    if (params.form.has_projection) trainer_.prepare_projection();
    trials.push_back({params, Trial::Method::adam, initial_units(params.size)});
  }
  run(trials, [&](const Trial& trial, Index fold, Random& random, Trace& trace) {
    const Schedule schedule = trainer_.schedule(trial.params, trial.initial, training_[fold].n_rows());
    return adamw(trainer_.start(trial.initial, trial.params), study_.loss, training_[fold], schedule, random,
                 trace, study_.executor);
  });
  return trials;
}

Trial Trials::doubled(const Trial& trial) {
  Hyperparameters params = trial.params;
  params.size *= 2;

  if (!trainer_.can_split(params)) return train({params})[0];
  std::vector<Trial> trials{{params, Trial::Method::adam, trial.initial}};
  trials[0].stages = trial.stages;
  run(trials, [&](const Trial&, Index fold, Random& random, Trace& trace) {
    Schedule schedule = trainer_.schedule(params, trial.initial, training_[fold].n_rows());
    schedule.n_steps = Index(std::ceil(policy::adam::kStepsAfterSplit * schedule.n_steps));
    return adamw(split(trial.networks[fold], policy::adam::kSplitDistance * schedule.rates[kCenters], random),
                 study_.loss, training_[fold], schedule, random, trace, study_.executor);
  });
  return trials[0];
}

Trial Trials::self_organized() {
  const FitOptions& options = study_.options;
  model::Units units =
      study_.size ? organizer_.organize(*study_.size) : organizer_.organize_any_size(kNeededGain);
  if (keeps_estimate(options)) units = express(std::move(units), options);
  const Hyperparameters params{
      .size = units.count(), .moves_units = false, .degree = self_organized_degree(units, study_)};
  Trial trial{params, Trial::Method::self_organized, units};
  trial.validation = study_.loss.validate_fixed(units, params.degree, study_);
  record(trial);
  return trial;
}

Index Trials::polish_iterations(const Hyperparameters& params) const {
  const Index affordable = affordable_polish(
      trainer_, params,
      std::min(kPolishedRows, study_.sample.size()) * std::max<Index>(std::ssize(folds_) / 2, 1));
  return std::min(affordable, study_.options.max_iter.value_or(affordable));
}

std::optional<Trial> Trials::polished(const Trial& trial, const Hyperparameters& params) {
  const Index n_iterations = polish_iterations(params);
  if (n_iterations < kLeastPolish) return {};
  if (params.form.has_projection) trainer_.prepare_projection();
  std::vector<Trial> trials{{params, Trial::Method::polished, trial.initial}};
  trials[0].stages = trial.stages;
  run(trials, [&](const Trial&, Index fold, Random& random, Trace& trace) {
    const Network start =
        trial.method == Trial::Method::adam ? trial.networks[fold] : trainer_.start(trial.initial, params);
    return polish(start, trial.initial, params, folds_[fold].training.subsample(kPolishedRows, random),
                  n_iterations, trainer_, study_, trace);
  });
  return trials[0];
}

// The mean of several networks has less variance. They share their map, so that the mean is one network.
Network Trials::with_more_members(Network first, const Trial& trial, const Batches<float>& data) {
  const double most_work = (study_.options.has_scores ? kTableWork : 1) * policy::kCheapWork;
  const Index count =
      std::min({kMostMembers, kLargestSize / first.count(), Index(most_work / prediction_work(first))});
  if (count < 2) return first;
  Schedule schedule = trainer_.schedule(trial.params, trial.initial, data.n_rows());
  schedule.rates[kArd] = schedule.rates[kProjection] = 0;
  std::vector<Network> members(count, first);
  const std::uint64_t seed = study_.random.bits();
  study_.executor.for_each_nested(count - 1, [&](Index i) {
    Random random(seed + i);
    Trace trace;
    // Each starts on other rows, with units as wide as the first's.
    Network start = first;
    const Matrix<double> rows = Table(study_.X).gather(random.sample(study_.X.rows(), first.count()));
    if (rows.rows() == first.count()) start.centers = trainer_.scaling().standardize(rows);
    std::ranges::fill(start.weights.values(), 0);
    trainer_.start_tail(start, trial.params);
    members[i + 1] = adamw(start, study_.loss, data, schedule, random, trace, study_.executor);
  });
  std::erase_if(members, std::not_fn(is_sound));
  return members.empty() ? first : mean_of(members);
}

LayerChoice Trials::finish(const Trial& trial) {
  constexpr Index kMostCells = 25'000'000, kCellsPerRow = 40;  // a row costs its indices too
  History history = history_;
  history.chosen = trial.number;
  keep_stages(history, trial);
  if (trial.method == Trial::Method::self_organized)
    return {trial.initial,     Covariance::diagonal, trial.params.degree, trial.validation, {}, 1,
            std::move(history)};
  LayerChoice choice{{}, covariance_of(trial.networks[0]), trial.params.degree};
  choice.validation = trial.validation;
  choice.history = std::move(history);
  choice.retrain = [&study = study_, params = trial.params](const std::vector<data::Fold>& folds) mutable {
    params.size = std::min(params.size, kRetrainedSize);
    params.effort = kRetrainedEffort;
    Study other = study.with_folds(folds);
    return Trials(other).train({params})[0].validation.residuals;
  };
  study_.say("training ", trial.params.describe(), " on all rows");
  Network network = trial.networks[0];
  Trace trace;
  if (trial.method == Trial::Method::polished) {
    choice.n_iterations = polish_iterations(trial.params);
    network =
        polish(network, trial.initial, trial.params, study_.sample.subsample(kPolishedRows, study_.random),
               choice.n_iterations / 2, trainer_, study_, trace);
  } else {
    const data::Samples chosen =
        study_.all.subsample(std::max(kMostCells / (study_.X.cols() + study_.all.n_outputs() + kCellsPerRow),
                                      study_.sample.size()),
                             study_.random);
    const Batches<float> data(chosen.select(study_.random.permutation(chosen.size())), trainer_.scaling(),
                              study_.targets);
    Schedule schedule = trainer_.schedule(trial.params, trial.initial, data.n_rows());
    choice.n_iterations = std::max<Index>(
        schedule.n_steps * schedule.blocks_per_step / std::max(data.n_blocks(), schedule.blocks_per_step), 1);

    schedule.n_steps = Index(std::ceil(policy::adam::kFinalSteps * schedule.n_steps));
    for (double& rate : schedule.rates) rate *= policy::adam::kFinalRate;
    network = adamw(network, study_.loss, data, schedule, study_.random, trace, study_.executor);
    if (!study_.size && trainer_.can_split(trial.params) && !network.normalize) {
      const Index size = network.count();
      network = with_more_members(std::move(network), trial, data);
      for (double& ridge : choice.validation->ridges) ridge *= double(network.count()) / size;
    }
  }
  if (is_sound(network)) {
    add_stage(choice.history.stages, "final", trace);
  } else {
    network = trial.networks[0];
  }
  if (trial.method == Trial::Method::adam && !study_.size && trainer_.can_reshape() && !network.normalize) {
    network = prune(std::move(network), trial.params.degree,
                    study_.loss.is_quadratic() ? choice.validation->ridges : std::vector<double>(), trainer_,
                    study_);
    choice.covariance = covariance_of(network);
  }
  choice.units = trainer_.units(network, trial.initial);
  if (!study_.loss.is_quadratic())
    choice.readout = to_readout(network, trainer_.scaling(), study_.targets, trial.params.degree);
  return choice;
}

}  // namespace rbfnet::train
