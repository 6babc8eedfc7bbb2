// A hidden layer laid out for the kernels, in one precision and one form of the distance.
#pragma once

#include "kernels/kernels.hpp"
#include "model/extent.hpp"
#include "runtime/table.hpp"

namespace rbfnet::model {

enum class Form {
  expanded,    // ‖z‖² + ‖c‖² − 2z·c: one FMA a term, but it cancels far from the origin
  subtracted,  // ‖z − c‖²
};

// How rows and centres reach the distance.
enum class Loading {
  rounded,  // moved to the origin and mapped, in the layer's own precision
  exact,    // unrounded, so that the error of a subtraction is relative to the distance
  wide,     // projected in float64 first, so that features which cancel along an axis cost no digits
};

// Centres in a tile: enough to hide a call, and few enough that several tiles stay in L1.
inline constexpr Index kTileCenters = 96;

// Added to each φ of a normalised network, where it keeps 0/0 away. Only float64 meets that case.
template <class T>
inline constexpr T kVanishing = sizeof(T) == 4 ? 0 : 1e-280;

// Up to one panel of rows, and the working memory that goes with it.
template <class T>
struct RowBlock {
  Index n_rows;
  T* offsets;   // x − origin, then a row of ones
  T* features;  // z = S(x − origin), then the terms of the expansion
  T* spare;     // for the kernels' own use
  T* tile;      // kTileCenters rows
  T* extra;     // whatever more the caller asked for
};

template <class T>
class Layer {
 public:
  Layer(const Units& units, const Metric& metric, const Extent& extent, Form form);
  // Some of the units of another, for blocks that it has loaded. It has no panels of centres.
  Layer(const Layer& whole, std::span<const Index> units);

  static Loading loading(const Units& units, const Metric& metric, Form form);

  const Kernels<T>& kernels() const { return *kernels_; }
  const BasisKernels<T>& basis_kernels() const { return kernels_->bases[int(basis_)]; }
  Index lanes() const { return kernels_->lanes; }
  Index count() const { return centers_.rows(); }
  Index rank() const { return centers_.cols(); }
  Index n_features() const { return std::ssize(origin_); }
  Index depth() const { return form_ == Form::expanded ? n_terms() - (local_ == LocalMetric::none) : rank(); }
  // The rows of a block's features: z, and in the expanded form its quadratic terms.
  Index n_terms() const { return rank() + (form_ == Form::expanded ? quadratic_count(rank(), local_) : 0); }

  // Panel rows that a block takes before its `extra`.
  Index block_size() const { return n_features() + 1 + depth() + 1 + spare_rows() + kTileCenters; }
  RowBlock<T> block_in(T* memory, Index n_rows) const;

  // Returns the rows' largest squared reach, or NaN.
  T load(const Table& rows, const RowBlock<T>& block) const;

  // block.tile ← the basis's arguments for `count` centres from `first`.
  void measure(const RowBlock<T>& block, Index first, Index count) const;
  // Measures one tile after another, and calls `use(first, count)` on each.
  template <class Use>
  void for_each_tile(const RowBlock<T>& block, Use use) const {
    for (Index first = 0; first < count(); first += kTileCenters) {
      const Index size = std::min(kTileCenters, count() - first);
      measure(block, first, size);
      use(first, size);
    }
  }
  // shares[j][lane] ← countsⱼφⱼ / Σ counts·φ, for all centres; empty counts are ones.
  void write_shares(const RowBlock<T>& block, std::span<const double> counts, T* shares) const;
  // sums[lane] += Σ weights[j] · φⱼ over all centres.
  void sum(const RowBlock<T>& block, const T* weights, T* sums) const;

  // Adds to `grad_terms` (n_terms rows) the derivatives of Σ slopes[j] · uⱼ, over `count` centres from
  // `first`.
  void backward(const RowBlock<T>& block, Index first, Index count, const T* slopes, T* grad_terms) const;
  // The chain rule from the terms back to x: n_features rows. It overwrites `grad_terms`.
  void backward_to_inputs(const RowBlock<T>& block, T* grad_terms, T* grad_inputs) const;

  // With too few rows to fill the lanes, centres go there instead. `measure_row` writes the arguments of one
  // row for all centres, repeating the last up to a whole number of panels.
  bool has_center_panels() const { return !center_panels_.empty(); }
  void measure_row(const RowBlock<T>& block, Index row, T* arguments) const;

 private:
  Index spare_rows() const { return rank() + std::max(rank(), wide_projection_.cols()); }
  void transform(const T* offsets, T* features) const;
  void project_in_float64(const Table& rows, T* features, double* panels) const;
  void transform_centers(const Matrix<double>& centers);
  void expand_centers(const Metric& metric);
  void put_centers_in_lanes();
  void bound_range(const Metric& metric, const Extent& extent);
  bool is_in_range(const RowBlock<T>& block) const;
  Differences<T> differences(const RowBlock<T>& block, Index first, Index count) const;
  const T* row_offsets(const RowBlock<T>& block) const;
  Expansion<T> expansion(const RowBlock<T>& block, Index first, Index count) const;

  const Kernels<T>* kernels_;
  Basis basis_;
  Norm norm_;
  LocalMetric local_;
  Form form_;
  Loading loading_;
  T squared_range_ = -1;  // rows with ‖z‖² up to this give no Gaussian that underflows
  Buffer<T> origin_, gauge_, scales_, zeros_, ones_;
  Matrix<T> projection_;
  Matrix<double> wide_projection_;  // this and the origin, for Loading::wide
  std::vector<double> wide_origin_;
  Matrix<T> centers_;       // S(c − origin), or Sc if exact
  Matrix<T> factors_;       // as Differences takes them
  Matrix<T> coefficients_;  // of the expansion's terms, a row for each centre
  Matrix<T> constants_;     // and its constant term
  // For each panel of centres: their coordinates or coefficients, then a row of their factors or constants.
  Matrix<T> center_panels_;
};

}  // namespace rbfnet::model
