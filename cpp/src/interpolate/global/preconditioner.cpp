#include "interpolate/global/preconditioner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "kernels/scatter_kernels.hpp"

namespace rbfnet::interpolate {
namespace {

using neighbors::Neighbor;

constexpr Index kSitesPerBlock = 512, kBlocksAtOnce = 48;

struct Pattern {
  Index n_near;      // earlier neighbours of each site
  Index n_far;       // and of each group, at each of three coarser scales
  Index most_sites;  // of a group, with all its neighbours
  Index n_coarse;    // the first sites, which form one group

  Pattern(Index n_axes, Index n_terms)
      : n_near((n_axes <= 2 ? 20 : 24) + n_terms),
        n_far(n_axes <= 2 ? 8 : 16),
        most_sites(std::max((n_axes <= 2 ? 144 : 192) + n_terms, 4 * n_near)),
        n_coarse(2 * most_sites + 96) {}
};

// A set of ranks that tells quickly what is new to it. It keeps them in the order that they came.
class RankSet {
 public:
  explicit RankSet(Index capacity) : slots_(std::bit_ceil(std::size_t(8 * capacity)), -1) {}

  std::span<const Index> ranks() const { return ranks_; }
  bool contains(Index rank) const { return slots_[slot(rank)] == rank; }
  void insert(Index rank) {
    if (Index& place = slots_[slot(rank)]; place != rank) ranks_.push_back(place = rank);
  }
  void clear() { std::ranges::fill(slots_, -1), ranks_.clear(); }

