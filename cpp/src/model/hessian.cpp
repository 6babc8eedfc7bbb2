// Distance, basis and outer product, a few centres at a time, so that no n × m array exists.
#include "model/hessian.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/order.hpp"
#include "kernels/dispatch.hpp"
#include "kernels/hessian_kernels.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::model {
namespace {

// A model in the coordinates z = S(x − origin) that its units share.
struct Geometry {
  Geometry(const Model& model, Executor& executor)
      : model(model),
        metric(model.units(), executor),
        origin(data::column_medians(model.units().centers)),
        readout(model.readout(), origin),
        centers(model.units().count(), metric.rank()),
        gram(metric.factors.cols(), centers.rows()) {
    const Index rank = metric.rank();
    for (Index j = 0; j < centers.rows(); ++j, executor.checkpoint()) {
      transform(model.units().centers.view().row_range(j, 1), centers.view().row_range(j, 1));
      const auto factors = metric.factors.row(j);
      for (Index i = 0; i < gram.rows(); ++i) {
        if (metric.local != LocalMetric::full) gram(i, j) = factors[i] * factors[i];
        for (Index a = 0; a < rank && metric.local == LocalMetric::full; ++a)
          gram(i, j) += factors[a * rank + i / rank] * factors[a * rank + i % rank];
      }
    }
  }

  // Rows and centres take the same steps, so that a row on a centre is at distance 0.
  void transform(View<const double> x, View<double> z) const {
    for (Index i = 0; i < x.rows; ++i) {
      for (Index a = 0; a < z.cols; ++a) {
        double sum = metric.projection.empty() ? metric.scales[a] * (x(i, a) - origin[a]) : 0;
        for (Index f = 0; f < metric.projection.cols(); ++f)
          sum += metric.projection(a, f) * (x(i, f) - origin[f]);
        z(i, a) = sum;
      }
    }
  }

  const Model& model;
  Metric metric;
  std::vector<double> origin;
  PackedReadout<double> readout;
  Matrix<double> centers;
  Matrix<double> gram;  // a column for each centre: FᵀF, or its diagonal, or one number
};

// One thread's panels. Each sum has a *jet*: its value, its gradient and its Hessian, one below another.
class BlockJets {
 public:
  explicit BlockJets(const Geometry& geometry)
      : geometry_(geometry),
        rank_(geometry.metric.rank()),
        d_(std::ssize(geometry.origin)),
        n_tile_(std::clamp<Index>(128 / rank_, 4, 32)),
        z_(rank_, lanes_),
        directions_(n_tile_ * rank_, lanes_),
        tiles_(7 * n_tile_ + rank_, lanes_),
        sums_(geometry.readout.weights.rows() * jet_size(rank_), lanes_),
        jet_(jet_size(d_), lanes_),
        half_(geometry.metric.projection.size(), lanes_) {}

  static Index jet_size(Index rank) { return 1 + rank + rank * rank; }

  // Of up to one panel of rows: n × (k · d) gradients and n × (k · d · d) Hessians, by the coordinates.
  void differentiate(View<const double> x, View<double> gradients, View<double> hessians,
                     Executor& executor) {
    geometry_.transform(x, z_.view().transposed().row_range(0, x.rows));
    sum_units(executor);
    for (Index o = 0; o < geometry_.model.n_outputs(); ++o) {
      if (geometry_.model.readout().normalize) divide(o);
      undo_metric(sum(o));
      finish(o, x);
      const View<const double> rows = jet_.view().transposed().row_range(0, x.rows);
      copy(rows.col_range(1, d_), gradients.col_range(o * d_, d_));
      copy(rows.col_range(1 + d_, d_ * d_), hessians.col_range(o * d_ * d_, d_ * d_));
    }
  }

 private:
  View<double> sum(Index index) { return sums_.view().row_range(index * jet_size(rank_), jet_size(rank_)); }
  double* tile(Index index) { return &tiles_(index * n_tile_, 0); }

