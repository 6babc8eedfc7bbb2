#include "networks/rmlp/signals.hpp"

#include <cmath>
#include <limits>

#include "runtime/errors.hpp"

namespace rbfnet::rmlp {
namespace {

// Returns the mean and deviation that it removed. They are not robust estimates, since the rare pulses of a
// quiet signal are no outliers.
std::pair<double, double> standardize(View<double> column, std::string_view name) {
  const Index n = column.rows;
  double low = column(0, 0), high = low;
  for (Index i = 0; i < n; ++i) low = std::min(low, column(i, 0)), high = std::max(high, column(i, 0));
  const double range = high - low;
  require(std::isfinite(range), name, " must have a range that fits in float64, but runs from ", low, " to ",
          high);
  if (range <= 4 * std::numeric_limits<double>::epsilon() * std::abs(high)) {
    for (Index i = 0; i < n; ++i) column(i, 0) = 0;
    return {low, 0};
  }
  double mean = 0, variance = 0;
  for (Index i = 0; i < n; ++i) mean += (column(i, 0) - low) / range;
  const double origin = low + mean / n * range;
  for (Index i = 0; i < n; ++i) variance += std::pow((column(i, 0) - origin) / range, 2);
  const double scale = std::sqrt(variance / n) * range;
  for (Index i = 0; i < n; ++i) column(i, 0) = (column(i, 0) - origin) / scale;
  return {origin, scale};
}

// tanh z = 2σ(2z) − 1
void make_logistic(Network& net) {
  for (Index l = 0; l + 1 < net.n_layers(); ++l) {
    const View<double> into = net.weights(l), onward = net.weights(l + 1);
    for (Index unit = 0; unit < into.cols; ++unit) {
      for (Index i = 0; i < into.rows; ++i) into(i, unit) *= 2;
      net.biases(l)[unit] *= 2;
      for (Index j = 0; j < onward.cols; ++j) {
        net.biases(l + 1)[j] -= onward(unit, j);
        onward(unit, j) *= 2;
      }
    }
  }
  net.is_logistic = true;
}

}  // namespace

Signals::Signals(std::span<const Record> records, const Lags& lags, Executor& executor) {
  Index n_rows = 0;
  for (const Record& record : records) {
    spans.push_back({n_rows + lags.history(), n_rows + record.y.rows()});
    n_rows += record.y.rows();
  }
  values = Matrix<double>(n_rows, lags.n_channels());
  for (Index r = 0; r < std::ssize(records); ++r) {
    const Range rows{spans[r].begin - lags.history(), spans[r].end};
    records[r].u.visit([&](auto u) { copy(u, part(values.view(), rows, {0, lags.n_inputs})); });
    records[r].y.visit([&](auto y) { copy(y, part(values.view(), rows, {lags.n_inputs, values.cols()})); });
  }
  for (Index c = 0; c < values.cols(); ++c, executor.checkpoint()) {
    const auto [mean, deviation] = standardize(values.view().col_range(c, 1), c < lags.n_inputs ? "u" : "y");
    origin.push_back(mean);
    scale.push_back(deviation);
  }
}

Matrix<double> Signals::smoothed(double time_constant) const {
  const double memory = time_constant / (1 + time_constant);
  Matrix<double> result = values;
  for (int pass = 0; pass < 2; ++pass) {
    Index first = 0;
    for (const Range& record : spans) {
      for (Index i = first + 1; i < record.end; ++i)
        for (Index c = 0; c < result.cols(); ++c) result(i, c) += memory * (result(i - 1, c) - result(i, c));
      first = record.end;
    }
  }
  return result;
}

Model Signals::to_model(Network net, bool is_logistic) const {
  if (is_logistic) make_logistic(net);
  const Index last = net.n_layers() - 1;
  const auto from_regressors = [&](View<double> weights) {
    for (Index j = 0; j < weights.rows; ++j) {
      const double unit = scale[net.lags.channel(j)];
      for (Index i = 0; i < weights.cols; ++i) weights(j, i) = unit > 0 ? weights(j, i) / unit : 0;
    }
  };
  const auto to_outputs = [&](View<double> weights) {
    for (Index j = 0; j < weights.rows; ++j)
      for (Index o = 0; o < weights.cols; ++o) weights(j, o) *= scale[net.lags.n_inputs + o];
  };
  from_regressors(net.bypass());
  from_regressors(net.weights(0));
  to_outputs(net.bypass());
  to_outputs(net.weights(last));
  to_outputs({net.biases(last).data(), 1, net.lags.n_outputs});
  return {std::move(net), origin};
}

std::vector<double> Signals::to_errors(std::vector<double> mean_squares) const {
  const auto of_outputs = std::span(scale).last(mean_squares.size());
  for (std::size_t o = 0; o < mean_squares.size(); ++o)
    mean_squares[o] = std::sqrt(mean_squares[o]) * of_outputs[o];
  return mean_squares;
}

}  // namespace rbfnet::rmlp
