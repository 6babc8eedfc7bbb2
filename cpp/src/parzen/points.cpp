#include "parzen/points.hpp"

#include <algorithm>
#include <numeric>

#include "cluster/kmeans.hpp"
#include "cluster/rows.hpp"
#include "data/distinct.hpp"

namespace rbfnet::parzen {
namespace {

constexpr Index kLloydIterations = 30;

std::vector<std::vector<Index>> members_of_classes(const Points& points) {
  std::vector<std::vector<Index>> members(points.values.cols());
  for (Index i = 0; i < points.size(); ++i) {
    const auto marks = points.values.row(i);
    members[std::ranges::max_element(marks) - marks.begin()].push_back(i);
  }
  std::erase_if(members, [](const auto& rows) { return rows.empty(); });
  return members;
}

// One cluster for each class; every further one goes to the class with the most points to a cluster.
std::vector<Index> apportion(Index count, const std::vector<std::vector<Index>>& members) {
  std::vector<Index> shares(members.size(), 1);
  const auto classes = singletons(std::ssize(members));
  for (Index given = std::ssize(members); given < count; ++given)
    ++shares[std::ranges::max(classes, {}, [&](Index c) { return double(members[c].size()) / shares[c]; })];
  return shares;
}

}  // namespace

Points Points::select(std::span<const Index> positions) const {
  Points chosen{Table(X).gather(positions), Table(values).gather(positions), {}};
  for (const Index i : positions) chosen.weights.push_back(weights[i]);
  return chosen;
}

Grouping singletons(Index n_points) {
  Grouping groups(n_points);
  std::iota(groups.begin(), groups.end(), 0);
  return groups;
}

Points pool(const Points& points, const Grouping& groups) {
  const Index count = std::ranges::max(groups) + 1;
  Points means{Matrix<double>(count, points.X.cols()), Matrix<double>(count, points.values.cols()),
               std::vector<double>(count)};
  CancellationPoll poll;
  for (Index i = 0; i < points.size(); ++i, poll(8 + points.X.cols())) {
    const Index j = groups[i];
    double weight_so_far = means.weights[j];
    cluster::absorb(means.X.row(j), weight_so_far, points.X.row(i), points.weights[i]);
    cluster::absorb(means.values.row(j), means.weights[j], points.values.row(i), points.weights[i]);
  }
  return means;
}

Grouping group_copies(const Points& points, bool by_values) {
  const Matrix<double> keys = by_values ? data::side_by_side(points.X, points.values) : points.X;
  const data::DistinctRows distinct(keys);
  CancellationPoll poll;
  Grouping order = singletons(distinct.count()), ranks = order, groups = distinct.numbers;
  std::ranges::sort(order, poll.during([&](Index a, Index b) {
    return std::ranges::lexicographical_compare(keys.row(distinct.firsts[a]), keys.row(distinct.firsts[b]));
  }));
  for (Index i = 0; i < distinct.count(); ++i) ranks[order[i]] = i;
  for (Index& group : groups) group = ranks[group];
  return groups;
}

Grouping group_clusters(const Points& points, Index count, bool by_class, Random random, Executor& executor) {
  if (count >= points.size()) return singletons(points.size());
  const auto members = by_class ? members_of_classes(points) : std::vector(1, singletons(points.size()));
  const std::vector<Index> shares = apportion(count, members);
  Grouping groups(points.size());
  Index n_groups = 0;
  for (std::size_t c = 0; c < members.size(); ++c) {
    const Points part = points.select(members[c]);
    const cluster::KMeansOptions options{.n_clusters = shares[c],
                                         .max_iter = kLloydIterations,
                                         .seed = random.bits(),
                                         .weights = part.weights};
    const cluster::Clustering clusters = cluster::kmeans(part.X, options, executor);
    std::vector<Index> numbers;  // a centre that has lost all its points gets no number of its own
    for (const double weight : clusters.counts) numbers.push_back(weight > 0 ? n_groups++ : n_groups);
    for (Index i = 0; i < part.size(); ++i) groups[members[c][i]] = numbers[clusters.labels[i]];
  }
  return groups;
}

}  // namespace rbfnet::parzen
