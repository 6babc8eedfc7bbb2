// What a fit chose, and how it went.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "linalg/least_squares.hpp"
#include "train/options.hpp"

namespace rbfnet {

struct Report {
  std::string covariance = "given";
  int degree = 0;
  double ridge = 0;
  std::optional<double> validation_error;  // an RMSE over all outputs, or a classifier's log loss
  std::optional<double> condition;
  std::string solver;
  Index n_iter = 1;
  std::vector<std::string> repairs;   // what was done differently from what was asked, and why
  std::vector<std::string> warnings;  // the repairs that a user should hear of without asking
  std::map<std::string, double> seconds;

  void warn(const std::string& message) {
    repairs.push_back(message);
    warnings.push_back(message);
  }

  // Returns `stage()`, and adds its time to `seconds[name]`.
  template <class Stage>
  auto timed(const std::string& name, Stage&& stage) {
    const auto start = std::chrono::steady_clock::now();
    auto result = stage();
    seconds[name] += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  }
};

}  // namespace rbfnet
