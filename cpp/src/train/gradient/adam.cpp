#include "train/gradient/adam.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"
#include "runtime/rounds.hpp"

namespace rbfnet::train {
namespace {

constexpr double kBeta1 = 0.9, kBeta2 = 0.99, kEpsilon = 1e-8;
constexpr double kWarmUp = 0.03;  // of the steps

constexpr Index kMostGroups = 8;  // of panels of units, which threads update apart

enum Stage { kPrepare, kRows, kUnits, kShared };

class AdamW {
 public:
  AdamW(Objective<float>& objective, const Schedule& schedule)
      : objective_(objective),
        schedule_(schedule),
        anchors_(objective.values),
        first_(anchors_.size()),
        second_(anchors_.size()) {
    const Layout& layout = objective.layout();
    layout.for_each_run([&](ParameterGroup group, Index offset, Index rows) {
      if (group == kWeights) std::fill_n(anchors_.begin() + offset, rows * layout.lanes(), 0.f);
    });
  }

  void begin_step(Index step) {
    const double progress = double(step) / schedule_.n_steps, t = step + 1;
    const double pace = std::min(1.0, t / (kWarmUp * schedule_.n_steps + 1)) * (1 - progress);
    const double correction = std::sqrt(1 - std::pow(kBeta2, t)) / (1 - std::pow(kBeta1, t));
    for (int group = 0; group < kGroupCount; ++group) {
      const double rate = pace * schedule_.rates[group];
      steps_[group] = {float(rate * correction), float(kBeta1), float(kBeta2), float(kEpsilon),
                       float(rate * schedule_.decays[group])};
    }
  }

  void update(std::initializer_list<ParameterGroup> groups, Index panel = 0) {
    for (const ParameterGroup group : groups) {
      const Index at = objective_.layout().offset(group, panel);
      if (schedule_.rates[group] > 0)
        adam_(steps_[group], objective_.layout().rows(group), objective_.gradient.data() + at,
              anchors_.data() + at, first_.data() + at, second_.data() + at, objective_.values.data() + at);
    }
  }

 private:
  Objective<float>& objective_;
  const Schedule& schedule_;
  Buffer<float> anchors_, first_, second_;
  PerGroup<AdamStep<float>> steps_;
  decltype(GradientKernels<float>::adam) adam_ = kernels<float>().gradients.adam;
};

}  // namespace

Network adamw(const Network& start, const Loss& loss, const Batches<float>& data, const Schedule& schedule,
              Random& random, Trace& trace, Executor& executor) {
  PerGroup<bool> trained;
  std::ranges::transform(schedule.rates, trained.begin(), [](double rate) { return rate > 0; });
  const Index n_blocks = std::min(schedule.blocks_per_step, data.n_blocks());

  Objective<float> objective(start, loss, trained, n_blocks);
  objective.balances_outputs = schedule.balances_outputs;
  AdamW adam(objective, schedule);
  const Index n_panels = objective.layout().n_panels(), n_groups = std::min(n_panels, kMostGroups);

  std::vector<Index> epoch, batch(n_blocks);
  const auto begin_step = [&](Index step) {
    for (Index& block : batch) {
      if (epoch.empty()) epoch = random.permutation(data.n_blocks());
      block = epoch.back();
      epoch.pop_back();
    }
    adam.begin_step(step);
    objective.prepare_shared();
  };
  begin_step(0);

  const float scale = 1.f / (n_blocks * kBlockRows);
  const auto record_loss = [&] {
    Index n_rows = 0;  // the last block may be short
    for (const Index block : batch) n_rows += std::min(kBlockRows, data.n_rows() - block * kBlockRows);
    trace.push_back(objective.loss() / (scale * n_rows));
  };
  trace.reserve(schedule.n_steps);
  run_rounds(schedule.n_steps, {n_groups, n_blocks, n_groups, 1},
             n_blocks * kBlockRows * objective.work_per_row(), executor, [&] {
               return [&, work = objective.make_workspace()](Index step, Index stage, Index task) mutable {
                 const Index first = task * n_panels / n_groups, end = (task + 1) * n_panels / n_groups;
                 if (stage == kPrepare) {
                   for (Index panel = first; panel < end; ++panel) objective.prepare_units(panel);
                 } else if (stage == kRows) {
                   objective.clear(task);
                   objective.add_rows(task, data, batch[task], scale, true, work);
                 } else if (stage == kUnits) {
                   for (Index panel = first; panel < end; ++panel) {
                     objective.finish_units(panel, work);
                     adam.update({kCenters, kScales, kShapes, kWeights}, panel);
                   }
                 } else {
                   objective.finish_shared();
                   adam.update({kArd, kProjection, kSlopes, kBiases});
                   record_loss();
                   begin_step(step + 1);
                 }
               };
             });
  return objective.network();
}

}  // namespace rbfnet::train
