// Distance, basis and weighted sum, a tile at a time, so that the n × m activations never exist.
#include <algorithm>
#include <limits>

#include "kernels/dispatch.hpp"
#include "model/model.hpp"

namespace rbfnet {
namespace {

// One block of rows on its way to the outputs, which gather in `sums`: a panel row for each.
template <class T>
class BlockPrediction {
 public:
  BlockPrediction(const Layer<T>& layer, const RowBlock<T>& block, const PackedReadout<T>& readout)
      : layer_(layer), block_(block), readout_(readout), lanes_(layer.lanes()), sums_(block.extra) {
    for (Index o = 0; o < n_sums(); ++o) std::fill_n(sums_ + o * lanes_, lanes_, readout.seeds[o]);
  }

  void sum_with_rows_in_lanes() {
    if (n_sums() == 1) return layer_.sum(block_, readout_.weights.data(), sums_);
    T nearest[kMaxLanes], rescale[kMaxLanes];
    std::fill_n(nearest, lanes_, std::numeric_limits<T>::max());
    layer_.for_each_tile(block_, [&](Index first, Index count) {
      if (is_normalized()) {
        layer_.basis_kernels().activate_relative(block_.tile, count, nullptr, nearest, rescale);
        layer_.kernels().scale_lanes(sums_, n_sums(), rescale);
      } else {
        layer_.basis_kernels().activate(block_.tile, count, nullptr);
      }
      layer_.kernels().product(readout_.weights.view().col_range(first, count), block_.tile, lanes_, sums_,
                               lanes_, Update::add);
    });
  }

  void sum_with_centers_in_lanes() {
    T* activations = sums_ + n_sums() * lanes_;
    const Index n_panels = ceil_div(layer_.count(), lanes_);
    for (Index row = 0; row < block_.n_rows; ++row) {
      layer_.measure_row(block_, row, activations);
      if (is_normalized()) {
        T nearest[kMaxLanes], rescale[kMaxLanes];
        std::fill_n(nearest, lanes_, *std::min_element(activations, activations + layer_.count()));
        layer_.basis_kernels().activate_relative(activations, n_panels, nullptr, nearest, rescale);
      } else {
        layer_.basis_kernels().activate(activations, n_panels, nullptr);
      }
      for (Index o = 0; o < n_sums(); ++o)
        sums_[o * lanes_ + row] += layer_.kernels().dot(&readout_.weights(o, 0), activations, n_panels);
    }
  }

  // Divides, adds the polynomial tail, and returns the outputs as rows × outputs.
  View<const T> finish() {
    const Index k = readout_.tail.rows();
    if (is_normalized()) {
      const T* total = sums_ + k * lanes_;
      for (Index o = 0; o < k; ++o)
        for (Index lane = 0; lane < lanes_; ++lane) sums_[o * lanes_ + lane] /= total[lane];
    }
    const T* terms = block_.offsets + (layer_.n_features() + 1 - readout_.tail.cols()) * lanes_;
    layer_.kernels().product(readout_.tail, terms, lanes_, sums_, lanes_, Update::add);
    return View<const T>{sums_, k, block_.n_rows, lanes_}.transposed();
  }

 private:
  Index n_sums() const { return readout_.weights.rows(); }
  bool is_normalized() const { return n_sums() > readout_.tail.rows(); }

  const Layer<T>& layer_;
  const RowBlock<T>& block_;
  const PackedReadout<T>& readout_;
  Index lanes_;
  T* sums_;
};

}  // namespace

template <class Q>
void Model::predict(View<const Q> X, View<Q> out, Executor& executor) const {
  constexpr bool kInFloat32 = std::is_same_v<Q, float>;
  const Index m = units_.count(), k = n_outputs();
  const bool has_few_rows = 2 * X.rows <= std::min(m, ladder_.max_lanes(kInFloat32));
  const Index extra_rows = k + 1 + (has_few_rows ? ceil_div(m, ladder_.max_lanes(false)) : 0);
  ladder_.for_each_block(X, kInFloat32, extra_rows, 2.0 * m * k, executor,
                         [&]<class T>(const Layer<T>& layer, const RowBlock<T>& block, Index row) {
                           BlockPrediction<T> prediction(layer, block, packed<T>());
                           if (has_few_rows && layer.measures_single_rows()) {
                             prediction.sum_with_centers_in_lanes();
                           } else {
                             prediction.sum_with_rows_in_lanes();
                           }
                           copy(prediction.finish(), out.row_range(row, block.n_rows));
                         });
}

template void Model::predict(View<const float>, View<float>, Executor&) const;
template void Model::predict(View<const double>, View<double>, Executor&) const;

}  // namespace rbfnet
