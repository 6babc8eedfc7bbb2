#include "data/samples.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/dispatch.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::data {

Samples::Samples(const Source& X, const Source& y, std::span<const double> weights,
                 std::optional<Index> n_classes, Executor& executor, Nan nan)
    : X_(X), y_(y), n_classes_(n_classes), all_weights_(weights) {
  require(X.rows() > 0, "X has 0 sample(s) (shape=(0, ", X.cols(), ")) while a minimum of 1 is required");
  require(X.cols() > 0, "X has 0 feature(s) (shape=(", X.rows(), ", 0)) while a minimum of 1 is required.");
  require(y.rows() == X.rows(), "y must have a row for each of the ", X.rows(), " rows of X, but has ",
          y.rows());
  if (nan == Nan::error) X.require_finite("X", executor);
  if (nan == Nan::missing) has_missing_cells_ = X.has_missing_cells("X", executor);
  y.require_finite("y", executor);
  require_sample_weights(weights, X.rows());
  if (std::ranges::count(weights, 0.0) == 0) return;
  std::vector<Index> kept;
  for (Index i = 0; i < X.rows(); ++i)
    if (weights[i] > 0) kept.push_back(i);
  *this = select(kept);
}

double Samples::total_weight() const {
  return weights().empty() ? double(size()) : std::accumulate(weights().begin(), weights().end(), 0.0);
}

Table Samples::features(Index first, Index count, Matrix<double>& storage) const {
  const Table X = rows_.empty() ? X_.row_range(first, count, storage)
                                : storage = X_.gather(std::span(rows_).subspan(first, count));
  return encoder_ ? storage = encoder_->encode(X) : X;
}

Matrix<double> Samples::features() const {
  Matrix<double> storage;
  const Table X = features(0, size(), storage);
  return storage.empty() ? X.visit([](auto view) { return Matrix<double>(view); }) : std::move(storage);
}

Matrix<double> Samples::targets(Index first, Index count) const {
  Matrix<double> targets(count, n_outputs());
  if (rows_.empty() && !n_classes_) {
    Matrix<double> storage;
    y_.row_range(first, count, storage).visit([&](auto view) { copy(view, targets.view()); });
    return targets;
  }
  CancellationPoll poll;
  for (Index i = 0; i < count; ++i, poll(targets.cols()))
    for (Index o = 0; o < targets.cols(); ++o) targets(i, o) = target(first + i, o);
  return targets;
}

Matrix<double> Samples::given_targets() const {
  Matrix<double> y(size(), y_.cols());
  CancellationPoll poll;
  for (Index i = 0; i < size(); ++i, poll(y.cols()))
    for (Index o = 0; o < y.cols(); ++o) y(i, o) = y_(row(i), o);
  return y;
}

Samples Samples::select(std::span<const Index> positions) const {
  std::vector<Index> rows;
  std::vector<double> selected_weights;
  rows.reserve(positions.size());
  CancellationPoll poll;
  for (const Index i : positions) {
    poll(8);
    rows.push_back(row(i));
    if (!weights().empty()) selected_weights.push_back(weight(i));
  }
  return Samples(*this, std::move(rows), std::move(selected_weights));
}

Samples Samples::with_weights(std::vector<double> weights) const {
  return {*this, rows_, std::move(weights)};
}

Samples Samples::with_groups(std::span<const Index> groups) const {
  std::vector<Index> by_row(X_.rows());
  for (Index i = 0; i < size(); ++i) by_row[row(i)] = groups[std::ssize(groups) == size() ? i : row(i)];
  Samples grouped = *this;
  grouped.groups_ = std::make_shared<std::vector<Index>>(std::move(by_row));
  return grouped;
}

Samples Samples::with_features(Matrix<double> X) const {
  if (!rows_.empty()) {
    Matrix<double> by_row(X_.rows(), X.cols());
    for (Index i = 0; i < size(); ++i) std::ranges::copy(X.row(i), &by_row(row(i), 0));
    X = std::move(by_row);
  }
  Samples other = *this;
  other.own_X_ = std::make_shared<Matrix<double>>(std::move(X));
  other.X_ = *other.own_X_, other.encoder_ = nullptr, other.has_missing_cells_ = false;
  return other;
}

Samples Samples::encoded(Encoder::Pointer encoder) const {
  Samples seen = *this;
  const bool changes_nothing = encoder && encoder->is_identity() && !has_missing_cells_;
  seen.encoder_ = changes_nothing ? nullptr : std::move(encoder);
  return seen;
}

Samples Samples::in_weight_units(double unit) const {
  constexpr double kLeast = 1e-300;  // a weight never underflows to 0
  std::vector<double> scaled(size());
  for (Index i = 0; i < size(); ++i) scaled[i] = std::max(weight(i) / unit, kLeast);
  return with_weights(std::move(scaled));
}

Samples Samples::subsample(Index most, Random& random) const {
  if (size() <= most) return *this;
  if (!n_classes_) {
    std::vector<Index> positions = random.sample(size(), most);
    std::ranges::sort(positions);
    return select(positions);
  }
  // Each class is thinned by its own factor, and its remaining rows weigh that much more.
  std::vector<Index> unseen(*n_classes_), wanted(*n_classes_), positions;
  CancellationPoll poll;
  for (Index i = 0; i < size(); ++i, poll()) ++unseen[label(i)];
  const std::vector<Index> sizes = unseen;
  const auto quota = [&](Index c) {
    return std::min(sizes[c], std::max(ceil_div(most * sizes[c], size()), ceil_div(most, 8 * *n_classes_)));
  };
  for (Index c = 0; c < *n_classes_; ++c) wanted[c] = quota(c);
  for (Index i = 0; i < size(); ++i, poll()) {
    const Index c = label(i);
    if (random.below(unseen[c]--) < wanted[c]) {
      positions.push_back(i);
      --wanted[c];
    }
  }
  Samples sample = select(positions);
  sample.own_weights_.resize(positions.size(), 1);
  for (Index i = 0; i < sample.size(); ++i) {
    const Index c = sample.label(i);
    sample.own_weights_[i] *= double(sizes[c]) / quota(c) * most / size();
  }
  return sample;
}

}  // namespace rbfnet::data
