// A perceptron's forward and backward passes.
#pragma once

#include "kernels/rmlp_kernels.hpp"
#include "kernels/simd/math.hpp"
#include "kernels/simd/tile.hpp"

namespace rbfnet {
namespace {
namespace perceptron {

constexpr Index kWidth = kLanes<double>;

RBFNET_INLINE View<const double> weights_of(const RmlpView& net, const RmlpLayer& layer) {
  return {net.parameters + layer.first_weight, layer.n_inputs, layer.n_units};
}

RBFNET_INLINE View<const double> bypass_of(const RmlpView& net) {
  return {net.parameters, net.n_regressors, net.layers[net.n_layers - 1].n_units};
}

// tanh z = 2σ(2z) − 1, so one formula serves both activations.
RBFNET_INLINE void squash(double* units, Index count, bool is_logistic) {
  const double gain = is_logistic ? 1 : 2;
  for (Index i = 0; i < count; ++i) {
    const Lanes<double> power = decay(max(load_row(units, i) * (gain * std::numbers::log2e), -99.0));
    store_row(gain / (power + 1.0) + (1 - gain), units, i);
  }
}

[[gnu::flatten]] void respond(const RmlpView& net, const double* signals, const Index* taps, double* values) {
  for (Index j = 0; j < net.n_regressors; ++j) store_row(Lanes<double>::load(signals + taps[j]), values, j);
  for (Index l = 0; l < net.n_layers; ++l) {
    const RmlpLayer layer = net.layers[l];
    const View<const double> weights = weights_of(net, layer);
    const double* biases = weights.data + layer.n_inputs * layer.n_units;
    double* units = values + layer.first_unit * kWidth;
    sweep(
        weights.transposed(), values + layer.first_input * kWidth, kWidth,
        [=](Index i) { return Lanes<double>(biases[i]); }, multiply_add<double>,
        [=](Index i, Lanes<double> sum) { store_row(sum, units, i); });
    if (l + 1 < net.n_layers) {
      squash(units, layer.n_units, net.is_logistic);
    } else {
      product(bypass_of(net).transposed(), values, kWidth, units, kWidth, Update::add);
    }
  }
}

// Stores inputs[i] · deltas[j] for each pair in turn, and returns the end.
RBFNET_INLINE double* outer_product(const double* inputs, Index n_inputs, const double* deltas,
                                    Index n_deltas, double* out) {
  for (Index i = 0; i < n_inputs; ++i) {
    const Lanes<double> input = load_row(inputs, i);
    for (Index j = 0; j < n_deltas; ++j, out += kWidth) (input * load_row(deltas, j)).store(out);
  }
  return out;
}

void differentiate(const RmlpView& net, const double* values, Index output, const double* seed,
                   double* by_values, double* grad_parameters) {
  const RmlpLayer last = net.layers[net.n_layers - 1];
  double* grad_outputs = by_values + last.first_unit * kWidth;
  for (Index o = 0; o < last.n_units; ++o)
    store_row(load_row(seed, 0) * double(o == output), grad_outputs, o);
  outer_product(values, net.n_regressors, grad_outputs, last.n_units, grad_parameters);
  product(bypass_of(net), grad_outputs, kWidth, by_values, kWidth, Update::assign);

  for (Index l = net.n_layers - 1; l >= 0; --l) {
    const RmlpLayer layer = net.layers[l];
    const double *inputs = values + layer.first_input * kWidth,
                 *deltas = by_values + layer.first_unit * kWidth;
    double* grad_biases = outer_product(inputs, layer.n_inputs, deltas, layer.n_units,
                                        grad_parameters + layer.first_weight * kWidth);
    for (Index j = 0; j < layer.n_units; ++j) store_row(load_row(deltas, j), grad_biases, j);

    double* grad_inputs = by_values + layer.first_input * kWidth;
    product(weights_of(net, layer), deltas, kWidth, grad_inputs, kWidth,
            l > 0 ? Update::assign : Update::add);
    for (Index i = 0; l > 0 && i < layer.n_inputs; ++i) {
      const Lanes<double> unit = load_row(inputs, i);
      store_row(load_row(grad_inputs, i) * (1.0 - unit * unit), grad_inputs, i);
    }
  }
}

void chain(const double* factors, const double* const* panels, Index n_panels, Index count, double* total) {
  for (Index i = 0; i < count; ++i) {
    Lanes<double> sum = load_row(total, i);
    for (Index j = 0; j < n_panels; ++j) sum = fma(load_row(factors, j), load_row(panels[j], i), sum);
    store_row(sum, total, i);
  }
}

}  // namespace perceptron

constexpr RmlpKernels kRmlpKernels = {perceptron::respond, perceptron::differentiate, perceptron::chain};

}  // namespace
}  // namespace rbfnet
