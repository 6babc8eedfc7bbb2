// Keeps a local spline from extrapolating further than its points can bear.
//
// A spline through points along lines takes its slope across them from their wiggles, and blows up between
// the lines. That shows in the stencil, whatever the kernel, degree or values: only negative weights can
// carry a result outside its neighbours' range. So a stencil's *risk* is the sum of its negative weights,
// times 1 + (the distance to the nearest point) / (the spacing of the neighbours). Up to a limit the stencil
// is left as it is. Beyond, it fades as (limit / risk)² into inverse-square-distance weights, which are all
// positive.
//
// Even a sound stencil overshoots where two lines cross and disagree. So a result that leaves its neighbours'
// range by more than an *allowance* is then bent back, to less than twice that.
#pragma once

#include <vector>

#include "interpolate/local/stencil.hpp"

namespace rbfnet::interpolate {

// What the spline and the inverse-distance weights each make of a point that was left out.
struct GuardTrial {
  double risk;
  double spline_square, product, safe_square;  // of their errors, summed over the value columns
  double excess;  // how far the truth lay outside its neighbours' range, as a share of the whole range
};

class Guard {
 public:
  Guard(const Sites& sites, const Matrix<double>& values, Executor& executor);

  GuardTrial trial(const Stencil& stencil, const Matrix<double>& values, std::span<const double> truth) const;

  // Sets the limit and the allowance by what these trials bear, and returns their RMS error.
  double calibrate(std::span<const GuardTrial> trials);

  void restrain(const Stencil& stencil, const Matrix<double>& points) const;

  // `results` has a column for each value, and the rows of the stencil's weights.
  void confine(const Stencil& stencil, const Matrix<double>& values, View<double> results) const;

 private:
  struct Exposure;
  Exposure exposure(const Stencil& stencil) const;

  std::vector<double> spacings_;  // about each point
  std::vector<double> ranges_;    // of each value column
  double limit_ = 0;
  double allowance_ = 0;  // as a share of the range
};

}  // namespace rbfnet::interpolate
