// Everything in a fit that depends on what is minimised.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "data/folds.hpp"
#include "model/model.hpp"
#include "train/gradient/batches.hpp"

namespace rbfnet::train {

struct Fit;
struct FitOptions;
struct FoldNetwork;
struct LayerChoice;
struct Study;
struct Validation;

class Loss {
 public:
  virtual ~Loss() = default;

  // Returns Σ scale · weight · loss over a panel of rows, and replaces the `k` rows of `outputs` by the
  // derivatives of that sum. There is room for one row more.
  virtual double differentiate(const RowPanel<float>& rows, Index k, float scale, float* outputs) const = 0;
  virtual double differentiate(const RowPanel<double>& rows, Index k, double scale,
                               double* outputs) const = 0;

  // The inverse link: replaces one row's outputs by the targets that they expect.
  virtual void to_expectations(std::span<double> outputs) const = 0;

  // The scale on which outputs are trained.
  virtual data::TargetScaling scaling(const data::Samples& samples) const {
    return data::TargetScaling(samples);
  }
  virtual model::Link link() const { return model::Link::identity; }

  // Half the loss's slope downhill and half its curvature, by an output that expects `expectation`.
  struct Newton {
    double residual, curvature;
  };
  virtual Newton newton(double target, double expectation) const = 0;

  // Sets any constant of the loss that comes from the data.
  virtual void adapt(Study&) {}

  // The best constant outputs, on the scale of standardised targets.
  virtual std::vector<double> first_bias(const data::Samples& samples) const = 0;

  // AdamW's learning rate for the output weights, and their decay, relative to the other parameters'.
  struct WeightSteps {
    double rate, decay;
  };
  virtual WeightSteps weight_steps(const data::Samples& samples) const = 0;

  // Whether least squares gives the output weights.
  virtual bool is_quadratic() const = 0;

  // Scores networks, one for each fold, on the rows that their folds held out.
  virtual Validation validate(std::span<const FoldNetwork> networks, int degree,
                              const Study& study) const = 0;

  // The same for a hidden layer that has seen no targets.
  virtual Validation validate_fixed(const model::Units& units, int degree, const Study& study) const = 0;
  // The same for a model's outputs before its link.
  virtual Validation validate_outputs(std::vector<Matrix<double>> outputs,
                                      const std::vector<data::Fold>& folds, const Study& study) const = 0;
  // The same for least-squares predictions of the targets, one matrix for each fold.
  virtual Validation validate_predictions(std::vector<Matrix<double>> predictions, const Study& study) const;

  // The output layer for a hidden layer, on all rows.
  virtual Fit fit_readout(LayerChoice choice, Study& study) const = 0;

  // How a mean loss is shown to users, and the name of a validation score so shown.
  virtual double shown(double mean_loss) const = 0;
  virtual std::string_view score_name() const = 0;
};

// A loss whose output weights have no closed form, and come from training or from descent.
class DescendedLoss : public Loss {
 public:
  bool is_quadratic() const override { return false; }
  Validation validate(std::span<const FoldNetwork> networks, int degree, const Study& study) const override;
  Validation validate_fixed(const model::Units& units, int degree, const Study& study) const override;
  Fit fit_readout(LayerChoice choice, Study& study) const override;
};

std::unique_ptr<Loss> squared_loss();
std::unique_ptr<Loss> cross_entropy();
std::unique_ptr<Loss> huber_loss();
std::unique_ptr<Loss> poisson_loss(const data::Samples& samples);

std::unique_ptr<Loss> make_loss(const data::Samples& samples, const FitOptions& options);

}  // namespace rbfnet::train
