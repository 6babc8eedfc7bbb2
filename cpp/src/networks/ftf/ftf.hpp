// A fitted FTF network: immutable, and safe to share between threads.
#pragma once

#include "networks/ftf/block.hpp"
#include "networks/ftf/curve.hpp"

namespace rbfnet::ftf {

// For d inputs and k outputs. Each term takes K = F(probe · x), and then x −= K·vₓ and y += K·v_y.
struct Series {
  std::vector<double> centers, scales;  // of the d + k columns; a constant one has the scale 0
  Matrix<double> probes;                // terms × d: bₓ / (bₓ·bₓ) of the base row b
  Matrix<double> directions;            // terms × (d + k): v
  std::vector<Curve> curves;
  std::vector<double> errors;  // each output's RMS residual on the training rows
};

class Network {
 public:
  Network(Series series, Executor& executor);

  const Series& series() const { return series_; }
  Index n_terms() const { return series_.probes.rows(); }
  Index n_inputs() const { return series_.probes.cols(); }
  Index n_outputs() const { return std::ssize(series_.errors); }

  template <class T>
  void predict(const Table& X, View<T> out, Executor& executor) const;
  // Flags the rows whose PN, in any term, lies more than half the training range outside that range.
  void find_foreign(const Table& X, bool* flags, Executor& executor) const;

 private:
  template <class Use>
  void for_each_block(const Table& X, Executor& executor, Use use) const;
  void expand(const ColumnBlock& block, bool* flags) const;

  Series series_;
  Matrix<double> couplings_;  // (t, u): probe t · direction u, for u < t; empty for tables
};

}  // namespace rbfnet::ftf
