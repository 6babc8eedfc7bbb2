#include "train/history.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rbfnet::train {

History::Stage as_stage(std::string name, const Trace& trace, const Loss& loss, Index n_outputs) {
  constexpr Index kMostStretches = 40;
  const Index n_steps = std::ssize(trace), n_stretches = std::min(kMostStretches, n_steps);
  History::Stage stage{std::move(name)};
  for (Index stretch = 0; stretch < n_stretches; ++stretch) {
    const Index first = stretch * n_steps / n_stretches, end = (stretch + 1) * n_steps / n_stretches;
    const double mean = std::accumulate(trace.begin() + first, trace.begin() + end, 0.0) / (end - first);
    stage.steps.push_back(end);
    stage.errors.push_back(loss.shown(loss.is_quadratic() ? mean / n_outputs : mean));
  }
  return stage;
}

}  // namespace rbfnet::train
