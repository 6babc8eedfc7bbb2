#include "model/layer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/dispatch.hpp"
#include "linalg/symmetric.hpp"
#include "runtime/cancellation.hpp"

namespace rbfnet::model {
namespace {

template <class T>
Matrix<T> select_rows(const Matrix<T>& matrix, std::span<const Index> rows) {
  if (matrix.empty()) return {};
  Matrix<T> selected(std::ssize(rows), matrix.cols());
  for (Index k = 0; k < matrix.cols(); ++k)
    for (Index i = 0; i < selected.rows(); ++i) selected(i, k) = matrix(rows[i], k);
  return selected;
}

}  // namespace

template <class T>
Layer<T>::Layer(const Units& units, const Metric& metric, const Extent& extent, Form form)
    : kernels_(&rbfnet::kernels<T>()),
      basis_(units.basis),
      norm_(units.norm),
      local_(metric.local),
      form_(form),
      loading_(loading(units, metric, form)),
      origin_(extent.origin.begin(), extent.origin.end()),
      gauge_(extent.gauge.begin(), extent.gauge.end()),
      scales_(metric.scales.begin(), metric.scales.end()),
      zeros_(std::max(lanes(), metric.rank())),
      ones_(metric.rank(), 1),
      projection_(metric.projection.view()),
      centers_(units.count(), metric.rank()),
      factors_(metric.factors.rows(), metric.factors.cols()) {
  const double scale = argument_scale(basis_);
  std::ranges::transform(metric.factors.values(), factors_.data(), [&](double factor) {
    return T(local_ <= LocalMetric::scalar ? scale * factor * factor : std::sqrt(scale) * factor);
  });
  if (loading_ == Loading::wide) wide_projection_ = metric.projection, wide_origin_ = extent.origin;
  transform_centers(units.centers);
  if (form == Form::expanded) expand_centers(metric), bound_range(metric, extent);
  if (form == Form::expanded || local_ <= LocalMetric::scalar) put_centers_in_lanes();
}

template <class T>
Layer<T>::Layer(const Layer& whole, std::span<const Index> units)
    : kernels_(whole.kernels_),
      basis_(whole.basis_),
      norm_(whole.norm_),
      local_(whole.local_),
      form_(whole.form_),
      loading_(whole.loading_),
      squared_range_(whole.squared_range_),
      origin_(whole.origin_),
      scales_(whole.scales_),
      zeros_(whole.zeros_),
      ones_(whole.ones_),
      projection_(whole.projection_),
      centers_(select_rows(whole.centers_, units)),
      factors_(select_rows(whole.factors_, units)),
      coefficients_(select_rows(whole.coefficients_, units)),
      constants_(select_rows(whole.constants_, units)) {}

template <class T>
Loading Layer<T>::loading(const Units& units, const Metric& metric, Form form) {
  if (form == Form::expanded) return Loading::rounded;
  if (!metric.projection.empty()) return sizeof(T) == 4 ? Loading::wide : Loading::rounded;
  const auto is_power_of_two = [](double x) { return x > 0 && x == std::ldexp(1.0, std::ilogb(x)); };
  const bool is_exact = std::ranges::all_of(metric.scales, is_power_of_two) &&
                        std::ranges::all_of(units.centers.values(), [](double x) { return T(x) == x; });
  return is_exact ? Loading::exact : Loading::rounded;
}

template <class T>
void Layer<T>::transform(const T* offsets, T* features) const {
  if (projection_.empty()) {
    kernels_->scale_rows(offsets, n_features(), scales_.data(), features);
  } else {
    kernels_->product(projection_, offsets, lanes(), features, lanes(), Update::assign);
  }
}

// `panels` has room for a float64 panel of the features, and one of the axes.
template <class T>
void Layer<T>::project_in_float64(const Table& rows, T* features, double* panels) const {
  const Kernels<double>& wide = rbfnet::kernels<double>();
  const Index d = n_features();
  double* along = panels + d * wide.lanes;
  if (rows.rows() < lanes()) std::fill_n(features, rank() * lanes(), T(0));
  for (Index first = 0; first < rows.rows(); first += wide.lanes) {
    const Index count = std::min(wide.lanes, rows.rows() - first);
    if (count < wide.lanes) std::fill_n(panels, d * wide.lanes, 0.0);
    rows.row_range(first, count).visit([&](auto view) {
      copy(view.transposed(), View<double>{panels, d, count, wide.lanes});
    });
    wide.center(panels, d, count, wide_origin_.data(), wide_origin_.data());
    wide.product(wide_projection_, panels, wide.lanes, along, wide.lanes, Update::assign);
    copy(View<const double>{along, rank(), count, wide.lanes},
         View<T>{features + first, rank(), count, lanes()});
  }
}

// Centres go through the same arithmetic as rows, so that a row equal to a centre is at distance 0 exactly.
template <class T>
void Layer<T>::transform_centers(const Matrix<double>& centers) {
  Matrix<T> offsets(n_features(), lanes()), features(rank(), lanes());
  Buffer<double> panels(loading_ == Loading::wide ? spare_rows() * lanes() : 0);
  CancellationPoll poll;
  for (Index first = 0; first < count(); first += lanes(), poll(offsets.size())) {
    const Index width = std::min(lanes(), count() - first);
    if (loading_ != Loading::wide) {
      for (Index j = 0; j < width; ++j)
        for (Index k = 0; k < n_features(); ++k)
          offsets(k, j) = T(centers(first + j, k) - (loading_ == Loading::exact ? 0 : origin_[k]));
      transform(offsets.data(), features.data());
    } else {
      project_in_float64(centers.view().row_range(first, width), features.data(), panels.data());
    }
    copy(features.view().col_range(0, width).transposed(), centers_.view().row_range(first, width));
  }
}

// With P the centre's matrix, u = zᵀPz − 2(Pc)·z + cᵀPc. The terms are in the order that `lift` makes them.
template <class T>
void Layer<T>::expand_centers(const Metric& metric) {
  const Index r = rank();
  const double scale = argument_scale(basis_);
  coefficients_ = Matrix<T>(count(), n_terms());
  constants_ = Matrix<T>(count(), 1);
  CancellationPoll poll;
  for (Index j = 0; j < count(); ++j, poll(n_terms())) {
    const auto center = centers_.row(j);
    const auto factor = metric.factors.row(j);
    const auto full =
        local_ == LocalMetric::full ? linalg::square_of_factor({factor.data(), r, r}) : Matrix<double>();
    T* quadratic = coefficients_.row(j).data() + r;
    if (local_ <= LocalMetric::scalar) *quadratic = factors_(j, 0);
    double constant = 0;
    for (Index k = 0; k < r; ++k) {
      double mapped_center = 0;
      if (local_ == LocalMetric::full) {
        for (Index l = 0; l < r; ++l) mapped_center += scale * full(k, l) * center[l];
        for (Index l = 0; l <= k; ++l) *quadratic++ = T((l < k ? 2 : 1) * scale * full(k, l));
      } else if (local_ == LocalMetric::diagonal) {
        quadratic[k] = T(scale * factor[k] * factor[k]);
        mapped_center = double(quadratic[k]) * center[k];
      } else {
        mapped_center = double(factors_(j, 0)) * center[k];
      }
      coefficients_(j, k) = T(-2 * mapped_center);
      constant += mapped_center * center[k];
    }
    constants_(j, 0) = T(constant);
  }
}

// ρ is at most the centre's own from the origin, plus ‖z‖ times a norm of its factors.
template <class T>
void Layer<T>::bound_range(const Metric& metric, const Extent& extent) {
  const double most = std::sqrt(kLargestExponent<T> / argument_scale(basis_));
  double range = 1e15;
  for (Index j = 0; j < count(); ++j) {
    const auto factors = metric.factors.row(j);
    const double stretch =
        local_ == LocalMetric::full ? std::sqrt(dot(factors, factors)) : std::ranges::max(factors);
    range = std::min(range, (most - extent.centers[j].distance) / stretch);
  }
  if (range > 0) squared_range_ = T(range * range);
}

template <class T>
bool Layer<T>::is_in_range(const RowBlock<T>& block) const {
  return basis_ == Basis::gaussian && squared_range_ > 0 &&
         kernels_->center(block.features, rank(), lanes(), zeros_.data(), ones_.data()) <= squared_range_;
}

template <class T>
void Layer<T>::put_centers_in_lanes() {
  const bool is_expanded = form_ == Form::expanded;
  const Matrix<T>& source = is_expanded ? coefficients_ : centers_;
  const T* last_row = is_expanded ? constants_.data() : factors_.data();
  const Index depth = this->depth(), lanes = this->lanes();
  center_panels_ = Matrix<T>(ceil_div(count(), lanes), (depth + 1) * lanes);
  CancellationPoll poll;
  for (Index p = 0; p < center_panels_.rows(); ++p, poll(center_panels_.cols())) {
    for (Index lane = 0; lane < lanes; ++lane) {
      const Index j = std::min(p * lanes + lane, count() - 1);
      for (Index k = 0; k < depth; ++k) center_panels_(p, k * lanes + lane) = source(j, k);
      center_panels_(p, depth * lanes + lane) = last_row[j];
    }
  }
}

template <class T>
RowBlock<T> Layer<T>::block_in(T* memory, Index n_rows) const {
  const auto take = [&](Index rows) { return std::exchange(memory, memory + rows * lanes()); };
  return {n_rows, take(n_features() + 1), take(depth() + 1), take(spare_rows()), take(kTileCenters), memory};
}

template <class T>
T Layer<T>::load(const Table& rows, const RowBlock<T>& block) const {
  const Index d = n_features();
  if (block.n_rows < lanes()) std::fill_n(block.offsets, d * lanes(), T(0));
  rows.visit([&](auto view) { copy(view.transposed(), View<T>{block.offsets, d, block.n_rows, lanes()}); });
  std::fill_n(block.offsets + d * lanes(), lanes(), T(1));
  if (loading_ == Loading::exact) transform(block.offsets, block.features);
  const T reach = kernels_->center(block.offsets, d, block.n_rows, origin_.data(), gauge_.data());
  if (loading_ == Loading::wide)
    project_in_float64(rows, block.features, reinterpret_cast<double*>(block.spare));
  if (loading_ == Loading::rounded) transform(block.offsets, block.features);
  if (form_ == Form::expanded) {
    kernels_->lift(block.features, rank(), local_);
    T* length = block.features + rank() * lanes();
    if (local_ == LocalMetric::none) kernels_->scale_rows(length, 1, factors_.data(), length);
  }
  return reach;
}

// Under one shared width ‖z‖² needs no coefficient, so it starts the sum and saves an FMA.
template <class T>
const T* Layer<T>::row_offsets(const RowBlock<T>& block) const {
  return local_ == LocalMetric::none ? block.features + rank() * lanes() : zeros_.data();
}

template <class T>
Expansion<T> Layer<T>::expansion(const RowBlock<T>& block, Index first, Index count) const {
  return {coefficients_.view().row_range(first, count).col_range(0, depth()), &constants_(first, 0),
          block.features, row_offsets(block)};
}

template <class T>
Differences<T> Layer<T>::differences(const RowBlock<T>& block, Index first, Index count) const {
  return {centers_.view().row_range(first, count), block.features, &factors_(first, 0)};
}

template <class T>
void Layer<T>::measure(const RowBlock<T>& block, Index first, Index count) const {
  if (form_ == Form::expanded) return kernels_->expand(expansion(block, first, count), block.tile, lanes());
  kernels_->subtract(differences(block, first, count), norm_, local_, block.tile, lanes(), block.spare);
}

template <class T>
void Layer<T>::write_shares(const RowBlock<T>& block, std::span<const double> counts, T* shares) const {
  for_each_tile(block, [&](Index first, Index size) {
    std::copy_n(block.tile, size * lanes(), shares + first * lanes());
  });
  T nearest[kMaxLanes], totals[kMaxLanes];
  std::fill_n(nearest, lanes(), std::numeric_limits<T>::max());
  basis_kernels().activate_relative(shares, count(), nullptr, nearest, totals);
  std::fill_n(totals, lanes(), T(0));
  for (Index j = 0; j < count(); ++j) {
    const T weight = counts.empty() ? 1 : T(counts[j]);
    for (Index lane = 0; lane < lanes(); ++lane) {
      T& share = shares[j * lanes() + lane];
      totals[lane] += share = weight * (share + kVanishing<T>);
    }
  }
  for (Index lane = 0; lane < lanes(); ++lane) totals[lane] = 1 / totals[lane];
  kernels_->scale_lanes(shares, count(), totals);
}

template <class T>
void Layer<T>::sum(const RowBlock<T>& block, const T* weights, T* sums) const {
  if (const auto fused = basis_kernels().expand_and_sum; fused && form_ == Form::expanded) {
    const bool in_range = is_in_range(block);
    for (Index first = 0; first < count(); first += kTileCenters) {
      Expansion<T> terms = expansion(block, first, std::min(kTileCenters, count() - first));
      terms.is_in_range = in_range;
      fused(terms, weights + first, sums);
    }
  } else {
    for_each_tile(block, [&](Index first, Index size) {
      basis_kernels().activate_and_sum(block.tile, size, weights + first, sums);
    });
  }
}

template <class T>
void Layer<T>::backward(const RowBlock<T>& block, Index first, Index count, const T* slopes,
                        T* grad_terms) const {
  if (form_ == Form::expanded) {
    kernels_->product(coefficients_.view().row_range(first, count).transposed(), slopes, lanes(), grad_terms,
                      lanes(), Update::add);
  } else {
    kernels_->gradients.backward(differences(block, first, count), norm_, local_, slopes, grad_terms, {},
                                 block.spare);
  }
}

template <class T>
void Layer<T>::backward_to_inputs(const RowBlock<T>& block, T* grad_terms, T* grad_inputs) const {
  if (form_ == Form::expanded) kernels_->gradients.unlift(block.features, grad_terms, rank(), local_);
  if (projection_.empty()) return transform(grad_terms, grad_inputs);
  kernels_->product(projection_.view().transposed(), grad_terms, lanes(), grad_inputs, lanes(),
                    Update::assign);
}

template <class T>
void Layer<T>::measure_row(const RowBlock<T>& block, Index row, T* arguments) const {
  const View<const T> point{block.features + row, 1, depth(), 0, lanes()};
  for (Index p = 0; p < center_panels_.rows(); ++p, arguments += lanes()) {
    const T* panel = center_panels_.row(p).data();
    const T* last_row = panel + point.cols * lanes();
    if (form_ == Form::expanded) {
      kernels_->expand({point, row_offsets(block) + row, panel, last_row}, arguments, 0);
    } else {
      kernels_->subtract({point, panel, nullptr, last_row}, norm_, local_, arguments, 0, nullptr);
    }
  }
}

template class Layer<float>;
template class Layer<double>;

}  // namespace rbfnet::model
