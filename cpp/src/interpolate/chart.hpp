// From the coordinates that users hold to those in which distances are plain and offsets have cost no digits.
#pragma once

#include "interpolate/rounding.hpp"
#include "runtime/table.hpp"

namespace rbfnet::interpolate {

// Bends each periodic axis into a circle, and longitude and latitude into a sphere, of the radius that keeps
// short distances. A kernel of the chord is definite wherever it is in flat space, which one of the arc is
// not.
struct Embedding {
  std::vector<double> periods;  // of each given axis, or 0
  bool is_spherical = false;    // the first two axes are degrees of longitude and latitude

  Index n_given() const { return std::ssize(periods); }
  // The given axis that each embedded one follows. The sphere's three follow the first.
  std::vector<Index> sources() const;
  bool is_curved() const { return std::ssize(sources()) > n_given(); }
  // out ← the embedded point, and `jacobian` ← its derivatives unless that has no data.
  void embed(std::span<const double> x, std::span<double> out, View<double> jacobian) const;
};

// x ↦ factor · (embed(x) − origin)
struct Chart {
  Embedding embedding;
  Matrix<double> origin;  // one row
  Matrix<double> factor;  // rank × the embedded axes, or empty for the identity

  static Chart around(const Table& points, Embedding embedding, const Matrix<double>& inv_cov);

  Index rank() const { return factor.empty() ? origin.size() : factor.rows(); }
  void validate(Index n_given) const;
  Matrix<double> map(const Table& points) const;
  std::vector<Rounding> roundings(const Table& points) const;
  // gradients ← the derivatives by the given coordinates of `points`, from `slopes` by the mapped ones.
  void pull_back(const Table& points, View<const double> slopes, View<double> gradients) const;
};

}  // namespace rbfnet::interpolate
