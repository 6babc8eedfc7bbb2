// Training a Kohonen map, on all rows at once or on one lot after another.
#pragma once

#include "networks/kohonen/kohonen.hpp"
#include "networks/kohonen/schedule.hpp"

namespace rbfnet::kohonen {

enum class KohonenMethod { batch, online };
inline constexpr std::string_view kKohonenMethodNames[] = {"batch", "online"};

enum class KohonenStart { pca, random };
inline constexpr std::string_view kKohonenStartNames[] = {"pca", "random"};

struct KohonenOptions {
  Lattice lattice;
  KohonenSchedule schedule;
  KohonenMethod method;
  KohonenStart start;
  Matrix<double> init;  // unless empty, the weights to start from
  std::uint64_t seed;
};

// With `earlier`, the rows of X join those that it has seen.
KohonenState train_kohonen(const Table& X, const KohonenOptions& options, const KohonenState* earlier,
                           Executor& executor);

}  // namespace rbfnet::kohonen
