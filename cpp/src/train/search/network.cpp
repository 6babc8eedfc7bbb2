// The network as a candidate: trained if the options and the rows allow, and else self-organised.
#include "train/init/covariance.hpp"
#include "train/init/self_organized.hpp"
#include "train/policy.hpp"
#include "train/readout/output_layer.hpp"
#include "train/readout/readout.hpp"
#include "train/search/candidate.hpp"
#include "train/search/cost.hpp"
#include "train/search/supervised.hpp"
#include "train/search/trials.hpp"

namespace rbfnet::train {
namespace {

// Warps cost time at prediction, so they have to validate better. Without rows to tell by, they are the
// safer.
std::shared_ptr<Study> in_better_coordinates(Study& plain) {
  const std::shared_ptr<Study> same(&plain, [](Study*) {});
  if (plain.warps.empty()) return same;
  const auto warped = std::make_shared<Study>(plain, plain.encoder->with_warps(plain.warps), plain.options);
  if (!calls_for_supervision(plain)) return warped;
  const data::Losses as_they_are = pilot(plain, "plain features").losses;
  return pilot(*warped, "warped features").losses.beat(as_they_are) ? warped : same;
}

LayerChoice organize(Study& study, bool is_compared) {
  const FitOptions& options = study.options;
  LayerChoice choice;
  if (options.has_given_layer()) {
    choice.units = options.given_layer(study.all);
  } else {
    const Organizer organizer(study, options.covariance);
    choice = {express(study.size ? organizer.organize(*study.size) : organizer.organize_any_size(1), options),
              Covariance::diagonal};
  }
  if (!is_compared && !study.needs_folds()) return choice;
  choice.degree = self_organized_degree(choice.units, study);
  choice.validation = study.loss.validate_fixed(choice.units, *choice.degree, study);
  return choice;
}

}  // namespace

Candidate network_candidate(Study& plain, bool is_compared) {
  const std::shared_ptr<Study> study = in_better_coordinates(plain);
  Candidate candidate;
  std::function<LayerChoice()> finish;
  if (calls_for_supervision(*study)) {
    Supervised layer = supervise(*study);
    candidate = {std::move(layer.history), layer.work, std::move(layer.losses), study->encoder, {}};
    finish = std::move(layer.finish);
  } else {
    LayerChoice choice = organize(*study, is_compared);
    candidate = {
        Candidate::Single{concat("self-organised, ", choice.units.count(), " centres"), choice.units.count()},
        prediction_work(choice.units, *study),
        choice.validation ? choice.validation->losses : data::Losses(),
        study->encoder,
        {}};
    finish = [choice = std::move(choice)]() mutable { return std::move(choice); };
  }
  candidate.fit = [study, finish = std::move(finish)] {
    const FitOptions& options = study->options;
    LayerChoice choice = finish();
    const Covariance covariance =
        options.covariance == Covariance::automatic ? choice.covariance : options.covariance;
    study->say("fitting the weights of ", choice.units.count(), " centres on ", study->all.size(), " rows");
    Stopwatch watch;
    Fit fit = study->loss.fit_readout(std::move(choice), *study);
    fit.report.seconds["weights"] = watch.lap();
    if (!options.has_given_shape() || options.refine == Refine::all)
      fit.report.covariance = kCovarianceNames[int(covariance)];
    return fit;
  };
  return candidate;
}

}  // namespace rbfnet::train
