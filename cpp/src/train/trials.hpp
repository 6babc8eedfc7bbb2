// Recipes tried on the same folds, so that their losses can be compared row by row.
#pragma once

#include <map>

#include "train/layer_choice.hpp"
#include "train/recipe.hpp"
#include "train/self_organized.hpp"

namespace rbfnet {

struct Trial {
  enum class Method { self_organized, adam, polished };

  Recipe recipe;
  Method method = Method::adam;
  Units sketch{};
  std::vector<Network> networks{};  // one for each fold
  Validation validation{};
  std::vector<History::Stage> stages{};  // of the first fold's network
  Index number = 0;                      // among all that were tried

  const Losses& losses() const { return validation.losses; }
};

class Trials {
 public:
  explicit Trials(Study& study);

  const Trainer& trainer() const { return trainer_; }

  // Trains the recipes side by side.
  std::vector<Trial> train(const std::vector<Recipe>& recipes);
  // The same recipe with twice the units.
  Trial doubled(const Trial& trial);
  // The layer that leave-one-out would choose without gradients.
  Trial self_organized();
  // Goes on from a trial, in the form of `recipe`, if that is affordable. For regression only.
  std::optional<Trial> polished(const Trial& trial, const Recipe& recipe);

  // Carries a trial on to all rows.
  LayerChoice finish(const Trial& trial);

 private:
  template <class Train>
  void run(std::vector<Trial>& trials, Train train);
  void record(Trial& trial);
  void add_stage(std::vector<History::Stage>& stages, std::string name, const Trace& trace) const;
  const Units& sketch(Index size);
  Index polish_iterations(const Recipe& recipe) const;

  Study& study_;
  Trainer trainer_;
  Organizer organizer_;
  std::vector<Fold> folds_;
  std::vector<Batches<float>> training_, held_out_;
  std::map<Index, Units> sketches_;
  History history_;
};

}  // namespace rbfnet
