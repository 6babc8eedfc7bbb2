#include "lstsq/ridge.hpp"

#include <cmath>
#include <limits>
#include <map>

#include "runtime/errors.hpp"
#include "runtime/float_mode.hpp"

namespace rbfnet::lstsq {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kStride = 1.5;      // of the coarse scan, in decades
constexpr double kResolution = 0.1;  // in decades
constexpr double kTie = 1e-6;        // scores this close are equal, and the larger ridge wins

// Scores by the ridge's decimal logarithm. Each costs a factorisation and a pass over the sample.
class RidgeCurve {
 public:
  RidgeCurve(const Design& design, const NormalEquations& equations, const RidgeSearch& search,
             Executor& executor)
      : errors_(design, equations, executor),
        search_(search),
        has_few_rows_(design.n_rows <= kFewRows),
        most_freedom_(double(std::min(design.n_rows, design.n_columns))) {
    double trace = 0, smallest = kInfinity;
    for (Index j = 0; j < design.n_penalized(); ++j) {
      trace += equations.gram(j, j);
      if (equations.gram(j, j) > 0) smallest = std::min(smallest, equations.gram(j, j));
    }
    if (trace == 0) trace = smallest = 1;
    // From a ridge lost in the rounding of the shortest column to one that silences all columns.
    lowest_ = std::log10(std::max({1e-16 * smallest, 1e-40 * trace, search.least}));
    highest_ = std::max(std::log10(trace) + 4, lowest_);
    start_ = std::max(std::log10(trace) - 5, lowest_);
  }

  RidgeScore choose() {
    scan_up();
    scan_down();
    require(best()->second.criterion < kInfinity, "no ridge gives a finite leave-one-out error");
    for (int step = 0; step < 4 && refine();) ++step;
    return largest_within(best()->second.criterion * (1 + search_.slack + kTie));
  }

 private:
  using Points = std::map<double, RidgeScore>;

  const RidgeScore& at(double position) {
    const auto [point, is_new] = points_.try_emplace(position);
    const double ridge = std::max(std::pow(10.0, position), search_.least);
    if (is_new) point->second = errors_.score(ridge).value_or(RidgeScore{ridge, kInfinity});
    return point->second;
  }

  Points::const_iterator best() const {
    return std::ranges::min_element(points_, {}, [](const auto& point) { return point.second.criterion; });
  }

  // The training error grows with the ridge and bounds the leave-one-out error from below.
  void scan_up() {
    for (double position = start_;; position = std::min(position + kStride, highest_)) {
      const RidgeScore& score = at(position);
      const double bound = has_few_rows_ ? 0 : score.training_error;
      if (position == highest_ || bound > best()->second.criterion * (1 + search_.slack)) return;
    }
  }

  // Ends where the ridge no longer restrains the fit, or where the error has clearly turned upwards.
  void scan_down() {
    for (double position = start_; position > lowest_;) {
      const RidgeScore& last = at(position);
      if (last.criterion == kInfinity || last.degrees_of_freedom > most_freedom_ - 1e-3) return;
      position = std::max(position - kStride, lowest_);
      const double error = at(position).criterion, least = best()->second.criterion;
      if (error > last.criterion && last.criterion > 1.02 * least && !is_nearly_interpolating(last)) return;
    }
  }

  // With few rows to spare, the error can fall again after a peak.
  bool is_nearly_interpolating(const RidgeScore& score) const {
    return score.loo_error > 4 * score.training_error;
  }

  // Tries the vertex of the parabola through the best point and its neighbours. False if that is no news.
  bool refine() {
    const auto middle = best(), right = std::next(middle);
    if (middle == points_.begin() || right == points_.end()) return false;
    const auto left = std::prev(middle);
    const auto rise = [&](auto point) {
      return std::log(point->second.criterion / middle->second.criterion);
    };
    const double a = middle->first - left->first, b = right->first - middle->first;
    if (!(rise(left) + rise(right) > 1e-4) || std::max(a, b) < 2 * kResolution) return false;
    double step = (rise(left) * b * b - rise(right) * a * a) / (2 * (rise(left) * b + rise(right) * a));
    // A vertex too close to tell anything, or none, gives way to a step into the wider side.
    if (!(std::abs(step) > kResolution)) step = a > b ? -a / 3 : b / 3;
    at(middle->first + step);
    return true;
  }

  RidgeScore largest_within(double limit) {
    const auto last_within = [&] {
      return std::prev(std::find_if(points_.rbegin(), points_.rend(), [&](const auto& point) {
                         return point.second.criterion <= limit;
                       }).base());
    };
    for (auto point = last_within();; point = last_within()) {
      const auto next = std::next(point);
      if (search_.slack == 0 || next == points_.end() || next->first - point->first < 4 * kResolution)
        return point->second;
      at((point->first + next->first) / 2);
    }
  }

  LeaveOneOut errors_;
  RidgeSearch search_;
  bool has_few_rows_;
  double most_freedom_, lowest_, highest_, start_;
  Points points_;
};

}  // namespace

RidgeScore choose_ridge(const Design& design, const NormalEquations& equations, const RidgeSearch& search,
                        Executor& executor) {
  const FloatMode mode;
  return RidgeCurve(design, equations, search, executor).choose();
}

RidgeFit solve_with_best_ridge(const Design& design, const RidgeSearch& search, Executor& executor) {
  const NormalEquations equations = normal_equations(design, executor);
  const RidgeScore score = choose_ridge(design, equations, search, executor);
  return {solve_least_squares(design, equations, score.ridge, executor), score};
}

}  // namespace rbfnet::lstsq
