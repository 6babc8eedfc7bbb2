// Everything in a fit that depends on what is minimised.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "model/units.hpp"
#include "train/gradient/batches.hpp"

namespace rbfnet::train {

struct Fit;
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
  // The same for least-squares predictions of the targets, one matrix for each fold.
  virtual Validation validate_predictions(std::vector<Matrix<double>> predictions,
                                          const Study& study) const = 0;

  // The output layer for a hidden layer, on all rows.
  virtual Fit fit_readout(LayerChoice choice, Study& study) const = 0;

  // How a mean loss is shown to users, and the name of a validation score so shown.
  virtual double shown(double mean_loss) const = 0;
  virtual std::string_view score_name() const = 0;
};

const Loss& squared_loss();
const Loss& cross_entropy();

inline const Loss& loss_for(const data::Samples& samples) {
  return samples.has_labels() ? cross_entropy() : squared_loss();
}

}  // namespace rbfnet::train
