// The part of the objective that is paid for each row: forwards to its loss, and back to a slice's sums.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/dispatch.hpp"
#include "train/gradient/objective.hpp"

namespace rbfnet::train {

template <class T>
Differences<T> Objective<T>::differences(Index panel, const Workspace& work) const {
  const T* geometry = units_[panel].geometry.data();
  return {{geometry, panel_units(panel), rank_}, work.features.data(), geometry + rank_ * lanes_};
}

// Leaves the outputs in work.errors; if normalised, also their shares of the units, and 1/Σφ after them.
template <class T>
void Objective<T>::forward(const RowPanel<T>& rows, bool with_slopes, Workspace& work) const {
  const BasisKernels<T>& basis = kernels_.bases[int(shape_.basis)];
  T *features = work.features.data(), *outputs = work.errors.data();
  const auto slopes = [&](Index panel) {
    return with_slopes ? &work.slopes[panel * lanes_ * lanes_] : nullptr;
  };
  const auto tile = [&](Index panel) { return &work.activations[panel * lanes_ * lanes_]; };
  const auto add_panel = [&](Index panel) {
    kernels_.product(as_matrix(units_[panel].weights.data(), n_sums_, panel_units(panel)), tile(panel),
                     lanes_, outputs, lanes_, panel == 0 ? Update::assign : Update::add);
  };
  apply_map(rows.features, features);
  if (is_expanded_) {
    kernels_.lift(features, rank_, local_);
    std::fill_n(features + (n_geometry_ - 1) * lanes_, lanes_, T(1));
  }
  for (Index panel = 0; panel < layout_.n_panels(); ++panel) {
    if (is_expanded_) {
      const T* coefficients = units_[panel].geometry.data();
      const Index depth = n_geometry_ - 1;
      kernels_.expand({as_matrix(coefficients, depth, panel_units(panel)).transposed(),
                       coefficients + depth * lanes_, features, zeros_.data()},
                      tile(panel), lanes_);
    } else {
      kernels_.subtract(differences(panel, work), shape_.norm, local_, tile(panel), lanes_,
                        work.scratch.data());
    }
    if (is_normalized_) continue;
    basis.activate(tile(panel), panel_units(panel), slopes(panel));
    add_panel(panel);
  }
  if (is_normalized_) {
    T nearest[kMaxLanes], unused[kMaxLanes];
    std::fill_n(nearest, lanes_, std::numeric_limits<T>::max());
    basis.activate_relative(tile(0), shape_.count(), slopes(0), nearest, unused);
    for (Index panel = 0; panel < layout_.n_panels(); ++panel) add_panel(panel);
    T* inverse = outputs + (k_ + 1) * lanes_;
    for (Index lane = 0; lane < lanes_; ++lane) inverse[lane] = 1 / (outputs[k_ * lanes_ + lane] + T(1e-30));
    kernels_.scale_lanes(outputs, k_, inverse);
    std::copy_n(outputs, k_ * lanes_, work.means.data());
  }
  const T* ones = rows.features + d_ * lanes_;
  if (shape_.has_slopes)
    kernels_.product({values.data() + layout_.offset(kSlopes), k_, d_, layout_.padded_features()},
                     rows.features, lanes_, outputs, lanes_, Update::add);
  kernels_.product({values.data() + layout_.offset(kBiases), k_, 1}, ones, lanes_, outputs, lanes_,
                   Update::add);
}

// sums (rows of `left` × padded features) += left · inputsᵀ, summed over the lanes.
template <class T>
void Objective<T>::add_outer_product(const T* left, const T* inputs, Matrix<T>& sums, Workspace& work) const {
  for (Index first = 0; first < d_; first += lanes_) {
    const Index width = std::min(lanes_, d_ - first);
    if (width < lanes_) std::ranges::fill(work.transposed, T(0));
    copy(as_matrix(inputs + first * lanes_, width, lanes_).transposed(),
         View<T>{work.transposed.data(), lanes_, width, lanes_});
    kernels_.product(as_matrix(left, sums.rows(), lanes_), work.transposed.data(), lanes_, &sums(0, first),
                     sums.cols(), Update::add);
  }
}

template <class T>
void Objective<T>::add_map_gradient(const T* grad_mapped, const T* inputs, Matrix<T>& grad_map,
                                    Workspace& work) const {
  if (!shape_.projection.empty()) return add_outer_product(grad_mapped, inputs, grad_map, work);
  for (Index k = 0; k < d_; ++k)
    grad_map(0, k) += kernels_.dot(grad_mapped + k * lanes_, inputs + k * lanes_, 1);
}

// Gives the gradient of (the mean of the fourth roots of the outputs' squared errors)⁴, over this panel.
template <class T>
void Objective<T>::balance(T* errors) const {
  const auto root = [&](Index o) {
    return std::sqrt(std::sqrt(kernels_.dot(errors + o * lanes_, errors + o * lanes_, 1))) + T(1e-6);
  };
  T mean = 0;
  for (Index o = 0; o < k_; ++o) mean += root(o) / k_;
  for (Index o = 0; o < k_; ++o) {
    const T ratio = mean / root(o), factor = ratio * ratio * ratio;
    kernels_.scale_rows(errors + o * lanes_, 1, &factor, errors + o * lanes_);
  }
}

// Starts from the derivatives by the outputs, in work.errors.
template <class T>
void Objective<T>::backward(const RowPanel<T>& rows, Slice& slice, Workspace& work) const {
  T *errors = work.errors.data(), *grad_features = work.grad_features.data(), *tile = work.tile.data();
  for (Index o = 0; o < k_; ++o)
    slice.biases[o] += kernels_.dot(errors + o * lanes_, rows.features + d_ * lanes_, 1);
  if (trained_[kSlopes]) add_outer_product(errors, rows.features, slice.slopes, work);
  if (is_normalized_) {
    kernels_.scale_lanes(errors, k_, errors + (k_ + 1) * lanes_);
    T* grad_total = errors + k_ * lanes_;
    std::fill_n(grad_total, lanes_, T(0));
    for (Index o = 0; o < k_; ++o)
      for (Index lane = 0; lane < lanes_; ++lane)
        grad_total[lane] -= errors[o * lanes_ + lane] * work.means[o * lanes_ + lane];
  }
  std::ranges::fill(work.grad_features, T(0));

  const Update update = slice.is_empty ? Update::assign : Update::add;
  // sums (n_left × units) ⟵ left · squareᵀ
  const auto sum_over_rows = [&](const T* left, Index n_left, const T* square, T* sums) {
    kernels_.copy(as_matrix(square, lanes_, lanes_).transposed(), {work.transposed.data(), lanes_, lanes_});
    kernels_.product(as_matrix(left, n_left, lanes_), work.transposed.data(), lanes_, sums, lanes_, update);
  };
  for (Index panel = 0; panel < layout_.n_panels(); ++panel) {
    const PreparedUnits& units = units_[panel];
    T* sums = slice.units.row(panel).data();
    if (trained_[kWeights])
      sum_over_rows(errors, k_, &work.activations[panel * lanes_ * lanes_], sums + n_geometry_ * lanes_);
    if (!trains_geometry_) continue;
    kernels_.product(as_matrix(units.weights.data(), n_sums_, lanes_).transposed(), errors, lanes_, tile,
                     lanes_, Update::assign);
    kernels_.gradients.multiply(tile, &work.slopes[panel * lanes_ * lanes_], lanes_);
    if (is_expanded_) {
      sum_over_rows(work.features.data(), n_geometry_, tile, sums);
      if (trains_map_)
        kernels_.product(as_matrix(units.geometry.data(), n_geometry_ - 1, lanes_), tile, lanes_,
                         grad_features, lanes_, Update::add);
    } else {
      if (slice.is_empty) std::fill_n(sums, n_geometry_ * lanes_, T(0));
      kernels_.gradients.backward(differences(panel, work), shape_.norm, local_, tile, grad_features,
                                  {sums, sums + rank_ * lanes_}, work.scratch.data());
    }
  }
  slice.is_empty = false;
  if (!trains_map_) return;
  if (is_expanded_) kernels_.gradients.unlift(work.features.data(), grad_features, rank_, local_);
  add_map_gradient(grad_features, rows.features, slice.map, work);
}

template <class T>
void Objective<T>::clear(Index index) {
  Slice& slice = slices_[index];
  std::ranges::fill(slice.map.values(), T(0));
  std::ranges::fill(slice.slopes.values(), T(0));
  std::ranges::fill(slice.biases, T(0));
  slice.loss = 0;
  slice.is_empty = true;
}

template <class T>
void Objective<T>::add_rows(Index slice, const Batches<T>& data, Index block, T scale, bool with_gradient,
                            Workspace& work) {
  const Index panels_per_block = kBlockRows / lanes_;
  for (Index panel = block * panels_per_block;
       panel < (block + 1) * panels_per_block && panel * lanes_ < data.n_rows(); ++panel) {
    const auto rows = data.panel(panel);
    forward(rows, with_gradient && trains_geometry_, work);
    slices_[slice].loss += loss_.differentiate(rows, k_, scale, work.errors.data());
    if (balances_outputs) balance(work.errors.data());
    if (with_gradient) backward(rows, slices_[slice], work);
  }
}

template void Objective<float>::forward(const RowPanel<float>&, bool, Workspace&) const;
template void Objective<float>::add_map_gradient(const float*, const float*, Matrix<float>&,
                                                 Workspace&) const;
template void Objective<float>::clear(Index);
template void Objective<float>::add_rows(Index, const Batches<float>&, Index, float, bool, Workspace&);
template void Objective<double>::forward(const RowPanel<double>&, bool, Workspace&) const;
template void Objective<double>::add_map_gradient(const double*, const double*, Matrix<double>&,
                                                  Workspace&) const;
template void Objective<double>::clear(Index);
template void Objective<double>::add_rows(Index, const Batches<double>&, Index, double, bool, Workspace&);

}  // namespace rbfnet::train
