// Distance, basis and weighted sum, a tile at a time, so that the n × m activations never exist.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/dispatch.hpp"
#include "model/culling.hpp"
#include "model/model.hpp"

namespace rbfnet::model {
namespace {

// One block of rows on its way to the outputs, which gather in `sums`: a panel row for each.
template <class T>
class BlockPrediction {
 public:
  BlockPrediction(const Layer<T>& layer, const RowBlock<T>& block, const PackedReadout<T>& readout)
      : layer_(layer), block_(block), readout_(readout), lanes_(layer.lanes()), sums_(block.extra) {
    for (Index o = 0; o < n_sums(); ++o) std::fill_n(sums_ + o * lanes_, lanes_, readout.seeds[o]);
  }

  // With `slopes`, a tile that receives dφ/du, `after_tile(first, count, rescale)` follows each tile.
  template <class AfterTile>
  void sum_tiles(T* slopes, AfterTile after_tile) {
    T nearest[kMaxLanes], rescale[kMaxLanes];
    std::fill_n(nearest, lanes_, std::numeric_limits<T>::max());
    layer_.for_each_tile(block_, [&](Index first, Index count) {
      if (is_normalized()) {
        layer_.basis_kernels().activate_relative(block_.tile, count, slopes, nearest, rescale);
        layer_.kernels().scale_lanes(sums_, n_sums(), rescale);
      } else {
        layer_.basis_kernels().activate(block_.tile, count, slopes);
      }
      layer_.kernels().product(readout_.weights.view().col_range(first, count), block_.tile, lanes_, sums_,
                               lanes_, Update::add);
      after_tile(first, count, rescale);
    });
  }

  void sum(bool has_few_rows) {
    if (has_few_rows && layer_.has_center_panels()) return sum_with_centers_in_lanes();
    if (n_sums() == 1) return layer_.sum(block_, readout_.weights.data(), sums_);
    sum_tiles(nullptr, [](Index, Index, const T*) {});
  }

  // Panel rows that `differentiate` needs beyond the sums.
  static Index gradient_rows(Index n_features, Index n_terms, Index n_sums) {
    return n_features + n_sums * n_terms + (n_sums > 1 ? 2 * kTileCenters : 0);
  }

  // Sums as above, and writes the block's rows of `gradients`.
  template <class Q>
  void differentiate(View<Q> gradients) {
    const Kernels<T>& kernels = layer_.kernels();
    const Index d = layer_.n_features(), panel = layer_.n_terms() * lanes_, k = readout_.tail.rows();
    T* grad_inputs = sums_ + n_sums() * lanes_;
    T* grad_terms = grad_inputs + d * lanes_;  // a panel for each sum
    std::fill_n(grad_terms, n_sums() * panel, T(0));
    n_sums() == 1 ? backward_one_sum(grad_terms)
                  : backward_each_sum(grad_terms, grad_terms + n_sums() * panel);
    for (Index o = 0; o < k; ++o) {
      T* own = grad_terms + o * panel;
      if (is_normalized()) {
        const T *total = sums_ + k * lanes_, *grad_total = grad_terms + k * panel, *sum = sums_ + o * lanes_;
        for (Index row = 0; row < panel; row += lanes_)
          for (Index lane = 0; lane < lanes_; ++lane)
            own[row + lane] =
                (own[row + lane] - sum[lane] / total[lane] * grad_total[row + lane]) / total[lane];
      }
      layer_.backward_to_inputs(block_, own, grad_inputs);
      const View<const T> linear =
          readout_.tail.view().row_range(o, 1).col_range(0, readout_.tail.cols() - 1);
      kernels.product(linear.transposed(), block_.offsets + d * lanes_, lanes_, grad_inputs, lanes_,
                      Update::add);
      copy(View<const T>{grad_inputs, d, block_.n_rows, lanes_}.transposed(), gradients.col_range(o * d, d));
    }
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
  void backward_one_sum(T* grad_terms) {
    layer_.for_each_tile(block_, [&](Index first, Index count) {
      layer_.basis_kernels().sum_and_weigh_slopes(block_.tile, count, &readout_.weights(0, first), sums_);
      layer_.backward(block_, first, count, block_.tile, grad_terms);
    });
  }

  void backward_each_sum(T* grad_terms, T* two_tiles) {
    const Kernels<T>& kernels = layer_.kernels();
    T *slopes = two_tiles, *weighted = two_tiles + kTileCenters * lanes_;
    sum_tiles(slopes, [&](Index first, Index count, const T* rescale) {
      if (is_normalized()) kernels.scale_lanes(grad_terms, n_sums() * layer_.n_terms(), rescale);
      for (Index o = 0; o < n_sums(); ++o) {
        kernels.scale_rows(slopes, count, &readout_.weights(o, first), weighted);
        layer_.backward(block_, first, count, weighted, grad_terms + o * layer_.n_terms() * lanes_);
      }
    });
  }

  Index n_sums() const { return readout_.weights.rows(); }
  bool is_normalized() const { return n_sums() > readout_.tail.rows(); }

  const Layer<T>& layer_;
  const RowBlock<T>& block_;
  const PackedReadout<T>& readout_;
  Index lanes_;
  T* sums_;
};

// The units that matter to one cell, as whichever tier its blocks take needs them.
class NearUnits {
 public:
  explicit NearUnits(std::vector<Index> units) : units_(std::move(units)) {}

