#include "train/gradient/objective.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/dispatch.hpp"

namespace rbfnet::train {
namespace {

// A Manhattan metric's factor is a symmetric square root, and only symmetric steps keep it one.
template <class T>
void symmetrize(T* matrix, Index side, Index row_stride, Index col_stride, Index width) {
  for (Index i = 0; i < side; ++i) {
    for (Index l = 0; l < i; ++l) {
      T *lower = matrix + i * row_stride + l * col_stride, *upper = matrix + l * row_stride + i * col_stride;
      for (Index lane = 0; lane < width; ++lane) lower[lane] = upper[lane] = (lower[lane] + upper[lane]) / 2;
    }
  }
}

}  // namespace

template <class T>
Objective<T>::Objective(const Network& network, const Loss& loss, const PerGroup<bool>& trained,
                        Index n_slices)
    : kernels_(kernels<T>()),
      loss_(loss),
      shape_(network),
      trained_(trained),
      layout_(network, kernels_.lanes),
      lanes_(kernels_.lanes),
      d_(network.n_features()),
      rank_(network.rank()),
      k_(network.n_outputs()),
      n_sums_(k_ + network.normalize),
      is_expanded_(network.norm == Norm::euclidean),
      is_normalized_(network.normalize),
      // The Manhattan kernels have no scalar form, so a width is spread over a diagonal for them.
      local_(is_expanded_ ? network.local : std::max(network.local, LocalMetric::diagonal)),
      n_factors_(factor_count(rank_, local_)),
      n_geometry_(rank_ + (is_expanded_ ? quadratic_count(rank_, local_) + 1 : n_factors_)),
      // Under diagonal shapes, the derivative by λ is the sum of those by θ and needs no work of its own.
      trains_map_(trained[kProjection] ||
                  (trained[kArd] && !(network.local == LocalMetric::diagonal && network.projection.empty()))),
      trains_geometry_(trained[kCenters] || trained[kScales] || trained[kShapes] || trained[kArd] ||
                       trained[kProjection]),

