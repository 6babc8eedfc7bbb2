// x ↦ Σⱼ weightsⱼ · φ(‖x − sourceⱼ‖) in 1 to 3 dimensions, by a kernel-independent fast multipole method with
// Chebyshev expansions (after Fong and Darve, 2009). Each pair of cubes is expanded only as far as the
// tolerance needs for its own weights.
#pragma once

#include "multipole/translation.hpp"

namespace rbfnet::multipole {

// The weights of a few outputs that are summed together.
struct Charges {
  static constexpr Index kMostOutputs = 8;

  Matrix<double> weights;          // a row for each output, in the sources' order
  std::vector<double> tolerances;  // of each output
  std::vector<double> masses;      // of each cube: the largest Σ|weights| / tolerance
};

// Immutable, and safe to share between threads.
class FastSum {
 public:
  FastSum(View<const double> sources, const Radial& radial, Executor& executor);

  // Estimates, in multiply-adds of the product kernel.
  static double work(Index n_sources, Index n_targets, Index n_axes, Index n_outputs);
  bool pays(Index n_targets, Index n_outputs) const;

  // The row that each source came from.
  std::span<const Index> order() const { return sources_.order(); }
  Charges charge(Matrix<double> weights, std::vector<double> tolerances) const;

  // In the layout and order of the weights.
  Matrix<double> at_sources(const Charges& charges, Executor& executor) const;

  // `values` is n × k, for the outputs of all the charges in turn. `gradients` is n × (k·d), or has no data.
  void evaluate(std::span<const Charges> charges, View<const double> x, View<double> values,
                View<double> gradients, Executor& executor) const;
  // The same, term by term.
  void evaluate_directly(std::span<const Charges> charges, View<const double> x, View<double> values,
                         View<double> gradients, Executor& executor) const;

 private:
  void add_directly(const Charges& charges, View<const double> targets, View<double> results,
                    Executor& executor) const;
  void evaluate_rows(std::span<const Charges> charges, View<const double> x, std::span<const Index> rows,
                     const CubeTree* tree, View<double> values, View<double> gradients,
                     Executor& executor) const;

  Radial radial_;
  Root root_;
  CubeTree sources_;
  TranslationCache translations_;

  friend class Traversal;
};

}  // namespace rbfnet::multipole
