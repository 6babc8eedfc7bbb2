// The rows that a fit learns from: the caller's own arrays, or a selection of their rows.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/encoder.hpp"
#include "runtime/random.hpp"
#include "runtime/source.hpp"

namespace rbfnet::data {

// What NaN in X is.
enum class Nan { error, missing };

class Samples {
 public:
  // Checks the data and leaves out rows of weight 0. With `n_classes`, y is one column of class numbers.
  // The arrays must outlive this and every selection from it.
  Samples(const Source& X, const Source& y, std::span<const double> weights, std::optional<Index> n_classes,
          Executor& executor, Nan nan = Nan::error);

  Index size() const { return rows_.empty() ? X_.rows() : std::ssize(rows_); }
  Index n_features() const { return encoder_ ? encoder_->n_coordinates() : X_.cols(); }
  bool has_missing_cells() const { return has_missing_cells_ && !encoder_; }
  bool has_labels() const { return n_classes_.has_value(); }
  std::optional<Index> n_classes() const { return n_classes_; }
  // Two classes share one output, which is positive for the second.
  Index n_outputs() const { return n_classes_ == 2 ? 1 : n_classes_.value_or(y_.cols()); }

  std::span<const double> weights() const {
    return own_weights_.empty() ? all_weights_ : own_weights_;
  }  // or empty
  double weight(Index i) const { return weights().empty() ? 1 : weights()[i]; }
  double total_weight() const;
  double mean_weight() const { return total_weight() / size(); }
  Index label(Index i) const { return Index(y_(row(i), 0)); }
  double target(Index i, Index output) const {
    return n_classes_ > 2 ? label(i) == output : y_(row(i), output);
  }
  // Rows of one group must not validate each other. Without groups, each row is its own.
  bool has_groups() const { return groups_ != nullptr; }
  Index group(Index i) const { return groups_ ? (*groups_)[row(i)] : row(i); }

  // Rows of X, or their coordinates once `encoded`: a view of the caller's array where possible and otherwise
  // of `storage`.
  Table features(Index first, Index count, Matrix<double>& storage) const;
  Matrix<double> features() const;
  // Rows of y; for classes, 1 in the output of the row's class and 0 elsewhere.
  Matrix<double> targets(Index first, Index count) const;

  // All rows of y as they were given, so for classes the labels.
  Matrix<double> given_targets() const;

  // Calls `use(row of y, weight)` for each sample in turn.
  template <class Use>
  void for_each_target(Use use) const {
    constexpr Index kRowsAtOnce = 256;
    CancellationPoll poll;
    for (Index first = 0; first < size(); first += kRowsAtOnce, poll(kRowsAtOnce * n_outputs())) {
      const Matrix<double> y = targets(first, std::min(kRowsAtOnce, size() - first));
      for (Index i = 0; i < y.rows(); ++i) use(y.row(i), weight(first + i));
    }
  }

  Samples select(std::span<const Index> positions) const;
  // All rows, or `most` of them at random, in their order. Rare classes keep all their rows, at less weight.
  Samples subsample(Index most, Random& random) const;
  Samples with_weights(std::vector<double> weights) const;
  // `groups` has a number, not negative, for each of these rows, or else for each row of X.
  Samples with_groups(std::span<const Index> groups) const;
  // The same targets, weights and groups with other features, which have a row for each of these.
  Samples with_features(Matrix<double> X) const;
  // The same rows of X, seen through another encoder, or through none.
  Samples encoded(Encoder::Pointer encoder) const;
  // The same rows, with their weights in multiples of `unit`.
  Samples in_weight_units(double unit) const;

 private:
  Samples(const Samples& source, std::vector<Index> rows, std::vector<double> weights)
      : X_(source.X_),
        y_(source.y_),
        n_classes_(source.n_classes_),
        has_missing_cells_(source.has_missing_cells_),
        encoder_(source.encoder_),
        own_X_(source.own_X_),
        groups_(source.groups_),
        rows_(std::move(rows)),
        own_weights_(std::move(weights)) {}

  Index row(Index i) const { return rows_.empty() ? i : rows_[i]; }

  Source X_, y_;
  std::optional<Index> n_classes_;
  bool has_missing_cells_ = false;
  Encoder::Pointer encoder_;
  std::shared_ptr<const Matrix<double>> own_X_;
  std::shared_ptr<const std::vector<Index>> groups_;  // by the rows of X
  std::span<const double> all_weights_;
  std::vector<Index> rows_;  // empty means all
  std::vector<double> own_weights_;
};

}  // namespace rbfnet::data
