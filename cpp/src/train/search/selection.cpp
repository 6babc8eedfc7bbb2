#include "train/search/selection.hpp"

#include <iomanip>

#include "train/policy.hpp"
#include "train/search/candidate.hpp"
#include "train/search/cost.hpp"

namespace rbfnet::train {
namespace {

data::Losses priced_losses(const Candidate& candidate) {
  data::Losses losses = candidate.losses;
  const double price = price_of(candidate.work);
  for (double& loss : losses.rows) loss *= price;
  return losses;
}

// From the cheapest to predict with.
std::vector<Candidate> gather_candidates(Study& study) {
  std::vector<Candidate> candidates;
  const auto add = [&](std::optional<Candidate> candidate) {
    if (!candidate) return;
    const auto* single = std::get_if<Candidate::Single>(&candidate->record);
    if (single && !candidate->losses.rows.empty())
      study.say(single->description, ": ", study.loss.score_name(), " ", std::setprecision(4),
                study.loss.shown(candidate->losses.mean()));
    candidates.push_back(std::move(*candidate));
  };
  const auto is_settled = [&] {
    return !candidates.empty() && candidates.back().losses.mean() < policy::network::kExact;
  };

  add(mean_candidate(study));
  if (!is_settled()) add(additive_candidate(study));
  if (!is_settled()) add(linear_candidate(study));
  if (is_settled()) return candidates;

  std::optional<Candidate> network;
  const auto train_network = [&] {
    if (!network) network = network_candidate(study, !candidates.empty() || allows_process(study));
    return priced_losses(*network).mean();
  };
  // Few rows, clumps or stretches of tracks cannot show what a network does between them.
  const bool has_rows = study.n_places >= policy::process::kRowsForNetwork;
  std::optional<Candidate> process =
      process_candidate(study, [&] { return has_rows ? train_network() : HUGE_VAL; });
  if (!process || (has_rows && process->losses.mean() > policy::process::kUnbeatable)) train_network();

  // Clumps and stretches of tracks leave gaps, in which the process is the safer.
  if (study.n_places > policy::process::kCheapRows) std::swap(process, network);
  add(std::move(process));
  add(std::move(network));
  return candidates;
}

// The network's own trials, with the other candidates after them.
History merge_histories(const std::vector<Candidate>& candidates, const Candidate& chosen, History of_fit,
                        const Loss& loss) {
  for (const Candidate& candidate : candidates)
    if (const auto* search = std::get_if<History>(&candidate.record); search && of_fit.trials.empty())
      of_fit = *search;
  for (const Candidate& candidate : candidates) {
    const auto* single = std::get_if<Candidate::Single>(&candidate.record);
    if (!single || candidates.size() == 1) continue;
    if (&candidate == &chosen) of_fit.chosen = std::ssize(of_fit.trials);
    of_fit.trials.push_back({single->description, single->n_centers, loss.shown(candidate.losses.mean())});
  }
  return of_fit;
}

}  // namespace

Fit select_model(Study& study) {
  const std::vector<Candidate> candidates = gather_candidates(study);
  const Candidate* leader = &candidates[0];
  for (const Candidate& next : candidates) {
    // A plane's ridge shrinks it towards the mean anyway. A classifier's loss rests on its few mistakes, so
    // the best of many networks is flattered by about a margin.
    const bool is_flattered = study.all.has_labels() && std::holds_alternative<History>(leader->record);
    const double margin =
        next.work == 0 || is_flattered ? 0 : policy::kMargin + policy::kUnsureRows / study.n_places;
    if (priced_losses(next).beat(priced_losses(*leader), margin)) leader = &next;
  }
  const Candidate& chosen = *leader;
  Fit fit = chosen.fit();
  fit.report.history = merge_histories(candidates, chosen, std::move(fit.report.history), study.loss);
  if (chosen.encoder)
    fit.model = model::Model(fit.model.units(), fit.model.readout(), study.executor, chosen.encoder);
  return fit;
}

}  // namespace rbfnet::train
