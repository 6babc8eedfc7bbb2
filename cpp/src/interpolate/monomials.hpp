#pragma once

#include <vector>

#include "runtime/view.hpp"

namespace rbfnet::interpolate {

// The monomials of some features up to a degree, lowest degree first. The first is 1, and each other one is
// an earlier one times a feature.
class Monomials {
 public:
  struct Term {
    Index parent, feature;
  };

  // How many there would be, without making them.
  static double count(Index n_features, int degree) {
    double count = degree >= 0;
    for (int i = 1; i <= degree && count < 1e18; ++i) count = count * (n_features + i) / i;
    return count;
  }

  Monomials(Index n_features, int degree) : terms_(degree >= 0, Term{0, 0}) {
    for (Index first = 0, power = 0; power < degree; ++power)
      for (const Index end = size(); first < end; ++first)
        for (Index feature = terms_[first].feature; feature < n_features; ++feature)
          terms_.push_back({first, feature});
  }

  Index size() const { return std::ssize(terms_); }
  const Term& operator[](Index i) const { return terms_[i]; }

  // out ← all of them at x.
  void evaluate(const double* x, double* out) const {
    for (Index i = 0; i < size(); ++i) out[i] = i == 0 ? 1 : out[terms_[i].parent] * x[terms_[i].feature];
  }

  // out ← their derivatives by one feature, given their values.
  void differentiate(const double* x, const double* values, Index feature, double* out) const {
    for (Index i = 0; i < size(); ++i) {
      const auto [parent, own] = terms_[i];
      out[i] = i == 0 ? 0 : out[parent] * x[own] + (own == feature ? values[parent] : 0);
    }
  }

 private:
  std::vector<Term> terms_;
};

}  // namespace rbfnet::interpolate
