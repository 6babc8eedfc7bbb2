#include "cluster/partition.hpp"

#include <utility>

namespace rbfnet::cluster {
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
      starts_(centers.rows() + 1, data.size()),
      spare_(data.size()),
      n_stayed_(centers.rows()),
      first_slots_(starts_.size()) {
  starts_[0] = 0;  // all rows start in the first cluster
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
  auto next = std::ranges::upper_bound(starts_, block * block_size_);
  for (Index first = block * block_size_; first < end; first += found.back().count) {
    while (*next <= first) ++next;
    const Index label = next - starts_.begin() - 1;
    found.push_back({label, first, std::min(*next, end) - first, block + label});
  }
  return found;
}

// Returns the number of members that stay.
Index Partition::move_leavers_back(const Run& run) {
  const auto [own, first, count, slot] = run;
  Index end = first + count;
  for (Index i = end - 1; i >= first; --i) {
    if (labels[i] == own) continue;
    --end;
    std::swap(labels[i], labels[end]);
    std::swap(members.rows[i], members.rows[end]);
    std::swap(members.upper[i], members.upper[end]);
    std::swap(members.lower[i], members.lower[end]);
  }
  return end - first;
}

inline void Partition::move_members(Index from, Index count, Index to) {
  std::copy_n(&spare_.rows[from], count, members.rows.data() + to);
  std::copy_n(&spare_.upper[from], count, members.upper.data() + to);
  std::copy_n(&spare_.lower[from], count, members.lower.data() + to);
}

// Members that keep their label are copied in bulk. The rest follow them, by a counting sort with a histogram
// for each chunk of blocks.
void Partition::regroup(Executor& executor) {
  const Index chunk_size = std::max(ceil_div(n_blocks(), 64), ceil_div(16 * n_clusters(), block_size_));
  Matrix<Index> next(ceil_div(n_blocks(), chunk_size), round_up(n_clusters(), kCacheLine / sizeof(Index)));
  const auto for_each_chunk_run = [&](auto step) {
    executor.for_each(next.rows(), 64.0 * labels.size(), [&](Index chunk) {
      for (Index block = chunk * chunk_size; block < std::min(n_blocks(), (chunk + 1) * chunk_size); ++block)
        for (const Run& run : runs(block)) step(run, next.row(chunk));
    });
  };

  std::vector<Index> n_staying(n_slots()), destinations(n_slots()), starts(starts_.size());
  departures_.assign(n_slots(), {});
  for_each_chunk_run([&](const Run& run, std::span<Index> counts) {
    const Index n_kept = n_staying[run.slot] = move_leavers_back(run);
    departures_[run.slot] = rows(run).subspan(n_kept);
    for (Index i = run.first + n_kept; i < run.first + run.count; ++i) ++counts[labels[i]];
  });

  for (Index label = 0, position = 0; label < n_clusters(); starts[++label] = position) {
    first_slots_[label + 1] = starts_[label + 1] / block_size_ + label + 1;
    for (Index slot = first_slots_[label]; slot < first_slots_[label + 1]; ++slot)
      destinations[slot] = std::exchange(position, position + n_staying[slot]);
    n_stayed_[label] = position - starts[label];
    for (Index chunk = 0; chunk < next.rows(); ++chunk)
      position += std::exchange(next(chunk, label), position);
  }

  std::swap(members, spare_);
  for_each_chunk_run([&](const Run& run, std::span<Index> positions) {
    move_members(run.first, n_staying[run.slot], destinations[run.slot]);
    for (Index i = run.first + n_staying[run.slot]; i < run.first + run.count; ++i)
      move_members(i, 1, positions[labels[i]]++);
  });
  starts_ = std::move(starts);
  for_each_run(8, executor, [&](const Run& run) { std::fill_n(&labels[run.first], run.count, run.label); });
}

}  // namespace rbfnet::cluster
