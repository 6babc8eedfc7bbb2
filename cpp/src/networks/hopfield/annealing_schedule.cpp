#include "networks/hopfield/annealing_schedule.hpp"

#include <cmath>

namespace rbfnet::hopfield {
namespace {

constexpr double kLevelsPerHalving = 4;
constexpr double kFrozen = 8;  // a unit in a field of this many temperatures flips once in 10⁷ sweeps
constexpr double kWeakFraction = 0.02;  // of the units, which may be left to the final descent
constexpr double kIdleFraction = 1e-3;  // of the units, which count as freezing at any temperature

}  // namespace

AnnealingSchedule::AnnealingSchedule(const SparseWeights& weights, std::vector<double> fields) {
  if (!weights.values.empty())
    unit_ = std::abs(std::ranges::max(weights.values, {}, [](double value) { return std::abs(value); }));
  for (Index i = 0; i < weights.size; ++i) {
    double squares = 0, row_sum = 0;
    for (Index k = weights.starts[i]; k < weights.starts[i + 1]; ++k) {
      const double value = weights.values[k] / unit_;
      squares += value * value, row_sum += std::abs(value);
    }
    hot_ = std::max(hot_, std::sqrt(squares)), field_bound_ = std::max(field_bound_, row_sum);
  }
  if (fields.empty()) fields = {unit_};
  for (double& field : fields) field /= unit_;
  const double cold = std::clamp(fields[Index(kWeakFraction * fields.size())], 1e-300, hot_) / kFrozen;
  // The time at a level is proportional to the square root of the heat capacity, estimated by the number of
  // units that freeze there.
  for (Index i = 0; level(i) > cold; ++i) {
    const Index n_freezing =
        std::ranges::upper_bound(fields, kFrozen * level(i)) - std::ranges::lower_bound(fields, level(i));
    times_.push_back(times_.back() + std::sqrt(n_freezing + kIdleFraction * fields.size()));
  }
}

double AnnealingSchedule::level(double index) const { return hot_ * std::exp2(-index / kLevelsPerHalving); }

double AnnealingSchedule::temperature(double progress) const {
  const double time = progress * times_.back();
  const Index next = std::ranges::lower_bound(times_, time) - times_.begin();
  return level(next - (times_[next] - time) / (times_[next] - times_[next - 1]));
}

}  // namespace rbfnet::hopfield
