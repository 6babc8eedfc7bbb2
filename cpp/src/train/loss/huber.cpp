// Huber's loss, which is the squared error up to a threshold and linear beyond, so that outliers pull little.
#include <cmath>

#include "data/order.hpp"
#include "kernels/dispatch.hpp"
#include "train/readout/validation.hpp"
#include "train/search/supervised.hpp"

namespace rbfnet::train {
namespace {

constexpr double kThreshold =
    1.345;  // deviations of the noise; it keeps 95% of the efficiency if that is normal

// Of normal noise with these sizes, whatever a few of them are.
double robust_deviation(std::vector<double> sizes) {
  for (double& size : sizes) size = std::abs(size);
  return data::median(std::move(sizes)) / 0.6745;
}

class HuberLoss final : public DescendedLoss {
  double threshold(Index output) const { return thresholds_.empty() ? kThreshold : thresholds_[output]; }

  template <class T>
  double huber(const RowPanel<T>& rows, Index k, T scale, T* outputs) const {
    const Index lanes = kernels<T>().lanes;
    double sum = 0;
    for (Index i = 0; i < k * lanes; ++i) {
      const T limit = T(threshold(i / lanes)), error = outputs[i] - rows.targets[i];
      const T pull = rows.weights[i % lanes] * std::clamp(error, -limit, limit);
      sum += pull * (2 * error - std::clamp(error, -limit, limit));
      outputs[i] = 2 * scale * pull;
    }
    return scale * sum;
  }
  double differentiate(const RowPanel<float>& rows, Index k, float scale, float* outputs) const override {
    return huber(rows, k, scale, outputs);
  }
  double differentiate(const RowPanel<double>& rows, Index k, double scale, double* outputs) const override {
    return huber(rows, k, scale, outputs);
  }

  // Outliers would inflate the deviation, and squash the other targets.
  data::TargetScaling scaling(const data::Samples& samples) const override {
    data::TargetScaling targets(samples);
    const Matrix<double> y = samples.given_targets();
    for (Index o = 0; o < y.cols(); ++o) {
      std::vector<double> values = data::column(y, o);
      targets.origin[o] = data::median(values);
      const double range = data::quantile(values, 0.85) - data::quantile(values, 0.15);
      if (range > 0) targets.spread[o] = std::min(targets.spread[o], range / 2);
    }
    return targets;
  }

  // The noise is measured on held-out rows, first under the threshold of a constant fit.
  void adapt(Study& study) override {
    constexpr double kLeast = 1e-3;
    for (int round = 0; round < 2; ++round) {
      const Matrix<double> residuals = pilot(study, "a threshold for the loss").residuals;
      if (residuals.empty()) return;
      thresholds_.resize(residuals.cols());
      for (Index o = 0; o < residuals.cols(); ++o)
        thresholds_[o] = std::max(
            kThreshold * robust_deviation(data::column(residuals, o)) / study.targets.spread[o], kLeast);
    }
  }

  void to_expectations(std::span<double>) const override {}
  Newton newton(double target, double expectation) const override {
    return {std::clamp(target - expectation, -kThreshold, kThreshold), 1};
  }
  std::vector<double> first_bias(const data::Samples& samples) const override {
    return std::vector<double>(samples.n_outputs());
  }
  WeightSteps weight_steps(const data::Samples&) const override { return {1.5, 4}; }

  Validation validate_outputs(FoldOutputs outputs, const std::vector<data::Fold>& folds,
                              const Study& study) const override {
    return validate_values(outputs, folds, study.targets, [&](double target, double prediction, Index o) {
      // Beyond this an outlier would add the same to every candidate, and only hide their differences.
      const double largest = std::max(10 * threshold(o), 1.0);
      const double error = std::min(std::abs(target - prediction) / study.targets.spread[o], largest),
                   inner = std::min(error, threshold(o));
      return inner * (2 * error - inner);
    });
  }

  double shown(double mean_loss) const override { return std::sqrt(mean_loss); }
  std::string_view score_name() const override { return "relative Huber error"; }

  std::vector<double> thresholds_;  // for standardised targets
};

}  // namespace

std::unique_ptr<Loss> huber_loss() { return std::make_unique<HuberLoss>(); }

}  // namespace rbfnet::train