  void sum_units(Executor& executor) {
    const auto& [model, metric, origin, readout, centers, gram] = geometry_;
    const Basis basis = model.units().basis;
    const Norm norm = model.units().norm;
    const HessianKernels& second = *active_instruction_set().kernels->hessians;
    double *arguments = tile(0), *values = tile(1), *slopes = tile(2), *bends = tile(3),
           *own_slopes = tile(4), *own_bends = tile(5), *scratch = tile(6);
    double nearest[kMaxLanes], rescale[kMaxLanes];
    std::ranges::fill(nearest, std::numeric_limits<double>::max());
    std::ranges::fill(sums_.values(), 0);
    for (Index o = 0; o < readout.weights.rows(); ++o) std::fill_n(sum(o).data, lanes_, readout.seeds[o]);

    for (Index first = 0; first < centers.rows(); first += n_tile_) {
      if (first % (64 * n_tile_) == 0) executor.checkpoint();
      const Index count = std::min(n_tile_, centers.rows() - first);
      second.measure({centers.view().row_range(first, count), z_.data(), &metric.factors(first, 0)}, norm,
                     metric.local, basis, arguments, directions_.data(), scratch);
      std::copy_n(arguments, count * lanes_, values);
      if (model.readout().normalize) {
        kernels_.bases[int(basis)].activate_relative(values, count, slopes, nearest, rescale);
        kernels_.scale_lanes(sums_.data(), sums_.rows(), rescale);
      } else {
        kernels_.bases[int(basis)].activate(values, count, slopes);
      }
      second.bend(basis, norm, arguments, count, slopes, bends);
      kernels_.product(readout.weights.view().col_range(first, count), values, lanes_, sums_.data(),
                       jet_size(rank_) * lanes_, Update::add);
      // The terms in FᵀF go to the whole Hessian, or to its diagonal.
      const bool is_full = metric.local == LocalMetric::full;
      const View<const double> grams{&gram(0, first), is_full ? rank_ * rank_ : rank_, count,
                                     gram.rows() > 1 ? gram.cols() : 0};
      for (Index o = 0; o < readout.weights.rows(); ++o) {
        double *gradient = &sum(o)(1, 0), *hessian = &sum(o)(1 + rank_, 0);
        kernels_.scale_rows(slopes, count, &readout.weights(o, first), own_slopes);
        kernels_.scale_rows(bends, count, &readout.weights(o, first), own_bends);
        second.accumulate(directions_.data(), own_slopes, own_bends, count, rank_, gradient, hessian,
                          scratch);
        if (norm == Norm::euclidean)
          kernels_.product(grams, own_slopes, lanes_, hessian, (is_full ? 1 : rank_ + 1) * lanes_,
                           Update::add);
      }
    }
  }

  // The quotient rule, by the last sum.
  void divide(Index output) {
    const View<double> own = sum(output), total = sum(geometry_.model.n_outputs());
    for (Index row = 0; row <= rank_; ++row)
      for (Index i = 0; i < lanes_; ++i)
        own(row, i) = (own(row, i) - (row > 0 ? own(0, i) * total(row, i) : 0)) / total(0, i);
    for (Index a = 1; a <= rank_; ++a)
      for (Index b = 1; b <= a; ++b)
        for (Index i = 0, row = a * rank_ + b; i < lanes_; ++i)
          own(row, i) =
              (own(row, i) - own(0, i) * total(row, i) - own(a, i) * total(b, i) - own(b, i) * total(a, i)) /
              total(0, i);
  }

  // jet_ ← a jet by z, which has only the Hessian's lower triangle, as one by x.
  void undo_metric(View<double> own) {
    for (Index a = 1; a <= rank_; ++a)
      for (Index b = 1; b < a; ++b) std::copy_n(&own(a * rank_ + b, 0), lanes_, &own(b * rank_ + a, 0));
    std::copy_n(own.data, lanes_, jet_.data());
    const Metric& metric = geometry_.metric;
    if (metric.projection.empty()) {
      for (Index a = 0; a <= d_; ++a) {
        kernels_.scale_rows(&own(1 + a * d_, 0), d_, metric.scales.data(), &jet_(1 + a * d_, 0));
        if (a > 0)
          for (double& value : std::span(&jet_(1 + a * d_, 0), d_ * lanes_)) value *= metric.scales[a - 1];
      }
      return;
    }
    const View<const double> back = metric.projection.view().transposed();
    kernels_.product(back, &own(1, 0), lanes_, &jet_(1, 0), lanes_, Update::assign);
    for (Index a = 0; a < rank_; ++a)
      kernels_.product(back, &own(1 + (1 + a) * rank_, 0), lanes_, &half_(a * d_, 0), lanes_, Update::assign);
    for (Index f = 0; f < d_; ++f)
      kernels_.product(back, &half_(f, 0), d_ * lanes_, &jet_(1 + d_ + f, 0), d_ * lanes_, Update::assign);
  }

  // The linear part, and the link.
  void finish(Index output, View<const double> x) {
    const auto tail = geometry_.readout.tail.row(output);
    for (Index i = 0; i < x.rows; ++i) {
      double value = jet_(0, i) + tail.back();
      for (Index f = 0; f + 1 < std::ssize(tail); ++f)
        value += tail[f] * (x(i, f) - geometry_.origin[f]), jet_(1 + f, i) += tail[f];
      if (geometry_.model.readout().link != Link::log) continue;
      for (Index a = 1; a <= d_; ++a)
        for (Index b = 1; b <= d_; ++b) jet_(a * d_ + b, i) += jet_(a, i) * jet_(b, i);
      value = std::exp(value);
      for (Index row = 1; row < jet_.rows(); ++row) jet_(row, i) *= value;
    }
  }

