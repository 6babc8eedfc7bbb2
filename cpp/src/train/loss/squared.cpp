// The squared error, for regression.
#include <cmath>
#include <numeric>

#include "kernels/dispatch.hpp"
#include "train/loss/loss.hpp"
#include "train/readout/output_layer.hpp"
#include "train/readout/ridge_path.hpp"

namespace rbfnet::train {
namespace {

template <class T>
double squared_error(const RowPanel<T>& rows, Index k, T scale, T* outputs) {
  const Index lanes = kernels<T>().lanes;
  T sums[kMaxLanes] = {};
  for (Index o = 0; o < k; ++o) {
    for (Index lane = 0; lane < lanes; ++lane) {
      const T error = outputs[o * lanes + lane] - rows.targets[o * lanes + lane],
              weighted = rows.weights[lane] * error;
      sums[lane] += weighted * error;
      outputs[o * lanes + lane] = 2 * scale * weighted;
    }
  }
  return scale * std::accumulate(sums, sums + lanes, 0.0);
}

class SquaredLoss final : public Loss {
  double differentiate(const RowPanel<float>& rows, Index k, float scale, float* outputs) const override {
    return squared_error(rows, k, scale, outputs);
  }
  double differentiate(const RowPanel<double>& rows, Index k, double scale, double* outputs) const override {
    return squared_error(rows, k, scale, outputs);
  }

  void to_expectations(std::span<double>) const override {}
  Newton newton(double target, double expectation) const override { return {target - expectation, 1}; }
  std::vector<double> first_bias(const data::Samples& samples) const override {
    return std::vector<double>(samples.n_outputs());
  }
  WeightSteps weight_steps(const data::Samples&) const override { return {1.5, 12}; }
  bool is_quadratic() const override { return true; }

  // The trained weights are set aside, and solved exactly along a path of ridges.
  Validation validate(std::span<const FoldNetwork> networks, int degree, const Study& study) const override {
    std::vector<model::Units> units;
    for (const FoldNetwork& each : networks) units.push_back(each.units);
    return validate_least_squares(units, degree, study.folds(), study);
  }
  Validation validate_fixed(const model::Units& units, int degree, const Study& study) const override {
    return validate_least_squares({&units, 1}, degree, study.folds(), study);
  }
  Validation validate_outputs(FoldOutputs outputs, const std::vector<data::Fold>& folds,
                              const Study& study) const override {
    return validate_values(outputs, folds, study.targets);
  }

  Fit fit_readout(LayerChoice choice, Study& study) const override {
    return fit_regression(std::move(choice), study.all, study.options, &study, study.executor);
  }

  double shown(double mean_loss) const override { return std::sqrt(mean_loss); }
  std::string_view score_name() const override { return "relative RMSE"; }
};

}  // namespace

std::unique_ptr<Loss> squared_loss() { return std::make_unique<SquaredLoss>(); }

}  // namespace rbfnet::train
