#include "cluster/partition.hpp"

#include <utility>

namespace rbfnet {
namespace {

// Small enough to share among many cores and to stop promptly, and large enough to fill panels.
Index block_size_for(Index n_rows, const Matrix<double>& centers) {
  const Index prompt = Index(2e9 / centers.size());
  return round_up(std::max<Index>(1, std::min(std::clamp<Index>(n_rows / 64, 256, 4096), prompt)), kMaxLanes);
}

}  // namespace

Partition::Partition(const Rows& data, const Matrix<double>& centers, Executor& executor)
    : members(data.size()),
      labels(data.size()),
      block_size_(block_size_for(data.size(), centers)),
      starts_(centers.rows() + 1),
      spare_(data.size()) {
  match_all(data, centers, executor, [&](Index row, std::span<const Match> matches) {
    for (const Match& match : matches) {
      members.rows[row] = row;
      members.upper[row] = match.upper;
      members.lower[row] = match.lower;
      labels[row++] = match.label;
    }
  });
  regroup(executor);
}

std::vector<Run> Partition::runs(Index block) const {
  const Index end = std::min((block + 1) * block_size_, std::ssize(labels));
  std::vector<Run> found;
  for (Index first = block * block_size_; first < end; first += found.back().count) {
    const auto next = std::ranges::upper_bound(starts_, first);
    const Index label = next - starts_.begin() - 1;
    found.push_back({label, first, std::min(*next, end) - first, block + label});
  }
  return found;
}

// A stable counting sort, with one histogram for each chunk of members.
void Partition::regroup(Executor& executor) {
  const Index n_rows = std::ssize(labels), n_clusters = std::ssize(starts_) - 1;
  const Index chunk_size = std::max({ceil_div(n_rows, 64), 8 * n_clusters, Index(2048)});
  Matrix<Index> next(ceil_div(n_rows, chunk_size), round_up(n_clusters, kCacheLine / sizeof(Index)));
  const auto for_each_member = [&](auto step) {
    executor.for_each(next.rows(), 64.0 * n_rows, [&](Index chunk) {
      Index* counters = &next(chunk, 0);
      const Index end = std::min(n_rows, (chunk + 1) * chunk_size);
      for (Index i = chunk * chunk_size; i < end; ++i) step(i, counters[labels[i]]++);
    });
  };

  for_each_member([](Index, Index) {});
  for (Index label = 0, position = 0; label < n_clusters; starts_[++label] = position)
    for (Index chunk = 0; chunk < next.rows(); ++chunk)
      position += std::exchange(next(chunk, label), position);
  for_each_member([&](Index from, Index to) {
    spare_.rows[to] = members.rows[from];
    spare_.upper[to] = members.upper[from];
    spare_.lower[to] = members.lower[from];
  });
  std::swap(members, spare_);
  for_each_run(8, executor, [&](const Run& run) { std::fill_n(&labels[run.first], run.count, run.label); });
}

}  // namespace rbfnet