      map_(std::max<Index>(network.projection.rows(), 1), d_),
      shares_(layout_.n_panels() * lanes_),
      zeros_(lanes_),
      ones_(lanes_, 1),
      scales_(d_) {
  values = layout_.pack<T>(network);
  gradient.resize(values.size());
  const double most = network.counts.empty() ? 1 : std::ranges::max(network.counts);
  for (Index j = 0; j < network.count(); ++j)
    shares_[j] = T(network.counts.empty() ? 1 : network.counts[j] / most);
  const Matrix<T> grad_map(map_.rows(), layout_.padded_features());
  units_.assign(layout_.n_panels(), {Buffer<T>(rank_ * lanes_), Buffer<T>(n_factors_ * lanes_),
                                     Buffer<T>(n_sums_ * lanes_), Buffer<T>(n_geometry_ * lanes_), grad_map});
  slices_.assign(n_slices, {Matrix<T>(layout_.n_panels(), (n_geometry_ + k_) * lanes_), grad_map,
                            Matrix<T>(k_, layout_.padded_features()), Buffer<T>(k_)});
}

template <class T>
double Objective<T>::work_per_row() const {
  return shape_.count() * (2.0 * n_geometry_ * (2 + trains_map_) + 6 * k_ + 40) + 4.0 * map_.size();
}

template <class T>
typename Objective<T>::Workspace Objective<T>::make_workspace() const {
  const auto panel = [&](Index rows) { return Buffer<T>(rows * lanes_); };
  const Index m = std::ssize(shares_);
  return {panel(n_geometry_), panel(n_geometry_), panel(m),
          panel(m),           panel(k_ + 2),      panel(k_),
          panel(lanes_),      panel(lanes_),      panel(2 * (rank_ + n_factors_))};
}

template <class T>
Network Objective<T>::network() const {
  Network network = shape_;
  layout_.unpack(values, network);
  return network;
}

template <class T>
void Objective<T>::prepare_shared() {
  const T* projection = values.data() + layout_.offset(kProjection);
  const T root = T(std::sqrt(argument_scale(shape_.basis)));
  for (Index k = 0; k < d_; ++k)
    scales_[k] =
        root * std::exp(std::clamp<T>(values[layout_.offset(kArd) + k], -kMaxLogScale, kMaxLogScale));
  for (Index i = 0; i < map_.rows(); ++i)
    for (Index k = 0; k < d_; ++k)
      map_(i, k) =
          scales_[k] * (shape_.projection.empty() ? 1 : projection[i * layout_.padded_features() + k]);
}

template <class T>
void Objective<T>::apply_map(const T* from, T* to) const {
  if (shape_.projection.empty()) return kernels_.scale_rows(from, d_, map_.data(), to);
  kernels_.product(map_, from, lanes_, to, lanes_, Update::assign);
}

template <class T>
void Objective<T>::prepare_units(Index panel) {
  PreparedUnits& units = units_[panel];
  const auto stored = [&](ParameterGroup group) { return values.data() + layout_.offset(group, panel); };
  apply_map(stored(kCenters), units.centers.data());
  kernels_.gradients.make_factors(stored(kScales), rank_, shape_.local, units.factors.data());
  if (is_expanded_) {
    kernels_.gradients.expand_units({units.centers.data(), units.factors.data()}, rank_, local_,
                                    units.geometry.data());
  } else {
    const View<const T> factors{units.factors.data(), n_factors_, lanes_,
                                local_ == shape_.local ? lanes_ : 0};
    copy(as_matrix(units.centers.data(), rank_, lanes_).transposed(),
         View<T>{units.geometry.data(), lanes_, rank_});
    copy(factors.transposed(), View<T>{units.geometry.data() + rank_ * lanes_, lanes_, n_factors_});
  }
  std::copy_n(stored(kWeights), k_ * lanes_, units.weights.data());
  if (is_normalized_) std::fill_n(&units.weights[k_ * lanes_], lanes_, T(1));
  kernels_.scale_lanes(units.weights.data(), n_sums_, &shares_[panel * lanes_]);
}

template <class T>
void Objective<T>::prepare_all() {
  prepare_shared();
  for (Index panel = 0; panel < layout_.n_panels(); ++panel) prepare_units(panel);
}

template <class T>
void Objective<T>::finish_units(Index panel, Workspace& work) {
  PreparedUnits& units = units_[panel];
  const auto by = [&](ParameterGroup group) { return gradient.data() + layout_.offset(group, panel); };
  T* sums = slices_[0].units.row(panel).data();
  for (Index s = 1; s < n_slices(); ++s)
    if (!slices_[s].is_empty)
      kernels_.gradients.add(sums, slices_[s].units.row(panel).data(), n_geometry_ + k_);
  std::copy_n(sums + n_geometry_ * lanes_, k_ * lanes_, by(kWeights));
  kernels_.scale_lanes(by(kWeights), k_, &shares_[panel * lanes_]);
  if (!trains_geometry_) return;

  const UnitPanel<T> grad_units{work.scratch.data(), work.scratch.data() + rank_ * lanes_};
  if (is_expanded_) {
    kernels_.gradients.contract_units({units.centers.data(), units.factors.data()}, units.geometry.data(),
                                      sums, rank_, local_, grad_units);
  } else {
    copy(View<const T>{sums, lanes_, rank_}.transposed(), View<T>{grad_units.centers, rank_, lanes_});
    copy(View<const T>{sums + rank_ * lanes_, lanes_, n_factors_}.transposed(),
         View<T>{grad_units.factors, n_factors_, lanes_});
    for (Index k = 1; k < rank_ && local_ != shape_.local; ++k)
      kernels_.gradients.add(grad_units.factors, grad_units.factors + k * lanes_, 1);
  }
  const T* stored = values.data() + layout_.offset(kCenters, panel);
  kernels_.gradients.unmake_factors(stored + d_ * lanes_, units.factors.data(), grad_units.factors, rank_,
                                    shape_.local, by(kScales));
  if (!is_expanded_ && local_ == LocalMetric::full)
    symmetrize(by(kShapes), rank_, rank_ * lanes_, lanes_, lanes_);
  if (shape_.projection.empty()) {
    apply_map(grad_units.centers, by(kCenters));
  } else {
    kernels_.product(map_.view().transposed(), grad_units.centers, lanes_, by(kCenters), lanes_,
                     Update::assign);
  }
  std::ranges::fill(units.grad_map.values(), T(0));
  if (trains_map_) {
    add_map_gradient(grad_units.centers, stored, units.grad_map, work);
  } else if (trained_[kArd]) {
    for (Index k = 0; k < d_; ++k)
      units.grad_map(0, k) = kernels_.dot(by(kShapes) + k * lanes_, ones_.data(), 1) / map_(0, k);
  }
}

template <class T>
void Objective<T>::finish_shared() {
  const auto by = [&](ParameterGroup group) { return gradient.data() + layout_.offset(group); };
  std::fill(by(kArd), gradient.data() + gradient.size(), T(0));
  for (const Slice& slice : slices_) {
    if (trained_[kSlopes]) kernels_.gradients.add(by(kSlopes), slice.slopes.data(), layout_.rows(kSlopes));
    for (Index o = 0; o < k_; ++o) by(kBiases)[o] += slice.biases[o];
  }
  if (!trained_[kArd] && !trained_[kProjection]) return;
  Matrix<T>& grad_map = slices_[0].map;
  for (Index s = 1; s < n_slices(); ++s)
    kernels_.gradients.add(grad_map.data(), slices_[s].map.data(), grad_map.size() / lanes_);
  for (const PreparedUnits& units : units_)
    kernels_.gradients.add(grad_map.data(), units.grad_map.data(), grad_map.size() / lanes_);
  for (Index i = 0; i < map_.rows(); ++i)
    for (Index k = 0; k < d_; ++k) by(kArd)[k] += grad_map(i, k) * map_(i, k);
  for (Index i = 0; i < shape_.projection.rows(); ++i)
    for (Index k = 0; k < d_; ++k) by(kProjection)[i * grad_map.cols() + k] = grad_map(i, k) * scales_[k];
  if (!is_expanded_) symmetrize(by(kProjection), shape_.projection.rows(), grad_map.cols(), 1, 1);
}

template <class T>
double Objective<T>::loss() const {
  double sum = 0;
  for (const Slice& slice : slices_) sum += slice.loss;
  return sum;
}

template <class T>
double Objective<T>::evaluate(const Batches<T>& data, bool with_gradient, Executor& executor) {
  prepare_all();
  executor.run(n_slices(), data.n_rows() * work_per_row(), [&](Executor::Tasks& tasks) {
    Workspace work = make_workspace();
    while (const auto slice = tasks.next()) {
      clear(*slice);
      for (Index block = *slice; block < data.n_blocks(); block += n_slices()) {
        add_rows(*slice, data, block, T(1) / data.n_rows(), with_gradient, work);
        executor.checkpoint();
      }
    }
  });
  if (with_gradient) {
    Workspace work = make_workspace();
    for (Index panel = 0; panel < layout_.n_panels(); ++panel) finish_units(panel, work);
    finish_shared();
  }
  return loss();
}

template <class T>
Matrix<double> Objective<T>::outputs(const Batches<T>& data, Executor& executor) {
  prepare_all();
  Matrix<double> result(data.n_rows(), k_);
  executor.run(ceil_div(data.n_rows(), lanes_), data.n_rows() * work_per_row() / 2,
               [&](Executor::Tasks& tasks) {
                 Workspace work = make_workspace();
                 while (const auto panel = tasks.next()) {
                   const Index count = std::min(lanes_, data.n_rows() - *panel * lanes_);
                   forward(data.panel(*panel), false, work);
                   copy(as_matrix(work.errors.data(), k_, count).transposed(),
                        result.view().row_range(*panel * lanes_, count));
                 }
               });
  return result;
}

template class Objective<float>;
template class Objective<double>;

}  // namespace rbfnet::train