 private:
  std::size_t slot(Index rank) const {
    std::size_t slot = std::uint64_t(rank) * 0x9e3779b97f4a7c15 >> 40 & (slots_.size() - 1);
    while (slots_[slot] >= 0 && slots_[slot] != rank) slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  std::vector<Index> slots_, ranks_;
};

// Calls `use(rows, n_members)` for each group of these ranks, with its members last.
template <class Use>
void for_each_group(const Hierarchy& hierarchy, const Pattern& pattern, Range ranks, Use use) {
  constexpr int kScales = 3;
  RankSet pool(pattern.most_sites);
  std::vector<Neighbor> slots(pattern.n_near), far(pattern.n_far);
  Range members{ranks.begin, ranks.begin};
  const auto finish = [&] {
    const Index middle = (members.begin + members.end) / 2;
    for (Index scale = 1; scale <= kScales; ++scale)
      for (const Neighbor& other :
           hierarchy.find(hierarchy.point(middle), far, {.end = members.begin >> 2 * scale}))
        pool.insert(other.index);
    std::vector<Index> rows;
    rows.reserve(pool.ranks().size());
    for (const Index rank : pool.ranks())
      if (rank < members.begin) rows.push_back(hierarchy.row(rank));
    for (Index rank = members.begin; rank < members.end; ++rank) rows.push_back(hierarchy.row(rank));
    use(std::move(rows), members.size());
    pool.clear();
    members.begin = members.end;
  };
  for (; members.end < ranks.end; ++members.end) {
    const std::span near = hierarchy.find(hierarchy.point(members.end), slots, {.end = members.end});
    const Index n_new =
        1 + std::ranges::count_if(near, [&](const Neighbor& other) { return !pool.contains(other.index); });
    if (std::ssize(pool.ranks()) + n_new + kScales * pattern.n_far > pattern.most_sites) finish();
    for (const Neighbor& other : near) pool.insert(other.index);
    pool.insert(members.end);
  }
  finish();
}

}  // namespace

double Preconditioner::bytes_per_site(Index n_axes, double n_terms) {
  const Index members = n_axes <= 2 ? 24 : n_axes == 3 ? 10 : 4;
  return Pattern(n_axes, Index(n_terms)).most_sites * (4 + (4 + 8 * n_terms) / members);
}

Preconditioner::Preconditioner(const Process& process, std::span<const Index> positions, Executor& executor) {
  const Hierarchy hierarchy(process.sites, process.anchors, executor);
  const Index n_terms = std::ssize(process.terms);
  const Pattern pattern(process.sites.n_axes(), n_terms);
  const Index n = hierarchy.size();
  const Range fine{std::min(n, pattern.n_coarse), n};
  blocks_.resize(1 + ceil_div(fine.size(), kSitesPerBlock));
  executor.for_each(std::ssize(blocks_), 1e5 * n, [&](Index task) {
    Block block;
    const auto append = [&](std::vector<Index> rows, Index n_members) {
      if (n_members == 0) return;
      const Patch patch(process, std::move(rows), n_members, executor);
      block.append(patch, n_members, positions);
      for (Index i = 0; i < n_members; ++i)
        if (patch.variance(i) < 3 * process.nugget) block.redundant.push_back(patch.rows().rbegin()[i]);
    };
    if (task == 0) {
      std::vector<Index> rows;
      for (Index rank = 0; rank < fine.begin; ++rank) rows.push_back(hierarchy.row(rank));
      append(std::move(rows), fine.begin - n_terms);
    } else {
      block.innovations.reserve(kSitesPerBlock * round_up(pattern.most_sites, kMaxLanes));
      for_each_group(hierarchy, pattern, fine.piece(task - 1, kSitesPerBlock), append);
    }
    blocks_[task] = block;  // a copy has no spare capacity
  });
  double log_sum = 0;
  for (const Block& block : blocks_)
    for (const Group& group : block.groups) log_sum += group.n_members * std::log(group.scale);
  noise_energy_ = n * std::exp(log_sum / n);
}

std::vector<Index> Preconditioner::redundant() const {
  std::vector<Index> rows;
  for (const Block& block : blocks_) rows.insert(rows.end(), block.redundant.begin(), block.redundant.end());
  return rows;
}

void Preconditioner::Block::append(const Patch& patch, Index n_members,
                                   std::span<const Index> site_positions) {
  const Index m = patch.n_increments(), width = round_up(m, kernels<double>().lanes);
  for (const Index row : patch.rows()) positions.push_back(std::int32_t(site_positions[row]));
  // The Lagrange polynomial of a lone anchor is 1, and is not stored.
  for (Index a = 0; a < patch.n_anchors() && patch.n_anchors() > 1; ++a)
    lagrange.insert(lagrange.end(), &patch.lagrange()(a, 0), &patch.lagrange()(a, 0) + m);
  innovations.resize(innovations.size() + n_members * width);
  const double factor = patch.write_innovations({&*innovations.end() - n_members * width, n_members, width});
  groups.push_back(
      {std::int32_t(patch.n_anchors()), std::int32_t(m), std::int32_t(n_members), factor * factor});
}

void Preconditioner::Block::apply(const double* residual, double* out) const {
  const Index lanes = kernels<double>().lanes;
  const std::int32_t* sites = positions.data();
  const double* stored = lagrange.data();
  const float* columns = innovations.data();
  Buffer<double> work, ones;
  for (const auto& [p, m, n_members, scale] : groups) {
    const Index width = round_up(m, lanes);
    work.resize(std::max<std::size_t>(work.size(), 2 * width));
    if (p == 1) ones.resize(std::max<std::size_t>(ones.size(), m), 1);
    const double* shares = p == 1 ? ones.data() : stored;
    double *increments = work.data(), *result = increments + width;
    for (Index i = 0; i < m; ++i) increments[i] = residual[sites[p + i]];
    std::fill(increments + m, increments + width, 0.0);
    for (Index a = 0; a < p; ++a) {
      const double at_anchor = residual[sites[a]];
      for (Index i = 0; i < m; ++i) increments[i] -= shares[a * m + i] * at_anchor;
    }
    scatter_kernels().apply_outer({columns, width, n_members}, increments, result);
    for (Index i = 0; i < m; ++i) out[p + i] = scale * result[i];
    for (Index a = 0; a < p; ++a) out[a] = -dot({shares + a * m, std::size_t(m)}, {out + p, std::size_t(m)});
    sites += p + m, out += p + m, stored += p > 1 ? p * m : 0, columns += n_members * width;
  }
}

// Groups overlap, so their parts are computed in parallel and then added in order.
Matrix<double> Preconditioner::apply(const Matrix<double>& residuals, Executor& executor) const {
  Matrix<double> result(residuals.rows(), residuals.cols());
  std::vector<std::vector<double>> parts(kBlocksAtOnce);
  for (Index first = 0; first < std::ssize(blocks_); first += kBlocksAtOnce) {
    const std::span some =
        std::span(blocks_).subspan(first, std::min(kBlocksAtOnce, std::ssize(blocks_) - first));
    for (Index o = 0; o < residuals.rows(); ++o) {
      executor.for_each(std::ssize(some), 4e3 * kSitesPerBlock * some.size(), [&](Index b) {
        parts[b].resize(some[b].positions.size());
        some[b].apply(&residuals(o, 0), parts[b].data());
      });
      double* sums = &result(o, 0);
      for (std::size_t b = 0; b < some.size(); ++b)
        for (std::size_t i = 0; i < parts[b].size(); ++i) sums[some[b].positions[i]] += parts[b][i];
    }
  }
  return result;
}

}  // namespace rbfnet::interpolate
