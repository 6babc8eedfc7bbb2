// What a fit chose, and how it went.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lstsq/least_squares.hpp"
#include "train/history.hpp"

namespace rbfnet::train {

struct Report {
  std::string model = "network";  // or "mean", "additive", "linear" or "process"
  std::string covariance = "given";
  int degree = 0;
  double ridge = 0;
  std::optional<double> validation_error{};  // an RMSE over all outputs, or a classifier's log loss
  std::optional<double> condition{};
  std::string solver{};
  Index n_iter = 1;
  std::vector<std::string> repairs{};   // what was done differently from what was asked, and why
  std::vector<std::string> warnings{};  // the repairs that a user should hear of without asking
  std::map<std::string, double> seconds{};
  History history{};

  void describe(const lstsq::LeastSquares& solution) {
    solver = lstsq::kLeastSquaresMethodNames[int(solution.method)];
    condition = solution.condition;
    if (solution.method >= lstsq::LeastSquaresMethod::damped_cholesky)
      repairs.push_back("the weights were too ill-conditioned for Cholesky, and were solved by " + solver);
  }

  void warn(const std::string& message) {
    repairs.push_back(message);
    warnings.push_back(message);
  }
};

class Stopwatch {
 public:
  // Seconds since the last lap.
  double lap() {
    const auto start = std::exchange(start_, Clock::now());
    return std::chrono::duration<double>(start_ - start).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace rbfnet::train
