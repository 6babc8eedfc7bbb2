#include "model/uncertainty.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/errors.hpp"

namespace rbfnet::model {

Anchors::Anchors(Units units, Matrix<double> terms, Executor& executor)
    : units_(std::move(units)),
      terms_(std::move(terms)),
      activations_(units_, true, executor),
      packed_(terms_.view(), terms_) {
  require(terms_.empty() || terms_.cols() == units_.count(), "the anchors need a column of terms each");
}

Matrix<double> Anchors::measure(const Table& X, bool in_float32, Executor& executor) const {
  const Index k = terms_.rows();
  Matrix<double> result(k + 1, X.rows());
  const auto measure_block = [&]<class T>(const Layer<T>& layer, const RowBlock<T>& block, Index row) {
    const Index lanes = layer.lanes();
    T *nearest = block.extra, *sums = nearest + lanes, rescale[kMaxLanes];
    std::fill_n(nearest, lanes, std::numeric_limits<T>::max());
    std::fill_n(sums, k * lanes, T(0));
    layer.for_each_tile(block, [&](Index first, Index count) {
      layer.basis_kernels().activate_relative(block.tile, count, nullptr, nearest, rescale);
      if (k == 0) return;
      layer.kernels().scale_lanes(sums, k, rescale);
      layer.kernels().product(std::get<Matrix<T>>(packed_).view().col_range(first, count), block.tile, lanes,
                              sums, lanes, Update::add);
    });
    for (Index lane = 0; lane < lanes; ++lane)
      nearest[lane] =
          std::sqrt(std::max(nearest[lane], T(0))) * T(1 / std::sqrt(argument_scale(Basis::gaussian)));
    copy(View<const T>{nearest, k + 1, block.n_rows, lanes}, result.view().col_range(row, block.n_rows));
  };
  activations_.tiers().for_each_block(X, in_float32, k + 1, 2.0 * terms_.size(), executor, measure_block);
  return result;
}

double Spread::noise_factor(double prediction) const {
  if (knots.empty()) return 1;
  std::size_t high = 1;
  for (std::size_t i = 1; i + 1 < knots.size(); ++i) high += knots[i] < prediction;
  const double share = std::clamp((prediction - knots[high - 1]) / (knots[high] - knots[high - 1]), 0.0, 1.0);
  return factors[high - 1] + share * (factors[high] - factors[high - 1]);
}

template <class Q>
void Uncertainty::spread_block(const Table& coordinates, View<const Q> predictions, View<Q> out,
                               Executor& executor) const {
  constexpr double kFar = 1e50;
  const Matrix<double> measures = anchors->measure(coordinates, std::is_same_v<Q, float>, executor);
  const Matrix<double> variances = process ? process->variances(coordinates, executor) : Matrix<double>();
  const bool has_field = !anchors->terms().empty();
  for (Index o = 0; o < out.cols; ++o) {
    const Spread& own = outputs[o];
    for (Index i = 0; i < out.rows; ++i) {
      const double prediction = predictions(i, o), h = std::min(measures(0, i) - radius, kFar);
      double near = own.noise * own.noise + (process ? own.signal * variances(i, own.nugget) : 0);
      double factor = std::pow(own.noise_factor(prediction), 2);
      if (has_field) factor *= (measures(1 + o, i) + prior_rows) / (measures(1 + out.cols, i) + prior_rows);
      double far = 0;
      if (h > 0) {
        // A quiet place says nothing about the noise far beyond it.
        factor += std::max(1 - factor, 0.0) * h * h / (h * h + 9 * radius * radius);
        far = own.deviation * own.deviation *
              std::max(own.variogram(h), is_bounded ? 0 : own.quadratic * h * h);
      }
      const double excess = std::max({own.least - prediction, prediction - own.most, 0.0}) / 2;
      const double within = std::sqrt(factor * near + far);
      out(i, o) = Q(excess > 0 ? std::hypot(within, excess) : within);
    }
  }
}

template <class Q>
void Uncertainty::spread(const Model& model, View<const Q> X, View<const Q> predictions, View<Q> out,
                         Executor& executor) const {
  const double work = anchors->work_per_row() + 100.0 * out.cols + (process ? process->work_per_row() : 0);
  const Index step = process ? kMaxLanes : 8 * kMaxLanes;
  if (process) process->factors(executor);  // on all threads, and once
  model.with_coordinates(X, work, executor, [&](const Table& coordinates, Index first) {
    executor.for_each(ceil_div(coordinates.rows(), step), coordinates.rows() * work, [&](Index block) {
      const Range rows = Range{0, coordinates.rows()}.piece(block, step);
      spread_block(coordinates.row_range(rows.begin, rows.size()),
                   predictions.row_range(first + rows.begin, rows.size()),
                   out.row_range(first + rows.begin, rows.size()), executor);
    });
  });
}

template void Uncertainty::spread(const Model&, View<const float>, View<const float>, View<float>,
                                  Executor&) const;
template void Uncertainty::spread(const Model&, View<const double>, View<const double>, View<double>,
                                  Executor&) const;

}  // namespace rbfnet::model
