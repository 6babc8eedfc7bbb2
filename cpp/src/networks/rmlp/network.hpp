// The recurrent multilayer perceptron, a NARX model: ŷ(k) = bypass · x(k) + MLP(x(k)), with the regressors
// x(k) = u(k − delay), …, u(k − delay − input_lags + 1), y(k − 1), …, y(k − output_lags).
//
//   network   its shape and weights
//   model     prediction and simulation, in the caller's units
//   signals   training records in standard units
//   segments  those, cut into pieces that run side by side
//   loss      their error, and its derivatives through time
//   descent   Levenberg-Marquardt
//   folds     validation
//   fit       the choice of regularisation and start
#pragma once

#include <vector>

#include "kernels/dispatch.hpp"
#include "kernels/rmlp_kernels.hpp"
#include "runtime/executor.hpp"
#include "runtime/matrix.hpp"

namespace rbfnet::rmlp {

// A record's *channels* are its inputs followed by its outputs.
struct Lags {
  Index n_inputs, n_outputs, input_lags, output_lags, input_delay;

  Index n_channels() const { return n_inputs + n_outputs; }
  Index first_feedback() const { return n_inputs * input_lags; }  // among the regressors
  Index n_feedback() const { return n_outputs * output_lags; }
  Index n_regressors() const { return first_feedback() + n_feedback(); }
  // How many rows the first prediction needs before it.
  Index history() const { return std::max(output_lags, n_inputs > 0 ? input_delay + input_lags - 1 : 0); }

  Index channel(Index regressor) const;
  // Where each regressor lies, from the first channel of the row being predicted.
  std::vector<Index> taps(Index row_stride, Index channel_stride) const;
};

struct Network {
  // With weights of zero. Without hidden layers it is a linear model.
  Network(const Lags& lags, std::span<const Index> hidden);
  static double count_parameters(const Lags& lags, std::span<const Index> hidden);

  Lags lags;
  std::vector<RmlpLayer> layers;
  std::vector<double> parameters;
  bool is_logistic = false;

  Index size() const { return std::ssize(parameters); }
  Index n_layers() const { return std::ssize(layers); }
  bool is_linear() const { return n_layers() == 1; }
  Index first_output() const { return layers.back().first_unit; }  // among the values
  Index n_values() const { return first_output() + lags.n_outputs; }
  double work_per_row() const { return 2.0 * size() + 40.0 * n_values(); }

  RmlpView view() const {
    return {lags.n_regressors(), n_layers(), layers.data(), parameters.data(), is_logistic};
  }
  View<double> bypass() { return {parameters.data(), lags.n_regressors(), lags.n_outputs}; }
  View<double> feedback() { return bypass().row_range(lags.first_feedback(), lags.n_feedback()); }
  View<double> weights(Index layer) {
    return {parameters.data() + layers[layer].first_weight, layers[layer].n_inputs, layers[layer].n_units};
  }
  std::span<double> biases(Index layer) {
    const View<double> above = weights(layer);
    return {above.data + above.rows * above.cols, std::size_t(above.cols)};
  }
};

// The largest magnitude of a pole of `feedback`. Hidden units are bounded, so if it is below 1,
// bounded inputs give bounded outputs.
double spectral_radius(View<const double> feedback, Executor& executor);

inline const RmlpKernels& rmlp_kernels() { return *active_instruction_set().kernels->rmlp; }

}  // namespace rbfnet::rmlp
