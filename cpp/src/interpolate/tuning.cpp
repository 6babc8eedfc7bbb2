#include "interpolate/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace rbfnet::interpolate {
namespace {

// How much the kernel changes over a distance. Smoothing matters from far below its change between neighbours
// to far above its change across the data.
double variation(const Spline& spline, double distance) {
  const double rho = spline.epsilon * distance;
  switch (spline.kernel.basis) {
    case Basis::linear: return rho;
    case Basis::thin_plate: return rho * rho;
    case Basis::cubic: return std::pow(rho, 3);
    case Basis::quintic: return std::pow(rho, 5);
    case Basis::multiquadric: return std::min(rho, rho * rho);
    default: return std::min(1.0, rho * rho);
  }
}

// Candidates lie on a lattice about the start, in quarter octaves of ε and quarter decades of the smoothing.
class Walk {
 public:
  using Point = std::pair<int, int>;

  Walk(const Spline& start, const Tuning& tuning, const SplineScore& score, int budget)
      : start_(start), tuning_(tuning), score_(score), budget_(budget) {}

  Spline at(Point point) const {
    Spline spline = start_;
    spline.epsilon *= std::exp2(point.first / 4.0);
    spline.smoothing *= std::pow(10.0, point.second / 4.0);
    return spline;
  }
  Spline best() const { return at(best_); }

  double error(Point point) {
    if (const auto known = errors_.find(point); known != errors_.end()) return known->second;
    const double error = errors_[point] = budget_-- > 0 ? score_(at(point)) : HUGE_VAL;
    if (error < (1 - kGain) * least_) best_ = point, least_ = error;
    return error;
  }

  void descend(int stride) {
    for (Point last{best_.first + 1, 0}; last != best_;) {
      last = best_;
      // The valley runs obliquely, as flatter kernels need less smoothing.
      for (const auto& [across, along] : {Point{0, -1}, {0, 1}, {1, 0}, {-1, 0}, {1, 1}, {-1, -1}})
        if ((across == 0 || tuning_.epsilon) && (along == 0 || tuning_.smoothing) && last == best_)
          error({last.first + stride * across, last.second + stride * along});
    }
  }

 private:
  static constexpr double kGain = 1e-3;  // less is no reason to move

  Spline start_;
  const Tuning& tuning_;
  const SplineScore& score_;
  int budget_;
  std::map<Point, double> errors_;
  Point best_{};
  double least_ = HUGE_VAL;
};

}  // namespace

// Starts narrow and smooth, where systems are best conditioned, so that ties go that way.
Spline tune(Spline spline, const Tuning& tuning, const SplineScore& score) {
  constexpr int kBudget = 120, kEpsilonStride = 6, kSmoothingStride = 6;
  if (tuning.epsilon) spline.epsilon = 1 / tuning.spacing;
  if (tuning.smoothing) spline.smoothing = 10 * variation(spline, tuning.extent);
  Walk walk(spline, tuning, score, kBudget);
  const int widest = tuning.epsilon ? int(4 * std::log2(4 * tuning.extent / tuning.spacing)) : 0;
  for (int across = 0; across >= -widest; across -= std::max(kEpsilonStride, widest / 6)) {
    double least = HUGE_VAL;
    for (int along = 0, rises = 0; rises < 2; along -= kSmoothingStride) {
      const double error = walk.error({across, along});
      rises = error > 1.02 * least || (std::isinf(error) && std::isfinite(least)) ? rises + 1 : 0;
      least = std::min(least, error);
      const Spline candidate = walk.at({across, along});
      if (!tuning.smoothing || candidate.smoothing < (spline.kernel.is_scale_free ? 1e-5 : 1e-11) *
                                                         variation(candidate, tuning.spacing))
        break;
    }
  }
  for (const int stride : {3, 1}) walk.descend(stride);
  return walk.best();
}

Spline retune(Spline spline, const Tuning& tuning, const SplineScore& score, int budget) {
  Walk walk(spline, tuning, score, budget);
  // More points need a narrower kernel or more smoothing before they can be solved at all.
  for (int step = 0;
       step < budget && std::isinf(walk.error({2 * step * tuning.epsilon, 4 * step * tuning.smoothing}));)
    ++step;
  walk.descend(2);
  return walk.best();
}

}  // namespace rbfnet::interpolate
