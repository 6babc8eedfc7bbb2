// Training a Kohonen map, on all rows at once or on one lot after another.
#pragma once

#include "networks/kohonen/kohonen.hpp"
#include "networks/kohonen/schedule.hpp"

namespace rbfnet::kohonen {

enum class Method { batch, online };
inline constexpr std::string_view kMethodNames[] = {"batch", "online"};

enum class Start { pca, random };
inline constexpr std::string_view kStartNames[] = {"pca", "random"};

struct Options {
  Lattice lattice;
  Schedule schedule;
  Method method;
  Start start;
  Matrix<double> init;  // unless empty, the weights to start from
  std::uint64_t seed;
};

// With `earlier`, the rows of X join those that it has seen.
State train(const Table& X, const Options& options, const State* earlier, Executor& executor);

}  // namespace rbfnet::kohonen
