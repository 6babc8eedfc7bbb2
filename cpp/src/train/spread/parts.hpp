// Ways to hold out rows that leave gaps like those in which queries may lie.
#pragma once

#include "model/activations.hpp"

namespace rbfnet::train {

using Part = std::vector<bool>;  // whether it holds out each row

inline model::Units some_of(const model::Units& anchors, std::span<const Index> which) {
  return {Table(anchors.centers).gather(which), anchors.sigma};
}

// Clusters of two sizes, which leave gaps of many widths. `nearest` is each row's anchor.
std::vector<Part> cluster_parts(const model::Units& anchors, const std::vector<model::Nearest>& nearest,
                                Executor& executor);

// Where a feature takes a few values, as in a sweep, no cluster leaves a gap like those between them. A
// middle value does.
std::vector<Part> level_parts(const model::Units& anchors, const Matrix<double>& X);

// A stretch of a track is bridged by the rest of it, so only whole tracks show the error beside them.
std::vector<Part> track_parts(const Matrix<double>& X, Executor& executor);

}  // namespace rbfnet::train
