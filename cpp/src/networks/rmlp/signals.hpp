// Training records in standard units, and the way back to the caller's.
#pragma once

#include "linalg/panels.hpp"
#include "networks/rmlp/model.hpp"

namespace rbfnet::rmlp {

struct Signals {
  Signals(std::span<const Record> records, const Lags& lags, Executor& executor);

  Matrix<double> values;              // the records one below another, with a column for each channel
  std::vector<Range> spans;           // of each record, the rows that have a history
  std::vector<double> origin, scale;  // a constant channel has a scale of 0, and values of 0

  // The values after two low-pass filters of this time constant, in rows.
  Matrix<double> smoothed(double time_constant) const;
  // The same function as a tanh network of `values`, in raw units and with the activation asked for.
  Model to_model(Network net, bool is_logistic) const;
  // Root mean squares in raw units, from each output's mean square.
  std::vector<double> to_errors(std::vector<double> mean_squares) const;
};

}  // namespace rbfnet::rmlp
