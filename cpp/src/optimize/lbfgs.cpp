#include "optimize/lbfgs.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>

#include "runtime/matrix.hpp"

namespace rbfnet::optimize {
namespace {

using Vector = std::vector<double>;

constexpr std::size_t kMemory = 20;
constexpr int kMaxTrials = 25;

void add_multiple(Vector& a, double factor, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
}

double largest_size(const Vector& a) {
  return std::abs(std::ranges::max(a, {}, [](double x) { return std::abs(x); }));
}

struct Point {
  Vector x, gradient;
  double value;
};

struct Secant {
  Vector step, change;  // of x and of the gradient
  double curvature;
};

Point evaluate(const Minimization& problem, Vector x) {
  Vector gradient(x.size());
  const double value = problem.function(x, gradient);
  return {std::move(x), std::move(gradient), value};
}

// The two-loop recursion: the inverse Hessian that the secants imply, times the gradient.
Vector uphill(const Minimization& problem, const std::deque<Secant>& secants, const Point& point) {
  const auto preconditioned = [&](Vector vector) {
    if (problem.precondition) problem.precondition(vector);
    return vector;
  };
  Vector direction = point.gradient, shares(secants.size());
  for (std::size_t i = secants.size(); i-- > 0;) {
    shares[i] = dot(secants[i].step, direction) / secants[i].curvature;
    add_multiple(direction, -shares[i], secants[i].change);
  }
  direction = preconditioned(std::move(direction));
  // With no secant yet, the first step goes half as far as it may, or aims to remove a tenth of the value.
  const double scale =
      !secants.empty()
          ? secants.back().curvature / dot(secants.back().change, preconditioned(secants.back().change))
      : problem.max_step ? 0.5 * *problem.max_step / largest_size(direction)
                         : 0.1 * point.value / dot(direction, point.gradient);
  for (double& element : direction) element *= scale;
  for (std::size_t i = 0; i < secants.size(); ++i)
    add_multiple(direction, shares[i] - dot(secants[i].change, direction) / secants[i].curvature,
                 secants[i].step);
  return direction;
}

// A step against `direction` that meets the weak Wolfe conditions, or failing that the best decrease seen.
std::optional<Point> search_line(const Minimization& problem, const Point& from, const Vector& direction,
                                 Executor& executor) {
  const double slope = dot(from.gradient, direction);
  std::optional<Point> best;
  const double longest = problem.max_step ? *problem.max_step / largest_size(direction) : HUGE_VAL;
  double too_short = 0, too_long = 0, length = std::min(1.0, longest);
  // A step that promises far less than the least gain is lost in the function's rounding.
  for (int trial = 0; trial < kMaxTrials && length * slope > 0.01 * problem.least_gain;
       ++trial, executor.checkpoint()) {
    Vector x = from.x;
    add_multiple(x, -length, direction);
    Point point = evaluate(problem, std::move(x));
    if (point.value < from.value - 1e-4 * length * slope) {
      const bool is_long_enough = dot(point.gradient, direction) <= 0.9 * slope;
      best = std::move(point);
      if (is_long_enough || too_long > 0 || length == longest) break;
      too_short = length;
    } else {
      too_long = length;
    }
    length = too_long > 0 ? std::lerp(too_short, too_long, 0.3) : std::min(4 * length, longest);
  }
  return best;
}

}  // namespace

Index minimize(const Minimization& problem, Vector& x, Executor& executor) {
  Point point = evaluate(problem, x);
  std::deque<Secant> secants;
  Vector values;
  while (std::ssize(values) < problem.max_iterations && std::isfinite(point.value)) {
    auto next = search_line(problem, point, uphill(problem, secants, point), executor);
    if (!next) break;
    Secant secant{next->x, next->gradient, 0};
    add_multiple(secant.step, -1, point.x);
    add_multiple(secant.change, -1, point.gradient);
    secant.curvature = dot(secant.step, secant.change);
    if (secant.curvature > 0) secants.push_back(std::move(secant));
    if (secants.size() > kMemory) secants.pop_front();
    values.push_back(point.value);
    point = std::move(*next);
    if (std::ssize(values) >= problem.window &&
        values.end()[-problem.window] - point.value < problem.least_gain + problem.tolerance * point.value)
      break;
  }
  x = std::move(point.x);
  return std::ssize(values);
}

}  // namespace rbfnet::optimize
