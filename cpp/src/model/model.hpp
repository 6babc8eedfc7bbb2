// A fitted network: immutable, and safe to share between threads.
#pragma once

#include <memory>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "data/encoder.hpp"
#include "model/precision.hpp"
#include "runtime/lazy.hpp"

namespace rbfnet::model {

// What the sums stand for: the outputs, or their logarithms.
enum class Link { identity, log };
inline constexpr std::string_view kLinkNames[] = {"identity", "log"};

// The output layer, in the units of X and y: k outputs.
struct Readout {
  Matrix<double> weights;    // m × k
  std::vector<double> bias;  // k
  Matrix<double> linear{};   // d × k, or empty
  bool normalize = false;
  std::vector<double> counts{};  // m, or empty; only if normalised
  // For each output, the S of the float32 guarantee: the training target's range. Empty means Σ|w|.
  std::vector<double> ranges{};
  Link link = Link::identity;
};

// Each output's S.
std::vector<double> output_scales(const Readout& readout);

void require_normalizable(Basis basis, bool normalize);

// The output layer as the kernels take it: a row for each output.
template <class T>
struct PackedReadout {
  PackedReadout(const Readout& readout, const std::vector<double>& origin);
  // For some of the units.
  PackedReadout(const PackedReadout& whole, std::span<const Index> units);

  Matrix<T> weights;  // padded with zeros to whole panels; if normalised, times counts, and counts last
  Matrix<T> tail;     // the linear part if any, then the value at the origin
  Buffer<T> seeds;    // where the sums start: kVanishing times the weights if normalised
};

class Culling;

class Model {
 public:
  // With an encoder, the units and the linear part are in its coordinates, and X may have missing cells.
  Model(Units units, Readout readout, Executor& executor, data::Encoder::Pointer encoder = nullptr);

  const Units& units() const { return units_; }
  const Readout& readout() const { return readout_; }
  const data::Encoder::Pointer& encoder() const { return encoder_; }
  Index n_features() const { return encoder_ ? encoder_->n_columns() : units_.n_features(); }
  Index n_outputs() const { return readout_.weights.cols(); }
  double work_per_row() const { return tiers_.work_per_row() + 2.0 * readout_.weights.size(); }

  // out is n × k. In float32 it is within 1e-4 · S, plus one ulp, of the result in float64.
  template <class Q>
  void predict(View<const Q> X, View<Q> out, Executor& executor) const;

  // The same, and the derivatives by the inputs: n × (k · d), an output after another. They are 0 at a kink.
  template <class Q>
  void differentiate(View<const Q> X, View<Q> values, View<Q> gradients, Executor& executor) const;

  // Calls `use(coordinates, first_row)` on blocks of X, or on all of it where it is its own coordinates.
  // `use` does `work` a row, and must throw std::invalid_argument at NaN.
  template <class Use>
  void with_coordinates(const Table& X, double work, Executor& executor, Use use) const {
    if (!encoder_) return use(X, 0);
    try {
      if (encoder_->is_identity()) return use(X, 0);
    } catch (const std::invalid_argument&) {
      // The encoder fills a missing cell, and names a bad one.
    }
    encoder_->for_each_block(X, rows_to_encode(X.rows(), work, executor), work, executor, std::ref(use));
  }

 private:
  Index rows_to_encode(Index n_rows, double work, Executor& executor) const;

  template <class T>
  const PackedReadout<T>& packed() const {
    return std::get<PackedReadout<T>>(packed_);
  }

  // Null unless leaving out far units pays on this many rows. It is built when first needed.
  const Culling* culling(Index n_rows, bool in_float32, Executor& executor) const;
  template <class Q>
  struct Job {
    Table X;
    View<Q> values, gradients;  // the latter may have no columns
    Index extra_rows;           // these two as in PrecisionTiers::for_each_block
    double extra_work;

    Job row_range(Index first, Index count) const {
      return {X.row_range(first, count), values.row_range(first, count), gradients.row_range(first, count),
              extra_rows, extra_work};
    }
  };
  // Calls `sink(prediction, values, gradients)` on every block of rows, with the units that can matter to it.
  template <class Q, class Sink>
  void for_each_block(const Job<Q>& job, Executor& executor, Sink sink) const;

  data::Encoder::Pointer encoder_;
  Units units_;
  Readout readout_;
  PrecisionTiers tiers_;
  std::tuple<PackedReadout<float>, PackedReadout<double>> packed_;
  std::shared_ptr<Lazy<Culling>> culling_;
};

}  // namespace rbfnet::model
