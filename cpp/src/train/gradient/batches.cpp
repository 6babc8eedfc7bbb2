#include "train/gradient/batches.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace rbfnet::train {

template <class T>
Batches<T>::Batches(const data::Samples& samples, const data::Scaling& scaling,
                    const data::TargetScaling& targets)
    : n_rows_(samples.size()),
      n_features_(samples.n_features()),

      lanes_(kernels<T>().lanes) {
  constexpr double kFarOut = 1e4;  // deviations; its square is still safe in float32
  const Matrix<double> y = samples.given_targets();
  const Index n_targets = y.cols();
  const double weight_scale = n_rows_ / samples.total_weight();
  panels_ = Matrix<T>(round_up(n_rows_, kBlockRows) / lanes_, (n_features_ + n_targets + 2) * lanes_);
  Matrix<double> storage;
  CancellationPoll poll;
  for (Index first = 0; first < n_rows_; first += lanes_, poll(panels_.cols())) {
    const Index count = std::min(lanes_, n_rows_ - first);
    const Table X = samples.features(first, count, storage);

    const View<T> panel{panels_.row(first / lanes_).data(), n_features_ + n_targets + 2, lanes_};
    for (Index i = 0; i < count; ++i) {
      Index row = 0;
      for (Index k = 0; k < n_features_; ++k)
        panel(row++, i) = T(std::clamp(scaling.standardize(X(i, k), k), -kFarOut, kFarOut));
      panel(row++, i) = 1;
      for (Index o = 0; o < n_targets; ++o)
        panel(row++, i) = T((y(first + i, o) - targets.origin[o]) / targets.spread[o]);
      panel(row, i) = T(samples.weight(first + i) * weight_scale);
    }
  }
}

template class Batches<float>;
template class Batches<double>;

}  // namespace rbfnet::train
