// The Poisson deviance with a log link, for counts and other targets that cannot be negative.
#include <cmath>

#include "kernels/dispatch.hpp"
#include "train/readout/validation.hpp"

namespace rbfnet::train {
namespace {

double deviance(double target, double mean) {
  return 2 * (mean - target + (target > 0 ? target * std::log(target / mean) : 0));
}

class PoissonLoss final : public DescendedLoss {
 public:
  explicit PoissonLoss(const data::Samples& samples) : means_(data::TargetScaling(samples).mean) {
    for (Index i = 0; i < samples.size(); ++i)
      for (Index o = 0; o < samples.n_outputs(); ++o)
        require(samples.target(i, o) >= 0, "loss='poisson' needs a y that is not negative, but it has ",
                samples.target(i, o));
    for (const double mean : means_)
      require(mean > 1e-20 && mean < 1e20,
              "loss='poisson' needs a y whose mean is between 1e-20 and 1e20, but it is ", mean);
  }

 private:
  // A far row must not overflow. The loss goes on along its tangent.
  double bounded(double output, Index o) const { return std::min(output, std::log(means_[o]) + 20); }

  template <class T>
  double poisson(const RowPanel<T>& rows, Index k, T scale, T* outputs) const {
    const Index lanes = kernels<T>().lanes;
    double sum = 0;
    for (Index o = 0; o < k; ++o) {
      const double most = bounded(HUGE_VAL, o);
      for (Index i = o * lanes; i < (o + 1) * lanes; ++i) {
        const double y = rows.targets[i], mean = std::exp(std::min<double>(outputs[i], most)),
                     weight = 2 * rows.weights[i - o * lanes] / means_[o];
        sum += weight * (mean * (1 + std::max(outputs[i] - most, 0.0)) - y +
                         (y > 0 ? y * (std::log(y) - outputs[i]) : 0));
        outputs[i] = T(scale * weight * (mean - y));
      }
    }
    return scale * sum;
  }
  double differentiate(const RowPanel<float>& rows, Index k, float scale, float* outputs) const override {
    return poisson(rows, k, scale, outputs);
  }
  double differentiate(const RowPanel<double>& rows, Index k, double scale, double* outputs) const override {
    return poisson(rows, k, scale, outputs);
  }

  data::TargetScaling scaling(const data::Samples& samples) const override {
    data::TargetScaling targets(samples);
    std::ranges::fill(targets.origin, 0), std::ranges::fill(targets.spread, 1);
    return targets;
  }
  model::Link link() const override { return model::Link::log; }

  void to_expectations(std::span<double> outputs) const override {
    for (Index o = 0; o < std::ssize(outputs); ++o)
      outputs[o] = std::max(std::exp(bounded(outputs[o], o)), 1e-300);
  }
  // The larger curvature keeps a step bounded where the target is far above its expectation.
  Newton newton(double target, double mean) const override {
    return {target - mean, std::max(mean, target / 8)};
  }
  std::vector<double> first_bias(const data::Samples&) const override {
    std::vector<double> logs;
    for (const double mean : means_) logs.push_back(std::log(mean));
    return logs;
  }
  WeightSteps weight_steps(const data::Samples&) const override { return {1.5, 4}; }

  Validation validate_outputs(FoldOutputs outputs, const std::vector<data::Fold>& folds,
                              const Study& study) const override {
    for (Matrix<double>& each : outputs)
      for (Index i = 0; i < each.rows(); ++i) to_expectations(each.row(i));
    return validate_values(outputs, folds, study.targets, [&](double target, double mean, Index o) {
      return deviance(target, mean) / means_[o];
    });
  }

  double shown(double mean_loss) const override { return mean_loss; }
  std::string_view score_name() const override { return "relative deviance"; }

  std::vector<double> means_;
};

}  // namespace

std::unique_ptr<Loss> poisson_loss(const data::Samples& samples) {
  return std::make_unique<PoissonLoss>(samples);
}

}  // namespace rbfnet::train