  template <class T>
  BlockPrediction<T> prediction(const Layer<T>& layer, const RowBlock<T>& block,
                                const PackedReadout<T>& readout) {
    auto& part = std::get<std::optional<Part<T>>>(parts_);
    if (!part || part->source != &layer) part.emplace(layer, readout, units_);
    return {part->layer, block, part->readout};
  }

 private:
  template <class T>
  struct Part {
    Part(const Layer<T>& layer, const PackedReadout<T>& readout, std::span<const Index> units)
        : source(&layer), layer(layer, units), readout(readout, units) {}

    const Layer<T>* source;
    Layer<T> layer;
    PackedReadout<T> readout;
  };

  std::vector<Index> units_;
  std::tuple<std::optional<Part<float>>, std::optional<Part<double>>> parts_;
};

template <class Q>
void scatter_rows(View<const Q> from, std::span<const Index> rows, View<Q> to) {
  for (Index i = 0; i < from.rows; ++i)
    for (Index k = 0; k < from.cols; ++k) to(rows[i], k) = from(i, k);
}

// The inverse of the log link, with the chain rule for any gradients.
template <class Q>
void exponentiate(View<Q> values, View<Q> gradients) {
  const Index d = gradients.cols / values.cols;
  for (Index i = 0; i < values.rows; ++i) {
    for (Index o = 0; o < values.cols; ++o) {
      const Q value = values(i, o) = std::exp(values(i, o));
      for (Index f = 0; f < d; ++f) gradients(i, o * d + f) *= value;
    }
  }
}

}  // namespace

template <class Q, class Sink>
void Model::for_each_block(const Job<Q>& job, Executor& executor, Sink sink) const {
  constexpr Index kRowsToSort = 1 << 17;
  constexpr bool kInFloat32 = std::is_same_v<Q, float>;
  const Index n = job.X.rows(), step = ceil_div(n, ceil_div(n, kRowsToSort) + (n == 0));
  Index done = 0;
  if (const Culling* near =
          job.X.cols() == units_.n_features() ? culling(step, kInFloat32, executor) : nullptr) {
    for (; done < n; done += step) {
      const Job<Q> part = job.row_range(done, std::min(step, n - done));
      const auto cells = near->sort(part.X, tiers_.max_lanes(kInFloat32), executor);
      if (!cells) break;
      executor.for_each(std::ssize(cells->cells), part.X.rows() * work_per_row() / 8, [&](Index index) {
        const Culling::Cell cell = cells->cells[index];
        const auto rows = std::span(cells->order).subspan(cell.begin, cell.end - cell.begin);
        const Matrix<double> X = part.X.gather(rows);
        NearUnits units(near->units_near(X, *cells, cell, kInFloat32));
        Matrix<Q> values(X.rows(), part.values.cols), gradients(X.rows(), part.gradients.cols);
        tiers_.walk(X, kInFloat32, job.extra_rows,
                    [&]<class T>(const Layer<T>& layer, const RowBlock<T>& block, Index row) {
                      sink(units.prediction(layer, block, packed<T>()),
                           values.view().row_range(row, block.n_rows),
                           gradients.view().row_range(row, block.n_rows));
                      executor.checkpoint();
                    });
        scatter_rows<Q>(values, rows, part.values);
        scatter_rows<Q>(gradients, rows, part.gradients);
      });
    }
    if (done >= n) return;
  }
  tiers_.for_each_block(job.X, kInFloat32, job.extra_rows, job.extra_work, executor,
                        [&]<class T>(const Layer<T>& layer, const RowBlock<T>& block, Index row) {
                          const Job<Q> part = job.row_range(row, block.n_rows);
                          sink(BlockPrediction<T>(layer, block, packed<T>()), part.values, part.gradients);
                        });
}

template <class Q>
void Model::predict(View<const Q> X, View<Q> out, Executor& executor) const {
  const Index m = units_.count(), k = n_outputs();
  const bool has_few_rows = 2 * X.rows <= std::min(m, tiers_.max_lanes(std::is_same_v<Q, float>));
  const Index extra_rows = k + 1 + (has_few_rows ? ceil_div(m, tiers_.max_lanes(false)) : 0);
  with_coordinates(X, work_per_row(), executor, [&](const Table& Z, Index first) {
    for_each_block<Q>({Z, out.row_range(first, Z.rows()), {}, extra_rows, 2.0 * m * k}, executor,
                      [&](auto prediction, View<Q> values, View<Q> no_gradients) {
                        prediction.sum(has_few_rows);
                        copy(prediction.finish(), values);
                        if (readout_.link == Link::log) exponentiate(values, no_gradients);
                      });
  });
}

template <class Q>
void Model::differentiate(View<const Q> X, View<Q> values, View<Q> gradients, Executor& executor) const {
  const Index k = n_outputs(), d = units_.n_features();
  const Index extra_rows =
      k + 1 + BlockPrediction<Q>::gradient_rows(d, tiers_.max_terms(), k + readout_.normalize);
  const double work = 2 * k * tiers_.work_per_row();
  const auto by_coordinates = [&](const Table& Z, View<Q> own_values, View<Q> own_gradients) {
    for_each_block<Q>({Z, own_values, own_gradients, extra_rows, work}, executor,
                      [&](auto prediction, View<Q> block_values, View<Q> block_gradients) {
                        prediction.differentiate(block_gradients);
                        copy(prediction.finish(), block_values);
                        if (readout_.link == Link::log) exponentiate(block_values, block_gradients);
                      });
  };
  with_coordinates(X, work, executor, [&](const Table& Z, Index first) {
    if (Z.visit([](auto view) -> const void* { return view.data; }) == X.data)
      return by_coordinates(Z, values, gradients);
    const Index n = Z.rows();
    Matrix<Q> slopes(n, k * d);
    by_coordinates(Z, values.row_range(first, n), slopes.view());
    encoder_->backward<Q>(X.row_range(first, n), slopes, gradients.row_range(first, n));
  });
}

template void Model::differentiate(View<const float>, View<float>, View<float>, Executor&) const;
template void Model::differentiate(View<const double>, View<double>, View<double>, Executor&) const;
template void Model::predict(View<const float>, View<float>, Executor&) const;
template void Model::predict(View<const double>, View<double>, Executor&) const;

}  // namespace rbfnet::model
