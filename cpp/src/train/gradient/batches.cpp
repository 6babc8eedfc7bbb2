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
      n_classes_(samples.n_classes()),
      lanes_(kernels<T>().lanes) {
  constexpr double kFarOut = 1e4;  // deviations; its square is still safe in float32
  const Index n_targets = n_classes_ > 0 ? 1 : samples.n_outputs();
  const double weight_scale = n_rows_ / samples.total_weight();
  panels_ = Matrix<T>(round_up(n_rows_, kBlockRows) / lanes_, (n_features_ + n_targets + 2) * lanes_);
  Matrix<double> storage;
  CancellationPoll poll;
  for (Index first = 0; first < n_rows_; first += lanes_, poll(panels_.cols())) {
    const Index count = std::min(lanes_, n_rows_ - first);
    const Table X = samples.features(first, count, storage);
    const Matrix<double> y = n_classes_ > 0 ? Matrix<double>() : samples.targets(first, count);
    const View<T> panel{panels_.row(first / lanes_).data(), n_features_ + n_targets + 2, lanes_};
    for (Index i = 0; i < count; ++i) {
      Index row = 0;
      for (Index k = 0; k < n_features_; ++k)
        panel(row++, i) = T(std::clamp(scaling.standardize(X(i, k), k), -kFarOut, kFarOut));
      panel(row++, i) = 1;
      for (Index o = 0; o < n_targets; ++o)
        panel(row++, i) =
            T(n_classes_ > 0 ? samples.label(first + i) : (y(i, o) - targets.origin[o]) / targets.spread[o]);
      panel(row, i) = T(samples.weight(first + i) * weight_scale);
    }
  }
}

template class Batches<float>;
template class Batches<double>;

}  // namespace rbfnet::train
