// The sites from coarse to fine, so that each leading part covers them evenly: an approximate maximin order.
#pragma once

#include "interpolate/sites.hpp"

namespace rbfnet::interpolate {

// A site's place in that order is its *rank*. Sites of about one scale follow each other through space.
class Hierarchy {
 public:
  // The order begins with the rows `first`.
  Hierarchy(const Sites& sites, std::span<const Index> first, Executor& executor);

  Index size() const { return points_.rows(); }
  std::span<const double> point(Index rank) const { return points_.row(rank); }
  Index row(Index rank) const { return rows_[rank]; }

  // The nearest among the ranks below `filter.end`.
  std::span<neighbors::Neighbor> find(std::span<const double> query, std::span<neighbors::Neighbor> nearest,
                                      const neighbors::Filter& filter) const;

  // The rows of the `n_near` nearest sites whose squared distance is above `beyond`, and of a few more at
  // each coarser scale. Those carry what lies across a gap or beside a track. They end where a kernel that
  // grows by this power would leave the near sites too few digits.
  std::vector<Index> surround(std::span<const double> query, Index n_near, double beyond, double power) const;

 private:
  std::vector<Index> rows_;
  Matrix<double> points_;
  std::vector<neighbors::NeighborSearch> trees_;  // of all the sites, of the first half, and so on
};

}  // namespace rbfnet::interpolate
