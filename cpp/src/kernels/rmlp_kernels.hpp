// A multilayer perceptron with a linear bypass, and an independent sample in each float64 lane.
#pragma once

#include "runtime/view.hpp"

namespace rbfnet {

// Its weights are n_inputs × n_units, row by row, followed by a row of biases.
struct RmlpLayer {
  Index n_inputs, n_units;
  Index first_weight;             // among the parameters
  Index first_input, first_unit;  // among the values
};

// The *values* of a perceptron are a panel: the regressors, and then the units of each layer in turn.
struct RmlpView {
  Index n_regressors, n_layers;
  const RmlpLayer* layers;   // the last is the output layer
  const double* parameters;  // the bypass, regressors × outputs, comes first
  bool is_logistic;
};

struct RmlpKernels {
  // Computes all values. The lanes of regressor j lie at signals + taps[j].
  void (*respond)(const RmlpView& net, const double* signals, const Index* taps, double* values);
  // The derivatives of seed · (one output) of a tanh network, as panels. Those by the values of a layer's
  // units are taken before their activation.
  void (*differentiate)(const RmlpView& net, const double* values, Index output, const double* seed,
                        double* by_values, double* grad_parameters);
  // total[i][lane] += Σⱼ factors[j][lane] · panels[j][i][lane], for `count` rows i.
  void (*chain)(const double* factors, const double* const* panels, Index n_panels, Index count,
                double* total);
};

}  // namespace rbfnet
