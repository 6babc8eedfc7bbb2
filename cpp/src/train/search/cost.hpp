// What a model costs at prediction, and how much held-out loss that is worth.
#pragma once

#include <algorithm>
#include <cmath>

#include "train/gradient/network.hpp"
#include "train/policy.hpp"
#include "train/study.hpp"

namespace rbfnet::train {

// In multiply-adds, for one unit and one row. Any model of several outputs costs more, so it is divided by
// the root of their number.
inline double unit_work(Basis basis, Index rank, LocalMetric local, Index n_outputs) {
  return (rank + quadratic_count(rank, local) + (basis == Basis::gaussian ? 12 : 28) + n_outputs) /
         std::sqrt(n_outputs);
}

inline double prediction_work(const Network& network) {
  return network.count() * unit_work(network.basis, network.rank(), network.local, network.n_outputs());
}

inline double prediction_work(const model::Units& units, const Study& study) {
  return units.count() *
         unit_work(units.basis, units.n_features(), model::form_of(units).local, study.all.n_outputs());
}

// The factor on a model's loss when it is compared with others.
inline double price_of(double work) {
  return std::pow(policy::kPriceOfDoubling, std::log2(std::max(work / policy::kCheapWork, 1.0)));
}

}  // namespace rbfnet::train
