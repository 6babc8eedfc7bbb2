// The kinds of model that a fit chooses among.
#pragma once

#include <functional>
#include <variant>

#include "train/fit.hpp"
#include "train/readout/validation.hpp"

namespace rbfnet::train {

struct Candidate {
  struct Single {
    std::string description;
    Index n_centers;
  };

  std::variant<Single, History> record;  // one model, or the search that led to it
  double work;                           // of its units for one row, as in cost.hpp
  data::Losses losses;                   // on the study's held-out rows
  data::Encoder::Pointer encoder;        // in whose coordinates the fit is
  std::function<Fit()> fit;              // on all rows. It may be called once, while the study lives.
};

// Each is absent where the options or the data's size rule it out.
std::optional<Candidate> mean_candidate(Study& study);
std::optional<Candidate> additive_candidate(Study& study);
std::optional<Candidate> linear_candidate(Study& study);
// Where it would be dear, it may ask for a rival's priced loss, and give up if it is far behind.
std::optional<Candidate> process_candidate(Study& study, const std::function<double()>& rival_loss);
bool allows_process(const Study& study);

// With `is_compared`, a self-organised layer gets losses too.
Candidate network_candidate(Study& study, bool is_compared);

}  // namespace rbfnet::train
