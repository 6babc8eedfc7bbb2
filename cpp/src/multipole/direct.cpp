#include "multipole/direct.hpp"

#include <algorithm>
#include <utility>

namespace rbfnet::multipole {

DirectSum::DirectSum(const Radial& radial, View<const double> sources, View<const double> weights)
    : radial_(radial),
      sources_(sources),
      weights_(weights),
      packed_(kMaxAxes + weights.rows, kMaxNearSources) {}

void DirectSum::add(std::span<const Range> ranges, View<const double> targets, View<double> results) {
  Index count = 0;
  for (auto [first, end] : ranges)
    while (first < end) {
      const Index taken = std::min(end - first, kMaxNearSources - count);
      for (Index f = 0; f < sources_.rows; ++f) std::copy_n(&sources_(f, first), taken, &packed_(f, count));
      for (Index o = 0; o < weights_.rows; ++o)
        std::copy_n(&weights_(o, first), taken, &packed_(kMaxAxes + o, count));
      first += taken, count += taken;
      if (count == kMaxNearSources) flush(std::exchange(count, 0), targets, results);
    }
  if (count > 0) flush(count, targets, results);
}

void DirectSum::flush(Index count, View<const double> targets, View<double> results) {
  constexpr Index kTargetsAtOnce = 4096;
  const Index width = round_up(count, kernels<double>().lanes);
  for (Index row = 0; row < packed_.rows(); ++row)
    std::fill(&packed_(row, 0) + count, &packed_(row, 0) + width, row < kMaxAxes ? packed_(row, 0) : 0);
  for (Index first = 0; first < targets.cols; first += kTargetsAtOnce) {
    const Index n = std::min(kTargetsAtOnce, targets.cols - first);
    scatter_kernels().sum_near[int(radial_.basis)](
        {radial_.factor, part(packed_.view(), {0, kMaxAxes}, {0, width}),
         part(packed_.view(), {kMaxAxes, packed_.rows()}, {0, width}), targets.col_range(first, n),
         results.col_range(first, n)});
    poll_(n * width / 8);
  }
}

}  // namespace rbfnet::multipole
