#include "networks/rmlp/segments.hpp"

#include "runtime/host.hpp"

namespace rbfnet::rmlp {
namespace {

// Longest first, so that the segments of a bundle end together.
std::vector<Range> cut(std::span<const Range> spans, Shooting shooting) {
  constexpr Index kOpenLength = 256, kFewSegments = 20;
  constexpr double kFewSteps = 1200;
  const Index n_rows = count_rows(spans);
  // Where a segment's length hardly matters, it is cut to fill the lanes. Where it does, every start in a
  // short record is worth having, and segments overlap.
  const bool is_open = shooting.horizon == 1, overlaps = !is_open && shooting.warm_up == 0;
  const Index length =
      overlaps ? shooting.horizon
               : std::min(ceil_div(n_rows, kFewSegments), is_open ? kOpenLength : shooting.horizon);
  const Index stride = overlaps ? Index(std::clamp<double>(n_rows / kFewSteps * length, 1, length)) : length;
  std::vector<Range> segments;
  for (const Range& span : spans)
    for (Index row = span.begin; row < span.end; row += stride)
      segments.push_back({row, std::min(row + length, span.end)});
  std::ranges::stable_sort(segments, std::greater(), &Range::size);
  return segments;
}

// A lane whose record has too few rows for the whole warm-up starts late.
Bundle make_bundle(const Matrix<double>& signals, std::span<const Range> records,
                   std::span<const Range> segments, Index history, Index longest_warm_up) {
  std::vector<Index> leads;
  for (const Range& segment : segments) {
    const Range& record = *std::ranges::upper_bound(records, segment.begin, {}, &Range::end);
    leads.push_back(std::min(longest_warm_up, segment.begin - record.begin));
  }
  const Index lanes = kernels<double>().lanes, warm_up = std::ranges::max(leads);
  const Index n_steps = warm_up + segments[0].size(), stride = signals.cols() * lanes;
  Bundle bundle{{history + n_steps, stride}, {n_steps, lanes}, warm_up};
  for (Index lane = 0; lane < std::ssize(segments); ++lane) {
    const Range steps{warm_up - leads[lane], warm_up + segments[lane].size()};
    const Index n_rows = history + steps.size();
    copy(signals.view().row_range(segments[lane].end - n_rows, n_rows),
         View<double>{&bundle.signals(steps.begin, lane), n_rows, signals.cols(), stride, lanes});
    for (Index step = steps.begin; step < steps.end; ++step) bundle.mask(step, lane) = 1;
  }
  return bundle;
}

}  // namespace

Index count_rows(std::span<const Range> spans) {
  Index count = 0;
  for (const Range& span : spans) count += span.size();
  return count;
}

Segments::Segments(const Matrix<double>& signals, std::span<const Range> records,
                   std::span<const Range> spans, const Lags& lags, Shooting shooting)
    : is_closed_loop(shooting.horizon > 1), n_rows(count_rows(spans)) {
  const std::vector<Range> segments = cut(spans, shooting);
  const Index lanes = kernels<double>().lanes, n_segments = std::ssize(segments);
  n_steps = count_rows(segments);
  const double n_before =
      lags.history() + std::min(shooting.warm_up, std::ranges::max(records, {}, &Range::size).size());
  require_memory(8.0 * (signals.cols() + 1) * (n_steps + n_segments * n_before + lanes * segments[0].size()),
                 "training on these records", "use fewer lags or another horizon");
  for (Index first = 0; first < n_segments; first += lanes) {
    const auto together = std::span(segments).subspan(first, std::min(lanes, n_segments - first));
    bundles.push_back(make_bundle(signals, records, together, lags.history(), shooting.warm_up));
  }
}

}  // namespace rbfnet::rmlp
