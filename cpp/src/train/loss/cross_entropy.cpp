// The log loss of a softmax, for classes. Two classes have one output: the second's score, against 0.
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/dispatch.hpp"
#include "train/loss/loss.hpp"
#include "train/readout/validation.hpp"

namespace rbfnet::train {
namespace {

template <class T>
double log_loss(const RowPanel<T>& rows, Index k, T scale, T* outputs) {
  const Kernels<T>& simd = kernels<T>();
  const Index lanes = simd.lanes, n_classes = std::max<Index>(k, 2);
  const auto own_row = [&](Index lane) {
    return k == 1 ? 1 - Index(rows.targets[lane]) : Index(rows.targets[lane]);
  };
  if (k == 1) std::fill_n(outputs + lanes, lanes, T(0));
  // A softmax is a normalised Gaussian of the negated scores.
  T own[kMaxLanes], least[kMaxLanes], totals[kMaxLanes];
  for (Index i = 0; i < n_classes * lanes; ++i) outputs[i] *= -std::numbers::log2e_v<T>;
  for (Index lane = 0; lane < lanes; ++lane) own[lane] = outputs[own_row(lane) * lanes + lane];
  std::fill_n(least, lanes, std::numeric_limits<T>::max());
  simd.bases[int(Basis::gaussian)].activate_relative(outputs, n_classes, nullptr, least, totals);
  std::fill_n(totals, lanes, T(0));
  for (Index c = 0; c < n_classes; ++c)
    for (Index lane = 0; lane < lanes; ++lane) totals[lane] += outputs[c * lanes + lane];
  double sum = 0;
  for (Index lane = 0; lane < lanes; ++lane) {
    sum += rows.weights[lane] * (std::log(totals[lane]) + (own[lane] - least[lane]) * std::numbers::ln2_v<T>);
    outputs[own_row(lane) * lanes + lane] -= totals[lane];
    totals[lane] = scale * rows.weights[lane] / totals[lane];
  }
  simd.scale_lanes(outputs, k, totals);
  return scale * sum;
}

class CrossEntropy final : public DescendedLoss {
  double differentiate(const RowPanel<float>& rows, Index k, float scale, float* outputs) const override {
    return log_loss(rows, k, scale, outputs);
  }
  double differentiate(const RowPanel<double>& rows, Index k, double scale, double* outputs) const override {
    return log_loss(rows, k, scale, outputs);
  }

  void to_expectations(std::span<double> outputs) const override {
    std::copy_n(probabilities(outputs).end() - outputs.size(), outputs.size(), outputs.begin());
  }

  // The log odds of the classes' sizes, each with half a row added.
  std::vector<double> first_bias(const data::Samples& samples) const override {
    std::vector<double> sizes(*samples.n_classes(), 0.5 * samples.mean_weight());
    for (Index i = 0; i < samples.size(); ++i) sizes[samples.label(i)] += samples.weight(i);
    const double reference = sizes.size() == 2 ? sizes[0] : samples.total_weight() / sizes.size();
    for (double& size : sizes) size = std::log(size / reference);
    return {sizes.end() - samples.n_outputs(), sizes.end()};
  }

  // Scores have several units of log odds to cover, and more the more classes there are.
  WeightSteps weight_steps(const data::Samples& samples) const override {
    const double rate = 2.3 * (1 + std::log(*samples.n_classes()));
    return {rate, rate / 11};
  }

  // The floor keeps a step bounded where rows are confidently wrong.
  Newton newton(double target, double chance) const override {
    return {target - chance, std::max({chance * (1 - chance), std::abs(target - chance) / 4, 1e-3})};
  }

  Validation validate_outputs(FoldOutputs outputs, const std::vector<data::Fold>& folds,
                              const Study&) const override {
    return validate_scores(outputs, folds);
  }
  Validation validate_predictions(FoldOutputs predictions, const Study& study) const override {
    return validate_shares(std::move(predictions), study.folds(), study.executor);
  }

  double shown(double mean_loss) const override { return mean_loss; }
  std::string_view score_name() const override { return "Brier score"; }
};

}  // namespace

std::unique_ptr<Loss> cross_entropy() { return std::make_unique<CrossEntropy>(); }

}  // namespace rbfnet::train
