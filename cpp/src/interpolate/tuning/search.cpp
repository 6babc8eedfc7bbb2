#include "interpolate/tuning/search.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "data/order.hpp"

namespace rbfnet::interpolate {
namespace {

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

  // A narrower kernel or more smoothing can be solved where the start cannot.
  void retreat() {
    for (int step = 0; budget_ > 0 && step < 20 && std::isinf(least_); ++step)
      error({2 * step * tuning_.epsilon, 4 * step * tuning_.smoothing});
  }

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

Tuning Tuning::measure(const Sites& sites, bool epsilon, bool smoothing, Executor& executor) {
  constexpr Index kSamples = 1000;
  constexpr double kMostSpacings = 1e8;
  const Matrix<double>& points = sites.points;
  Tuning tuning{epsilon, smoothing};
  std::vector<double> gaps;
  std::vector<neighbors::Neighbor> slots(points.cols() + 2);
  double extent = 0;
  for (Index i = 0; i < points.rows(); i += ceil_div(points.rows(), kSamples), executor.checkpoint()) {
    if (const double square = sites.search.find(points.row(i), slots).back().square; square > 0)
      gaps.push_back(std::sqrt(square));
    double square = 0;
    for (Index k = 0; k < points.cols(); ++k)
      square += std::pow(points(i, k) - points(points.rows() / 2, k), 2);
    extent = std::max(extent, std::sqrt(square));
  }
  if (gaps.empty()) return tuning;
  tuning.spacing = data::median(gaps);
  // The cap keeps one far point from spending the whole search on the way down.
  tuning.extent = std::clamp(extent, tuning.spacing, kMostSpacings * tuning.spacing);
  return tuning;
}

double overall(std::span<const double> errors) {
  constexpr double kRounding = 1e-26;
  double sum = 0;
  for (const double error : errors) sum += std::log(error + kRounding);
  return errors.empty() ? HUGE_VAL : std::exp(sum / errors.size());
}

double most_smoothing(const Spline& spline, const Tuning& tuning) {
  return 10 * spline.variation(tuning.extent);
}

double least_smoothing(const Spline& spline, const Tuning& tuning) {
  return (spline.kernel.is_scale_free ? 1e-5 : 1e-11) * spline.variation(tuning.spacing);
}

// Starts narrow and smooth, where systems are best conditioned, so that ties go that way.
Spline tune(Spline spline, const Tuning& tuning, const SplineScore& score) {
  constexpr int kBudget = 120, kEpsilonStride = 6, kSmoothingStride = 6;
  if (tuning.epsilon) spline.epsilon = 1 / tuning.spacing;
  if (tuning.smoothing) spline.smoothing = most_smoothing(spline, tuning);
  Walk walk(spline, tuning, score, kBudget);
  const int widest = tuning.epsilon ? int(4 * std::log2(4 * tuning.extent / tuning.spacing)) : 0;
  for (int across = 0; across >= -widest; across -= std::max(kEpsilonStride, widest / 6)) {
    double least = HUGE_VAL;
    for (int along = 0, rises = 0; rises < 2; along -= kSmoothingStride) {
      const double error = walk.error({across, along});
      rises = error > 1.02 * least || (std::isinf(error) && std::isfinite(least)) ? rises + 1 : 0;
      least = std::min(least, error);
      const Spline candidate = walk.at({across, along});
      if (!tuning.smoothing || candidate.smoothing < least_smoothing(candidate, tuning)) break;
    }
  }
  walk.retreat();
  for (const int stride : {3, 1}) walk.descend(stride);
  return walk.best();
}

Spline retune(Spline spline, const Tuning& tuning, const SplineScore& score, int budget) {
  Walk walk(spline, tuning, score, budget);
  walk.retreat();
  walk.descend(2);
  return walk.best();
}

}  // namespace rbfnet::interpolate
