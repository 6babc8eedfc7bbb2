// A network's loss on some rows, and its gradient by every parameter.
//
// An evaluation has five steps, of which the middle three may run in parallel, each over its own index:
//   prepare_shared, prepare_units(panel), add_rows(slice), finish_units(panel), finish_shared.
// Under the Euclidean norm a squared distance is linear in the terms that `lift` makes, so the work on pairs
// of a row and a unit is all matrix products, and the chain rule to centres and widths is paid once a unit.
// Memory grows with the number of units, never with the number of rows.
#pragma once

#include "train/gradient/batches.hpp"
#include "train/gradient/parameters.hpp"
#include "train/loss/loss.hpp"

namespace rbfnet::train {

template <class T>
class Objective {
 public:
  // One thread's working memory.
  struct Workspace {
    Buffer<T> features, grad_features, activations, slopes, errors, means, tile, transposed, scratch;
  };

  // The gradient is right only for the groups that are `trained`. Rows are summed in `n_slices` parts.
  Objective(const Network& network, const Loss& loss, const PerGroup<bool>& trained, Index n_slices);

  const Layout& layout() const { return layout_; }
  Index n_slices() const { return std::ssize(slices_); }
  double work_per_row() const;
  Workspace make_workspace() const;
  Network network() const;

  Buffer<T> values, gradient;
  // Whether outputs count in the gradient as they do in validation, so that a noisy one cannot drown a clean
  // one.
  bool balances_outputs = false;

  void prepare_shared();
  void prepare_units(Index panel);
  // Empties a slice, then adds blocks of rows to it, each row's loss times `scale`.
  void clear(Index slice);
  void add_rows(Index slice, const Batches<T>& data, Index block, T scale, bool with_gradient,
                Workspace& work);
  void finish_units(Index panel, Workspace& work);
  void finish_shared();
  double loss() const;

  // All of that for the mean loss on all of `data`: the squared error summed over the outputs, or the log
  // loss.
  double evaluate(const Batches<T>& data, bool with_gradient, Executor& executor);
  Matrix<double> outputs(const Batches<T>& data, Executor& executor);

 private:
  // Sums over rows, before the chain rule.
  struct alignas(kCacheLine) Slice {
    Matrix<T> units;  // for each panel: the moments or derivatives of its geometry, then of its weights
    Matrix<T> map, slopes;
    Buffer<T> biases;
    double loss = 0;
    bool is_empty = true;  // so `units` is stale
  };
  // What follows from the parameters of one panel of units.
  struct PreparedUnits {
    Buffer<T> centers, factors, weights;
    Buffer<T>
        geometry;  // the coefficients of the expansion; or centres, then factors, with a unit in each row
    Matrix<T> grad_map;
  };

  Index panel_units(Index panel) const { return std::min(lanes_, shape_.count() - panel * lanes_); }
  View<const T> as_matrix(const T* panel, Index rows, Index cols) const {
    return {panel, rows, cols, lanes_};
  }
  void prepare_all();
  Differences<T> differences(Index panel, const Workspace& work) const;
  void apply_map(const T* from, T* to) const;
  void add_map_gradient(const T* grad_mapped, const T* inputs, Matrix<T>& grad_map, Workspace& work) const;
  void add_outer_product(const T* left, const T* inputs, Matrix<T>& sums, Workspace& work) const;
  void forward(const RowPanel<T>& rows, bool with_slopes, Workspace& work) const;
  void balance(T* errors) const;
  void backward(const RowPanel<T>& rows, Slice& slice, Workspace& work) const;

  const Kernels<T>& kernels_;
  const Loss& loss_;
  Network shape_;
  PerGroup<bool> trained_;
  Layout layout_;
  Index lanes_, d_, rank_, k_, n_sums_;
  bool is_expanded_, is_normalized_;
  LocalMetric local_;
  Index n_factors_, n_geometry_;
  bool trains_map_, trains_geometry_;
  Matrix<T> map_;  // A·diag(e^λ) with the basis's scale, or just its diagonal
  Buffer<T> shares_, zeros_, ones_, scales_;
  std::vector<PreparedUnits> units_;
  std::vector<Slice> slices_;
};

}  // namespace rbfnet::train
