// The three forms of a Hopfield network's weights: dense, sparse, and a product of patterns.
//
// Beside each state a form keeps *sums*, a linear function of the state that yields the fields and is cheap
// to update when one unit changes. States and sums are contiguous rows, padded with zeros to whole panel
// rows. Every form has:
//
//   summarize(states, sums, executor)         sums ← those of the states
//   change(unit, step, sums)                  follows one state's unit by `step`
//   fields(sums, first, tile)                 the fields of a *strip*: a panel row of units, from `first`
//   change_strip(unit, step, fields)          keeps those up to date, beside `change`
//   energies(states, scratch, out, executor)  `scratch` has the shape of the sums
#pragma once

#include <vector>

#include "networks/hopfield/product.hpp"
#include "runtime/table.hpp"

namespace rbfnet::hopfield {

// What every form has.
template <class T>
struct WeightsBase {
  using Number = T;

  WeightsBase(Index n_units, Index n_sums)
      : size(n_units), width(round_up(n_sums, lanes)), self(padded_size()), tolerances(padded_size()) {}

  Index padded_size() const { return round_up(size, lanes); }

  const SpinKernelsOf<T>* spins = &spin_kernels<T>();
  Index lanes = kernels<T>().lanes;
  Index size, width;     // of a state; of its sums, with the padding
  Buffer<T> self;        // each unit's weight on itself, which its field includes but should not
  Buffer<T> tolerances;  // what rounding could make of a field of 0
};

// Weights that are held one by one. The sums are the fields themselves.
struct ExplicitWeights : WeightsBase<double> {
  explicit ExplicitWeights(Index n_units) : WeightsBase(n_units, n_units), bias(width) {}

  View<double> fields(View<double> sums, Index first, double*) const { return sums.col_range(first, lanes); }
  void change_strip(Index, double, double*) const {}

  Buffer<double> bias;
};

// A lone state is bound by memory. It is taken as a step from the state of all −1, so that only the rows of
// its other units are read.
struct DenseWeights : ExplicitWeights {
  explicit DenseWeights(Index n_units) : ExplicitWeights(n_units), matrix(size, width), row_sums(size) {}

  double work_per_state() const { return 2.0 * matrix.size(); }
  void summarize(View<const double> states, View<double> sums, Executor& executor) const;
  void change(Index unit, double step, double* sums) const {
    spins->add_scaled(step, &matrix(unit, 0), width / lanes, sums);
  }
  void energies(View<const double> states, View<double> scratch, double* out, Executor& executor) const;

  Matrix<double> matrix;
  std::vector<double> row_sums;
};

// Compressed rows, each in order of its columns.
struct SparseWeights : ExplicitWeights {
  explicit SparseWeights(Index n_units) : ExplicitWeights(n_units), starts(size + 1), middles(size) {}
  // Keeps the weights that are not 0.
  SparseWeights(const DenseWeights& dense, Executor& executor);

  double work_per_state() const { return 16.0 * (size + std::ssize(units)); }
  void summarize(View<const double> states, View<double> sums, Executor& executor) const;
  void change(Index unit, double step, double* sums) const {
    for (Index k = starts[unit]; k < starts[unit + 1]; ++k) sums[units[k]] += step * values[k];
  }
  void energies(View<const double> states, View<double> scratch, double* out, Executor& executor) const;

  // Adds a weight to the row `unit`. Rows are built in order, and each is closed by `end_row`.
  void append(Index unit, Index other, double weight);
  void end_row(Index unit);
  // The part of a unit's field that is due to the bias and to its row up to `end`.
  double field(Index unit, Index end, const double* state) const {
    double sum = bias[unit];
    for (Index k = starts[unit]; k < end; ++k) sum += values[k] * state[units[k]];
    return sum;
  }

  std::vector<Index> starts, middles;  // where each row begins, and where it passes the diagonal
  std::vector<std::int32_t> units;
  std::vector<double> values;
};

// W = scale · UᵀU less its diagonal, for a few rows U. The sums are the overlaps U · state, and the fields
// leave out the scale.
template <class T>
struct PatternWeights : WeightsBase<T> {
  PatternWeights(const Table& rows, double scale, Executor& executor);

  double work_per_state() const { return 4.0 * by_unit.size(); }
  void summarize(View<const T> states, View<T> sums, Executor& executor) const;
  void change(Index unit, T step, T* sums) const {
    this->spins->add_scaled(step, &by_unit(unit, 0), this->width / this->lanes, sums);
  }
  View<T> fields(View<T> sums, Index first, T* tile) const;
  void change_strip(Index unit, T step, T* fields) const {
    this->spins->add_scaled(step, &within_strip(unit, 0), 1, fields);
  }
  void energies(View<const T> states, View<T> scratch, double* out, Executor& executor) const;

  DenseWeights expand(Executor& executor) const;

  double scale;
  linalg::Panels<T> by_pattern;  // U
  Matrix<T> by_unit;             // Uᵀ
  Matrix<T> within_strip;        // the blocks of UᵀU along its diagonal
};

}  // namespace rbfnet::hopfield