  const Geometry& geometry_;
  const Kernels<double>& kernels_ = kernels<double>();
  Index lanes_ = kernels_.lanes, rank_, d_, n_tile_;
  Matrix<double> z_, directions_, tiles_, sums_, jet_, half_;
};

// The chain rule, JᵀHJ plus the warps' own curvature. Curves are straight between their knots.
Matrix<double> by_columns(const data::Encoder& encoder, View<const double> x, const Matrix<double>& gradients,
                          const Matrix<double>& hessians) {
  const Index p = encoder.n_coordinates(), d = encoder.n_columns(), k = gradients.cols() / p;
  Matrix<double> half(x.rows, k * p * d), whole(x.rows, k * d * d);
  encoder.backward<double>(x, hessians, half.view());
  encoder.backward<double>(x, transposed_each(half, p, d), whole.view());
  for (Index f = 0; f < std::ssize(encoder.features()); ++f) {
    const auto& [column, fill, warp] = encoder.features()[f];
    for (Index i = 0; i < x.rows && warp; ++i) {
      if (std::isnan(x(i, column))) continue;
      const double slope = warp->slope(x(i, column)),
                   bend = (warp->center - x(i, column)) * slope * slope * slope;
      for (Index o = 0; o < k; ++o) whole(i, (o * d + column) * d + column) += bend * gradients(i, o * p + f);
    }
  }
  return whole;
}

}  // namespace

Matrix<double> transposed_each(const Matrix<double>& stacks, Index rows, Index cols) {
  Matrix<double> result(stacks.rows(), stacks.cols());
  for (Index at = 0; at < stacks.size(); at += rows * cols)
    for (Index a = 0; a < rows; ++a)
      for (Index b = 0; b < cols; ++b) result.data()[at + b * rows + a] = stacks.data()[at + a * cols + b];
  return result;
}

template <class Q>
void write_symmetric(const Matrix<double>& hessians, Index d, View<Q> out) {
  bool has_nan = false;
  for (Index i = 0; i < out.rows; ++i)
    for (Index at = 0; at < out.cols; at += d * d)
      for (Index a = 0; a < d; ++a)
        for (Index b = 0; b <= a; ++b) {
          const double value = hessians(i, at + a * d + b);
          out(i, at + a * d + b) = out(i, at + b * d + a) = Q(value);
          has_nan |= std::isnan(value);
        }
  require(!has_nan, "X must lie near enough to the centers for the second derivatives to fit in float64");
}

template <class Q>
void write_hessians(const Model& model, View<const Q> X, View<Q> out, Executor& executor) {
  const data::Encoder* encoder = model.encoder().get();
  const Index d = model.n_features(), p = model.units().n_features(), k = model.n_outputs();
  require(X.cols == d, "X has ", X.cols, " features, but the model has ", d);
  if (!encoder) require_finite(X, "X", executor);
  const Index lanes = kernels<double>().lanes;
  require_memory(8.0 * lanes * (k + 1) * 5 * std::pow(std::max(p, d), 2), "a block of Hessians",
                 "use fewer features");
  if (X.rows == 0) return;

  const Geometry geometry(model, executor);
  const double work_per_row = model.work_per_row() * 3 + double(model.units().count()) * k * p * p;
  const Index step = round_up(Executor::items_per_task(X.rows, work_per_row), lanes);
  // Errors of the encoder name a row of the whole table.
  const Matrix<double> encoded = encoder ? encoder->encode(X) : Matrix<double>();
  executor.run(ceil_div(X.rows, step), X.rows * work_per_row, [&](Executor::Tasks& tasks) {
    BlockJets jets(geometry);
    while (const auto task = tasks.next()) {
      const Range rows = Range{0, X.rows}.piece(*task, step);
      for (Index first = rows.begin; first < rows.end; first += lanes) {
        const Index n = std::min(lanes, rows.end - first);
        const Matrix<double> x(X.row_range(first, n));
        Matrix<double> gradients(n, k * p), hessians(n, k * p * p);
        jets.differentiate(encoder ? encoded.view().row_range(first, n) : x.view(), gradients.view(),
                           hessians.view(), executor);
        if (encoder) hessians = by_columns(*encoder, x, gradients, hessians);
        write_symmetric(hessians, d, out.row_range(first, n));
      }
    }
  });
}

template void write_symmetric(const Matrix<double>&, Index, View<float>);
template void write_symmetric(const Matrix<double>&, Index, View<double>);
template void write_hessians(const Model&, View<const float>, View<float>, Executor&);
template void write_hessians(const Model&, View<const double>, View<double>, Executor&);

}  // namespace rbfnet::model
