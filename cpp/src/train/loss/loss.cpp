#include "train/loss/loss.hpp"

#include "train/gradient/objective.hpp"
#include "train/readout/descent.hpp"
#include "train/readout/output_layer.hpp"

namespace rbfnet::train {

Validation Loss::validate_predictions(FoldOutputs predictions, const Study& study) const {
  return validate_outputs(std::move(predictions), study.folds(), study);
}

Validation DescendedLoss::validate(std::span<const FoldNetwork> networks, int, const Study& study) const {
  FoldOutputs outputs;
  for (const FoldNetwork& each : networks) {
    Matrix<double>& own = outputs.emplace_back(
        Objective<float>(each.network, *this, {}, 1)
            .outputs({each.fold->validation, *each.scaling, study.targets}, study.executor));
    for (Index i = 0; i < own.rows(); ++i)
      for (Index o = 0; o < own.cols(); ++o)
        own(i, o) = study.targets.origin[o] + study.targets.spread[o] * own(i, o);
  }
  return validate_outputs(std::move(outputs), study.folds(), study);
}

Validation DescendedLoss::validate_fixed(const model::Units& units, int degree, const Study& study) const {
  return validate_descent(units, degree, study.folds(), study);
}

Fit DescendedLoss::fit_readout(LayerChoice choice, Study& study) const {
  return fit_by_descent(std::move(choice), study);
}

std::unique_ptr<Loss> make_loss(const data::Samples& samples, const FitOptions& options) {
  if (samples.has_labels()) return cross_entropy();
  switch (options.loss) {
    case RegressionLoss::huber: return huber_loss();
    case RegressionLoss::poisson: return poisson_loss(samples);
    default: return squared_loss();
  }
}

}  // namespace rbfnet::train
