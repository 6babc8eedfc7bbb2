// Networks tried on the same folds, so that their losses can be compared row by row.
#pragma once

#include <map>

#include "train/init/self_organized.hpp"
#include "train/layer_choice.hpp"
#include "train/search/hyperparameters.hpp"

namespace rbfnet::train {

struct Trial {
  enum class Method { self_organized, adam, polished };

  Hyperparameters params;
  Method method = Method::adam;
  model::Units initial{};
  std::vector<Network> networks{};  // one for each fold
  Validation validation{};
  std::vector<History::Stage> stages{};  // of the first fold's network
  Index number = 0;                      // among all that were tried

  const data::Losses& losses() const { return validation.losses; }
};

// The tail of a layer that was placed without gradients.
int self_organized_degree(const model::Units& units, Study& study);

class Trials {
 public:
  explicit Trials(Study& study);

  const Trainer& trainer() const { return trainer_; }
  const History& history() const { return history_; }

  // Trains the candidates side by side.
  std::vector<Trial> train(const std::vector<Hyperparameters>& candidates);
  // The same hyperparameters with twice the units.
  Trial doubled(const Trial& trial);
  // The layer that leave-one-out would choose without gradients.
  Trial self_organized();
  // Goes on from a trial, in the form of `params`, if that is affordable. For regression only.
  std::optional<Trial> polished(const Trial& trial, const Hyperparameters& params);

  // Carries a trial on to all rows.
  LayerChoice finish(const Trial& trial);

 private:
  template <class Train>
  void run(std::vector<Trial>& trials, Train train);
  Network with_more_members(Network first, const Trial& trial, const Batches<float>& data);
  void record(Trial& trial);
  void add_stage(std::vector<History::Stage>& stages, std::string name, const Trace& trace) const;
  const model::Units& initial_units(Index size);
  Index polish_iterations(const Hyperparameters& params) const;

  Study& study_;
  Trainer trainer_;
  Organizer organizer_;
  const std::vector<data::Fold>& folds_;
  std::vector<Batches<float>> training_;
  std::map<Index, model::Units> initial_units_;
  History history_;
};

}  // namespace rbfnet::train
