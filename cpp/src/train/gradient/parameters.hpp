// A network's parameters as one vector of whole panel rows, which optimisers and kernels both can walk.
#pragma once

#include <array>

#include "train/gradient/network.hpp"

namespace rbfnet::train {

// The groups of parameter. The first four are stored a panel of units at a time, with a unit in each lane;
// the others follow, with each of their matrix's rows padded to whole panels.
enum ParameterGroup {
  kCenters,
  kScales,
  kShapes,
  kWeights,
  kArd,
  kProjection,
  kSlopes,
  kBiases,
  kGroupCount
};

template <class T>
using PerGroup = std::array<T, kGroupCount>;

class Layout {
 public:
  Layout(const Network& network, Index lanes);

  Index lanes() const { return lanes_; }
  Index size() const { return size_; }
  Index n_panels() const { return n_panels_; }
  Index padded_features() const { return padded_features_; }

  // Where a group begins, for one panel of units if it belongs to units; and how many panel rows it has
  // there.
  Index offset(ParameterGroup group, Index panel = 0) const { return offsets_[group] + panel * panel_size_; }
  Index rows(ParameterGroup group) const { return rows_[group]; }

  // Calls `visit(group, offset, n_rows)` for every run of one group.
  template <class Visit>
  void for_each_run(Visit visit) const {
    for (int group = 0; group < kGroupCount; ++group)
      for (Index panel = 0; panel < (group < kArd ? n_panels_ : 1); ++panel)
        visit(ParameterGroup(group), offset(ParameterGroup(group), panel), rows_[group]);
  }

  template <class T>
  Buffer<T> pack(const Network& network) const {
    Buffer<T> values(size_);
    for_each_value(network, [&](Index position, double value) { values[position] = T(value); });
    return values;
  }
  template <class T>
  void unpack(const Buffer<T>& values, Network& network) const {
    for_each_value(network, [&](Index position, double& value) { value = values[position]; });
  }

 private:
  template <class AnyNetwork, class Visit>
  void for_each_value(AnyNetwork& network, Visit visit) const {
    const auto by_unit = [&](ParameterGroup group, auto& matrix) {
      for (Index j = 0; j < matrix.rows(); ++j)
        for (Index i = 0; i < matrix.cols(); ++i)
          visit(offset(group, j / lanes_) + i * lanes_ + j % lanes_, matrix(j, i));
    };
    const auto by_feature = [&](ParameterGroup group, auto& matrix) {
      for (Index i = 0; i < matrix.rows(); ++i)
        for (Index k = 0; k < network.n_features(); ++k)
          visit(offset(group) + i * padded_features_ + k, matrix(i, k));
    };
    by_unit(kCenters, network.centers);
    by_unit(kScales, network.shapes);  // runs on into kShapes
    by_unit(kWeights, network.weights);
    by_feature(kArd, network.log_ard);
    by_feature(kProjection, network.projection);
    by_feature(kSlopes, network.tail);
    for (Index o = 0; o < network.n_outputs(); ++o)
      visit(offset(kBiases) + o, network.tail(o, network.n_features()));
  }

  Index lanes_, n_panels_, padded_features_, panel_size_ = 0, size_ = 0;
  PerGroup<Index> rows_, offsets_;
};

inline Layout::Layout(const Network& network, Index lanes)
    : lanes_(lanes),
      n_panels_(ceil_div(network.count(), lanes)),
      padded_features_(round_up(network.n_features(), lanes)) {
  const Index k = network.n_outputs(), strips = padded_features_ / lanes;
  rows_ = {network.n_features(),
           1,
           network.shapes.cols() - 1,
           k,
           strips,
           network.projection.rows() * strips,
           k * strips,
           ceil_div(k, lanes)};
  for (int group = 0; group < kGroupCount; ++group) {
    if (group == kArd) {
      panel_size_ = size_;
      size_ *= n_panels_;
    }
    offsets_[group] = size_;
    size_ += rows_[group] * lanes;
  }
}

}  // namespace rbfnet::train
