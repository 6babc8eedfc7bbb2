#include "data/folds.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rbfnet::data {

namespace {

constexpr Index kAlone = -1;  // the part of a class's only group

// The part of each row. A group goes to whichever has the fewest rows, and counts as its first row's class.
std::vector<Index> deal(const Samples& samples, std::span<const Index> shuffled, Index n_parts) {
  struct Group {
    Index label, size = 0, part = kAlone;
  };
  std::vector<Group> groups;
  std::unordered_map<Index, Index> positions;
  std::vector<Index> of_row(samples.size()), class_sizes(samples.n_classes().value_or(1));
  for (const Index row : shuffled) {
    const Index next = std::ssize(groups);
    of_row[row] = samples.has_groups() ? positions.try_emplace(samples.group(row), next).first->second : next;
    if (of_row[row] == next) groups.push_back({samples.has_labels() ? samples.label(row) : 0});
    class_sizes[groups[of_row[row]].label] += of_row[row] == next;
    ++groups[of_row[row]].size;
  }
  std::vector<Group*> dealt;
  for (Group& group : groups) dealt.push_back(&group);
  std::ranges::stable_sort(dealt, {}, &Group::label);
  std::vector<Index> sizes(n_parts);
  for (Group* group : dealt) {
    if (class_sizes[group->label] < 2) continue;
    group->part = std::ranges::min_element(sizes) - sizes.begin();
    sizes[group->part] += group->size;
  }
  for (Index& entry : of_row) entry = groups[entry].part;
  return of_row;
}

}  // namespace

std::vector<Fold> make_folds(const Samples& samples, Index n_parts, Index n_folds, Random random) {
  const std::vector<Index> shuffled = random.permutation(samples.size()),
                           parts = deal(samples, shuffled, n_parts);
  std::vector<Fold> folds;
  for (Index fold = 0; fold < n_folds; ++fold) {
    std::vector<Index> training, validation;
    for (const Index row : shuffled) {
      (parts[row] == fold ? validation : training).push_back(row);
      if (fold == 0 && parts[row] == kAlone) validation.push_back(row);
    }
    if (!validation.empty()) folds.push_back({samples.select(training), samples.select(validation)});
  }

  return folds;
}

double Losses::mean() const {
  const double sum = std::accumulate(rows.begin(), rows.end(), 0.0);
  return rows.empty() || std::isnan(sum) ? std::numeric_limits<double>::infinity() : sum / rows.size();
}

bool Losses::beat(const Losses& others, double margin) const {
  const double gain = others.mean() - mean();
  if (!std::isfinite(gain) || rows.size() != others.rows.size()) return gain > 0;
  double squares = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) squares += std::pow(others.rows[i] - rows[i] - gain, 2);
  return gain > margin * std::sqrt(squares) / rows.size();
}

}  // namespace rbfnet::data
