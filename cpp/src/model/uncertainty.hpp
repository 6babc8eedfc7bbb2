// How far a new observation may lie from the prediction. docs/error-bars.md gives the formula.
#pragma once

#include <optional>
#include <vector>

#include "model/activations.hpp"
#include "model/model.hpp"
#include "model/process.hpp"

namespace rbfnet::model {

// Means of small clusters of the training rows, as Gaussian units of one shape.
class Anchors {
 public:
  // `terms` is empty, or has a column for each anchor.
  Anchors(Units units, Matrix<double> terms, Executor& executor);

  const Units& units() const { return units_; }
  const Matrix<double>& terms() const { return terms_; }
  double work_per_row() const { return activations_.tiers().work_per_row() + 2.0 * terms_.size(); }

  // For each row of X, a column: the distance to the nearest anchor, and then the sum of each row of terms,
  // weighted by the activations relative to that anchor's.
  Matrix<double> measure(const Table& X, bool in_float32, Executor& executor) const;

 private:
  Units units_;
  Matrix<double> terms_;
  Activations activations_;
  std::tuple<Matrix<float>, Matrix<double>> packed_;
};

// One output's part.
struct Spread {
  double noise;      // the deviation within the data, on average
  double deviation;  // of the targets, which the spread tends to far from the data
  // A variogram. At a distance h beyond the anchors' radius, t = linear · h + quadratic · h² + quartic · h⁴
  // adds t / (1 + t) of that variance.
  double linear = 0, quadratic = 0, quartic = 0;
  // The targets' bounds. A prediction beyond them is in doubt by half of its excess.
  double least = -HUGE_VAL, most = HUGE_VAL;
  // A factor on the noise as a curve over the prediction, or nothing.
  std::vector<double> knots{}, factors{};
  // With a process: the factor on its posterior variance, and which of its nuggets is this output's.
  double signal = 0;
  Index nugget = 0;

  double noise_factor(double prediction) const;
  double variogram(double h) const {
    const double t = (linear + (quadratic + quartic * h * h) * h) * h;
    return t / (1 + t);
  }
};

struct Uncertainty {
  // Their terms, if any, are each output's squared residuals over their expected value, summed for each
  // anchor, and last the number of those rows. The noise follows their local mean.
  std::shared_ptr<const Anchors> anchors;
  double radius;          // within which the training rows lie from the anchors
  double prior_rows = 1;  // of average noise, that each local mean starts with
  std::vector<Spread> outputs{};
  bool is_bounded = true;  // otherwise the quadratic term never levels off
  std::optional<Process> process{};

  // `predictions` are the model's at X.
  template <class Q>
  void spread(const Model& model, View<const Q> X, View<const Q> predictions, View<Q> out,
              Executor& executor) const;

 private:
  template <class Q>
  void spread_block(const Table& coordinates, View<const Q> predictions, View<Q> out,
                    Executor& executor) const;
};

}  // namespace rbfnet::model
