#include "networks/rmlp/network.hpp"

#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::rmlp {
namespace {

Matrix<double> square(const Matrix<double>& matrix, Executor& executor) {
  const Index n = matrix.rows();
  Matrix<double> result(n, n);
  executor.for_each_range(n, 2.0 * n * n, [&](Index first, Index count) {
    for (Index i = first; i < first + count; ++i)
      for (Index k = 0; k < n; ++k)
        for (Index j = 0; j < n; ++j) result(i, j) += matrix(i, k) * matrix(k, j);
  });
  return result;
}

}  // namespace

Index Lags::channel(Index regressor) const {
  return regressor < first_feedback() ? regressor % n_inputs
                                      : n_inputs + (regressor - first_feedback()) % n_outputs;
}

std::vector<Index> Lags::taps(Index row_stride, Index channel_stride) const {
  std::vector<Index> result(n_regressors());
  for (Index j = 0; j < n_regressors(); ++j) {
    const Index lag =
        j < first_feedback() ? input_delay + j / n_inputs : 1 + (j - first_feedback()) / n_outputs;
    result[j] = channel(j) * channel_stride - lag * row_stride;
  }
  return result;
}

double Network::count_parameters(const Lags& lags, std::span<const Index> hidden) {
  double width = double(lags.n_inputs) * lags.input_lags + double(lags.n_outputs) * lags.output_lags;
  double count = width * lags.n_outputs;
  for (const Index units : hidden) {
    count += (width + 1) * units;
    width = units;
  }
  return count + (hidden.empty() ? 1 : width + 1) * lags.n_outputs;
}

Network::Network(const Lags& lags, std::span<const Index> hidden) : lags(lags) {
  require_memory(8 * count_parameters(lags, hidden), "this RMLP", "use fewer hidden units or lags");
  require(lags.n_regressors() > 0, "output_lags must be at least 1 when there is no input, but is 0");
  Index n_parameters = lags.n_regressors() * lags.n_outputs, n_values = lags.n_regressors();
  Index n_inputs = hidden.empty() ? 0 : n_values;
  const auto add_layer = [&](Index n_units) {
    layers.push_back({n_inputs, n_units, n_parameters, n_values - n_inputs, n_values});
    n_parameters += (n_inputs + 1) * n_units;
    n_values += n_units;
    n_inputs = n_units;
  };
  for (const Index n_units : hidden) add_layer(n_units);
  add_layer(lags.n_outputs);
  parameters.resize(n_parameters);
}

// Gelfand's formula, ρ = lim ‖Aⁿ‖^(1/n), on the companion matrix.
double spectral_radius(View<const double> feedback, Executor& executor) {
  constexpr int kSquarings = 30;
  Matrix<double> power(feedback.rows, feedback.rows);
  copy(feedback, power.view().col_range(0, std::min(feedback.rows, feedback.cols)));
  for (Index i = 0; i + feedback.cols < feedback.rows; ++i) power(i, i + feedback.cols) = 1;
  double log_radius = 0;
  for (int i = 0; i < kSquarings; ++i) {
    const double norm = std::sqrt(dot(power.values(), power.values()));
    if (norm == 0) return 0;
    log_radius += std::ldexp(std::log(norm), -i);
    for (double& value : power.values()) value /= norm;
    power = square(power, executor);
  }
  return std::exp(log_radius);
}

}  // namespace rbfnet::rmlp
