// A network in the form that gradient training works on, over standardised features and targets.
#pragma once

#include <vector>

#include "data/scaling.hpp"
#include "model/model.hpp"

namespace rbfnet::train {

// Unit j measures ρ = ‖Fⱼ A (e^λ ∘ (z − cⱼ))‖, with Fⱼ as in UnitPanel. Logarithms keep widths positive and
// make a step mean the same for a narrow unit as for a wide one.
struct Network {
  Basis basis = Basis::gaussian;
  Norm norm = Norm::euclidean;
  LocalMetric local = LocalMetric::scalar;
  Matrix<double> centers;     // m × d
  Matrix<double> shapes;      // m × (s, then θ or Θ)
  Matrix<double> weights;     // m × k
  Matrix<double> log_ard;     // λ: 1 × d
  Matrix<double> projection;  // A: rank × d, or empty for the identity, as it is under full shapes
  Matrix<double> tail;        // k × (d slopes, then the bias)
  bool has_slopes = false;    // otherwise they are 0, and cost nothing
  bool normalize = false;
  std::vector<double> counts{};  // as in Readout

  Index count() const { return centers.rows(); }
  Index n_features() const { return centers.cols(); }
  Index n_outputs() const { return tail.rows(); }
  Index rank() const { return projection.empty() ? n_features() : projection.rows(); }
};

inline constexpr double kMaxLogScale = 15;  // the kernels' bound on s, on s + θ and on λ

// False once training has diverged.
bool is_sound(const Network& network);

Network select_units(Network network, std::span<const Index> units);

void set_biases(Network& network, std::span<const double> biases);

constexpr Index shape_count(Index rank, LocalMetric local) {
  return 1 + (local == LocalMetric::scalar ? 0 : factor_count(rank, local));
}

// For units whose widths are not the fit's to choose, a constant feature counts like any other.
data::Scaling scaling_for(const model::Units& units, data::Scaling scaling);

// The hidden layer in the units of X, with the features' scales in sigma.
model::Units to_units(const Network& network, const data::Scaling& scaling);

// The output layer in the units of X and y, and back.
model::Readout to_readout(const Network& network, const data::Scaling& scaling,
                          const data::TargetScaling& targets, int degree);
void set_outputs(Network& network, const model::Readout& readout, const data::Scaling& scaling,
                 const data::TargetScaling& targets);

// A network with this hidden layer, and with zeros for `n_outputs` outputs.
Network to_network(const model::Units& units, const data::Scaling& scaling, Index n_outputs);

}  // namespace rbfnet::train
