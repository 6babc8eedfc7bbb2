#include "networks/hopfield/annealing_schedule.hpp"

#include <cmath>

namespace rbfnet::hopfield {
namespace {

constexpr double kRungsPerHalving = 4;
constexpr double kFrozen = 8;        // a field of this many temperatures yields once in 10⁷ sweeps
constexpr double kWeakShare = 0.02;  // of the units, which may be left to the final descent
constexpr double kIdleShare = 1e-3;  // of the units, which count as freezing at any temperature

}  // namespace

AnnealingSchedule::AnnealingSchedule(const SparseWeights& weights, std::vector<double> fields) {
  if (!weights.values.empty())
    unit_ = std::abs(std::ranges::max(weights.values, {}, [](double value) { return std::abs(value); }));
  for (Index i = 0; i < weights.size; ++i) {
    double squares = 0, reach = 0;
    for (Index k = weights.starts[i]; k < weights.starts[i + 1]; ++k) {
      const double value = weights.values[k] / unit_;
      squares += value * value, reach += std::abs(value);
    }
    hot_ = std::max(hot_, std::sqrt(squares)), reach_ = std::max(reach_, reach);
  }
  if (fields.empty()) fields = {unit_};
  for (double& field : fields) field /= unit_;
  const double cold = std::clamp(fields[Index(kWeakShare * fields.size())], 1e-300, hot_) / kFrozen;
  // Time goes by the root of the heat capacity, for which the number of freezing units stands.
  for (Index i = 0; rung(i) > cold; ++i) {
    const Index n_freezing =
        std::ranges::upper_bound(fields, kFrozen * rung(i)) - std::ranges::lower_bound(fields, rung(i));
    times_.push_back(times_.back() + std::sqrt(n_freezing + kIdleShare * fields.size()));
  }
}

double AnnealingSchedule::rung(double index) const { return hot_ * std::exp2(-index / kRungsPerHalving); }

double AnnealingSchedule::temperature(double progress) const {
  const double time = progress * times_.back();
  const Index next = std::ranges::lower_bound(times_, time) - times_.begin();
  return rung(next - (times_[next] - time) / (times_[next] - times_[next - 1]));
}

}  // namespace rbfnet::hopfield
