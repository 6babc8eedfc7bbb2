// The losses, on one panel of rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "train/gradient/batches.hpp"

namespace rbfnet::train {

// Both return Σ scale · weight · loss, and replace the `k` rows of `outputs` by the derivatives of that sum.

template <class T>
double squared_loss(const typename Batches<T>::Panel& rows, Index k, Index lanes, T scale, T* outputs) {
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

// One output is the second of two classes, against a score of 0. `outputs` needs room for two rows then.
template <class T>
double log_loss(const typename Batches<T>::Panel& rows, Index k, const Kernels<T>& kernels, T scale,
                T* outputs) {
  const Index lanes = kernels.lanes, n_classes = std::max<Index>(k, 2);
  const auto own_row = [&](Index lane) {
    return k == 1 ? 1 - Index(rows.targets[lane]) : Index(rows.targets[lane]);
  };
  if (k == 1) std::fill_n(outputs + lanes, lanes, T(0));
  // A softmax is a normalised Gaussian of the negated scores.
  T own[kMaxLanes], least[kMaxLanes], totals[kMaxLanes];
  for (Index i = 0; i < n_classes * lanes; ++i) outputs[i] *= -std::numbers::log2e_v<T>;
  for (Index lane = 0; lane < lanes; ++lane) own[lane] = outputs[own_row(lane) * lanes + lane];
  std::fill_n(least, lanes, std::numeric_limits<T>::max());
  kernels.bases[int(Basis::gaussian)].activate_relative(outputs, n_classes, nullptr, least, totals);
  std::fill_n(totals, lanes, T(0));
  for (Index c = 0; c < n_classes; ++c)
    for (Index lane = 0; lane < lanes; ++lane) totals[lane] += outputs[c * lanes + lane];
  double sum = 0;
  for (Index lane = 0; lane < lanes; ++lane) {
    sum += rows.weights[lane] * (std::log(totals[lane]) + (own[lane] - least[lane]) * std::numbers::ln2_v<T>);
    outputs[own_row(lane) * lanes + lane] -= totals[lane];
    totals[lane] = scale * rows.weights[lane] / totals[lane];
  }
  kernels.scale_lanes(outputs, k, totals);
  return scale * sum;
}

}  // namespace rbfnet::train
