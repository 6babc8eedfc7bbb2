// Multiple shooting: records are cut into segments that each start from measured outputs. Segments are
// independent, so they fill the lanes and the threads, and errors cannot grow beyond a segment's end.
#pragma once

#include "linalg/panels.hpp"
#include "networks/rmlp/network.hpp"

namespace rbfnet::rmlp {

struct Shooting {
  Index horizon = 1;  // the most steps of a segment that count; 1 is the open loop
  // Steps before those, which do not count. A slow system rings after a start from noisy measurements,
  // and training on that would damp the model.
  Index warm_up = 0;
};

// Segments side by side, one in each lane.
struct Bundle {
  Matrix<double> signals;  // (history + steps) × (channels · lanes)
  Matrix<double> mask;     // steps × lanes: 1 while a lane runs, and else 0
  Index warm_up;

  Index n_counted() const { return mask.rows() - warm_up; }
};

struct Segments {
  // `signals` has a column for each channel, and `records` are its rows that have a history.
  // `spans` are the rows to predict, each within a record.
  Segments(const Matrix<double>& signals, std::span<const Range> records, std::span<const Range> spans,
           const Lags& lags, Shooting shooting);

  std::vector<Bundle> bundles;
  bool is_closed_loop;
  Index n_rows;   // of the spans
  Index n_steps;  // that count; more than the rows where segments overlap
};

Index count_rows(std::span<const Range> spans);

}  // namespace rbfnet::rmlp
