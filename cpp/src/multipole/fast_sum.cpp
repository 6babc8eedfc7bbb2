#include "multipole/fast_sum.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "multipole/direct.hpp"
#include "multipole/traversal.hpp"
#include "runtime/table.hpp"

namespace rbfnet::multipole {

FastSum::FastSum(View<const double> sources, const Radial& radial, Executor& executor)
    : radial_(radial), root_(sources), sources_(sources, root_, executor), translations_(radial, root_) {}

double FastSum::work(Index n_sources, Index n_targets, Index n_axes, Index n_outputs) {
  constexpr double kSetUp[] = {3e6, 4e7, 5e8}, kEachSource[] = {1500, 3000, 6000},
                   kEachTarget[] = {3e3, 1e4, 3e4};
  const Index f = n_axes - 1;
  return kSetUp[f] + (n_sources * kEachSource[f] + n_targets * kEachTarget[f]) * (1 + n_outputs) / 2;
}

bool FastSum::pays(Index n_targets, Index n_outputs) const {
  const Index n = sources_.size();
  return work(n, n_targets, root_.n_axes, n_outputs) < (radial_.work() + n_outputs - 1) * n * n_targets;
}

Charges FastSum::charge(Matrix<double> weights, std::vector<double> tolerances) const {
  const std::span cubes = sources_.cubes();
  std::vector<double> masses(cubes.size()), sums(cubes.size());
  for (Index o = 0; o < weights.rows(); ++o)
    for (Index c = std::ssize(cubes) - 1; c >= 0; --c) {
      const auto& [center, points, children] = cubes[c];
      double sum = std::accumulate(sums.begin() + children.begin, sums.begin() + children.end, 0.0);
      if (children.size() == 0)
        for (Index i = points.begin; i < points.end; ++i) sum += std::abs(weights(o, i));
      sums[c] = sum;
      if (sum > 0) masses[c] = std::max(masses[c], sum / tolerances[o]);
    }
  return {std::move(weights), std::move(tolerances), std::move(masses)};
}

void FastSum::add_directly(const Charges& charges, View<const double> targets, View<double> results,
                           Executor& executor) const {
  constexpr Index kTargetsAtOnce = 32;  // which share the packing of the sources
  const Range all{0, sources_.size()};
  const Index n_tasks = ceil_div(targets.cols, kTargetsAtOnce);
  executor.run(n_tasks, 2 * radial_.work() * all.size() * targets.cols, [&](Executor::Tasks& tasks) {
    DirectSum sum(radial_, sources_.points(), charges.weights);
    while (const auto task = tasks.next()) {
      const Range some = Range{0, targets.cols}.piece(*task, kTargetsAtOnce);
      sum.add({&all, 1}, targets.col_range(some.begin, some.size()),
              results.col_range(some.begin, some.size()));
    }
  });
}

Matrix<double> FastSum::at_sources(const Charges& charges, Executor& executor) const {
  Matrix<double> results(charges.weights.rows(), sources_.size());
  if (pays(results.cols(), results.rows()))
    Traversal(*this, sources_, charges, results.view(), executor).run();
  else
    add_directly(charges, sources_.points(), results.view(), executor);
  return results;
}

// By the tree of these rows, or directly without one.
void FastSum::evaluate_rows(std::span<const Charges> charges, View<const double> x,
                            std::span<const Index> rows, const CubeTree* tree, View<double> values,
                            View<double> gradients, Executor& executor) const {
  if (rows.empty()) return;
  const Index d = x.cols, n_parts = gradients.data ? 1 + d : 1;
  const Matrix<double> targets =
      tree ? Matrix<double>() : Matrix<double>(Table(x).gather(rows).view().transposed());
  Index first = 0;
  for (const Charges& some : charges) {
    const Index k = some.weights.rows();
    Matrix<double> results(k * n_parts, std::ssize(rows));
    tree ? Traversal(*this, *tree, some, results.view(), executor).run()
         : add_directly(some, targets, results.view(), executor);
    executor.for_each_range(results.cols(), 100.0 * results.rows(), [&](Index begin, Index count) {
      for (Index i = begin; i < begin + count; ++i)
        for (Index o = 0; o < k; ++o) {
          values(rows[i], first + o) = results(o * n_parts, i);
          for (Index f = 0; f + 1 < n_parts; ++f)
            gradients(rows[i], (first + o) * d + f) = results(o * n_parts + 1 + f, i);
        }
    });
    first += k;
  }
}

void FastSum::evaluate(std::span<const Charges> charges, View<const double> x, View<double> values,
                       View<double> gradients, Executor& executor) const {
  const CubeTree tree(x, root_, executor);
  evaluate_rows(charges, x, tree.order(), &tree, values, gradients, executor);
  std::vector<Index> outside;
  for (Index i = 0; i < x.rows && tree.size() < x.rows; ++i)
    if (!root_.holds(x, i)) outside.push_back(i);
  evaluate_rows(charges, x, outside, nullptr, values, gradients, executor);
}

void FastSum::evaluate_directly(std::span<const Charges> charges, View<const double> x, View<double> values,
                                View<double> gradients, Executor& executor) const {
  std::vector<Index> rows(x.rows);
  std::iota(rows.begin(), rows.end(), 0);
  evaluate_rows(charges, x, rows, nullptr, values, gradients, executor);
}

}  // namespace rbfnet::multipole
