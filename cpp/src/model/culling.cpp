#include "model/culling.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>

#include "data/order.hpp"
#include "kernels/dispatch.hpp"
#include "model/model.hpp"

namespace rbfnet::model {
namespace {

// The ρ² at which a Gaussian has fallen below rounding.
constexpr double negligible_square(bool in_float32) { return 2 * std::numbers::ln2 * (in_float32 ? 24 : 48); }

constexpr double kWorthwhileFraction = 0.8;  // of the time that all units would take

double square(double x) { return x * x; }

// Each unit's extra cut-off in ρ²: twice the logarithm of its weight over the median weight. Where weights
// are large beside the outputs, or very many, it also keeps the sum of all culled terms small.
std::vector<double> weight_excess(const Readout& readout) {
  constexpr double kTermsInScale = 128;
  const Index m = readout.weights.rows();
  const std::vector<double> scales = output_scales(readout);
  std::vector<double> ratios(m, 1), sizes;
  for (Index o = 0; o < readout.weights.cols(); ++o) {
    double least = HUGE_VAL, most = -HUGE_VAL;
    sizes.clear();
    for (Index j = 0; j < m; ++j) {
      const double weight = readout.weights(j, o);
      least = std::min(least, weight), most = std::max(most, weight);
      if (weight != 0) sizes.push_back(std::abs(weight));
    }
    if (sizes.empty()) continue;
    const double median = data::order_statistic(sizes, (std::ssize(sizes) - 1) / 2);
    const double allowance = scales[o] > 0 ? kTermsInScale * scales[o] / m : HUGE_VAL;
    for (Index j = 0; j < m; ++j) {
      const double size = std::abs(readout.weights(j, o));
      // A unit moves a weighted mean by its difference from it.
      ratios[j] = std::max({ratios[j], size / median, (readout.normalize ? most - least : size) / allowance});
    }
  }
  const double least_count = readout.counts.empty() ? 1 : std::ranges::min(readout.counts);
  for (Index j = 0; j < m; ++j)
    ratios[j] = 2 * std::log(ratios[j] * (readout.counts.empty() ? 1 : readout.counts[j] / least_count));
  return ratios;
}

}  // namespace

bool Culling::may_pay(const Units& units, Index n_rows) {
  constexpr Index kLeastUnits = 192, kLeastPairs = 1 << 19;
  const Index rank = units.projection.empty() ? units.n_features() : units.projection.rows();
  // A matrix for each centre gives a box no cheap bound.
  const bool has_own_matrices = units.inv_cov.rows() > units.n_features() ||
                                (!units.inv_cov.empty() && units.sigma.rows() > 1 && units.sigma.cols() > 1);
  return units.basis == Basis::gaussian && units.count() >= kLeastUnits && n_rows >= kMaxLanes &&
         units.count() * n_rows >= kLeastPairs && rank <= kMaxRank && !has_own_matrices;
}

Culling::Culling(const Units& units, const Readout& readout, Executor& executor)
    : metric_(units, executor),
      origin_(data::column_medians(units.centers)),
      norm_(units.norm),
      is_normalized_(readout.normalize),
      depth_(std::bit_width(std::uint64_t(units.count())) - 1),
      bounded_depth_(depth_ - 3),
      units_(units.count()),
      points_(units.count(), metric_.rank()),
      factors_(units.count(), metric_.rank()),
      splits_(Index(1) << depth_) {
  Matrix<double> points(count(), rank());
  for (Index j = 0; j < count(); ++j) place(units.centers.row(j).data(), points.row(j).data());
  if (!all_finite(points)) return;  // `fractions_` stays empty, so culling is never chosen
  std::iota(units_.begin(), units_.end(), 0);
  for (int level = 0; level < depth_; ++level) {
    const Index n_nodes = Index(1) << level;
    executor.for_each_range(n_nodes, 200.0 * count() / n_nodes, [&](Index first, Index n) {
      for (Index i = first; i < first + n; ++i) split(n_nodes + i, level, points);
    });
  }
  const std::vector<double> excess = weight_excess(readout);
  for (Index i = 0; i < count(); ++i) {
    std::ranges::copy(points.row(units_[i]), &points_(i, 0));
    for (Index k = 0; k < rank(); ++k)
      factors_(i, k) = metric_.factors(units_[i], k % metric_.factors.cols());
    excess_.push_back(excess[units_[i]]);
  }
  bound_nodes();
  for (const bool in_float32 : {false, true}) {
    std::vector<double>& fractions = fractions_[in_float32];
    fractions.assign(bounded_depth_ + 1, 1);
    for (int level = bounded_depth_; level > 0; --level, executor.checkpoint())
      if ((fractions[level] = fraction_within_cutoff(level, negligible_square(in_float32))) >
          kWorthwhileFraction)
        break;
  }
}

void Culling::place(const double* row, double* point) const {
  const Index d = std::ssize(origin_);
  for (Index k = 0; k < rank(); ++k) {
    if (metric_.projection.empty()) {
      point[k] = metric_.scales[k] * (row[k] - origin_[k]);
    } else {
      point[k] = 0;
      for (Index f = 0; f < d; ++f) point[k] += metric_.projection(k, f) * (row[f] - origin_[f]);
    }
  }
}

void Culling::split(Index node, int level, const Matrix<double>& points) {
  const auto begin = units_.begin() + first_of(node, level), end = units_.begin() + first_of(node + 1, level),
             middle = units_.begin() + first_of(2 * node + 1, level + 1);
  Box box;
  for (auto unit = begin; unit != end; ++unit) box.include(points.row(*unit));
  const auto widths = [&](Index k) {
    return (box.high[k] - box.low[k]) * metric_.factors(*begin, k % metric_.factors.cols());
  };
  Index axis = 0;
  for (Index k = 1; k < rank(); ++k)
    if (widths(k) > widths(axis)) axis = k;
  const auto along = [&](Index unit) { return points(unit, axis); };
  std::ranges::nth_element(begin, middle, end, {}, along);
  splits_[node] = {(along(*std::ranges::max_element(begin, middle, {}, along)) + along(*middle)) / 2, axis};
}

void Culling::bound_nodes() {
  const Index n_nodes = Index(2) << bounded_depth_;
  lows_ = least_factors_ = Matrix<double>(n_nodes, rank(), HUGE_VAL);
  highs_ = Matrix<double>(n_nodes, rank(), -HUGE_VAL);
  most_excess_.resize(n_nodes);
  const auto widen = [&](Index node, const double* low, const double* high, const double* factors,
                         double excess) {
    for (Index k = 0; k < rank(); ++k) {
      lows_(node, k) = std::min(lows_(node, k), low[k]);
      highs_(node, k) = std::max(highs_(node, k), high[k]);
      least_factors_(node, k) = std::min(least_factors_(node, k), factors[k]);
    }
    most_excess_[node] = std::max(most_excess_[node], excess);
  };
  for (Index node = n_nodes / 2; node < n_nodes; ++node)
    for (Index i = first_of(node, bounded_depth_); i < first_of(node + 1, bounded_depth_); ++i)
      widen(node, &points_(i, 0), &points_(i, 0), &factors_(i, 0), excess_[i]);
  for (Index node = n_nodes - 1; node > 1; --node)
    widen(node / 2, &lows_(node, 0), &highs_(node, 0), &least_factors_(node, 0), most_excess_[node]);
}

void Culling::collect(Index node, int level, const Box& box, double cutoff, std::vector<Index>& found) const {
  const auto least_square = [&](const double* low, const double* high, const double* factors) {
    double sum = 0;
    for (Index k = 0; k < rank(); ++k) {
      const double gap = std::max(low[k] - box.high[k], box.low[k] - high[k]);
      sum += square(factors[k] * 0.5 * (gap + std::abs(gap)));
    }
    return sum;
  };
  if (least_square(&lows_(node, 0), &highs_(node, 0), &least_factors_(node, 0)) > cutoff + most_excess_[node])
    return;
  if (level < bounded_depth_) {
    collect(2 * node, level + 1, box, cutoff, found);
    return collect(2 * node + 1, level + 1, box, cutoff, found);
  }
  Index size = std::ssize(found);
  const Index begin = first_of(node, level), end = first_of(node + 1, level);
  found.resize(size + end - begin);
  for (Index i = begin; i < end; ++i) {
    found[size] = units_[i];
    size += !(least_square(&points_(i, 0), &points_(i, 0), &factors_(i, 0)) > cutoff + excess_[i]);
  }
  found.resize(size);
}

double Culling::fraction_within_cutoff(int level, double cutoff) const {
  const Index n_nodes = Index(1) << level, n_probes = std::min<Index>(n_nodes, 7);
  std::vector<Index> found;
  for (Index probe = 0; probe < n_probes; ++probe) {
    const Index node = n_nodes + (2 * probe + 1) * n_nodes / (2 * n_probes);
    Box box;
    box.include(lows_.row(node));
    box.include(highs_.row(node));
    collect(1, 0, box, cutoff, found);
  }
  return double(found.size()) / (n_probes * count());
}

bool Culling::pays(Index n_rows, bool in_float32) const {
  const std::vector<double>& fractions = fractions_[in_float32];
  // In units of the time that one row takes over one unit.
  const double sorting = (in_float32 ? 150 : 60) + 6.0 * rank(), selecting = in_float32 ? 40 : 16;
  for (Index level = 0; level < std::ssize(fractions); ++level)
    if (fractions[level] * (1 + std::ldexp(selecting, level) / n_rows) + sorting / count() <
        kWorthwhileFraction)
      return true;
  return false;
}

std::optional<Culling::Cells> Culling::sort(const Table& X, Index lanes, Executor& executor) const {
  const Index n = X.rows();
  Cells result{std::vector<Index>(n), std::vector<std::uint32_t>(n), {}};
  std::atomic<bool> is_moderate = true;
  executor.for_each_range(n, 200.0 * (depth_ + X.cols()), [&](Index first, Index count) {
    if (!locate(X.row_range(first, count), &result.leaves[first])) is_moderate = false;
  });
  if (!is_moderate) return {};

  const int level = std::min<int>(depth_, std::bit_width(std::uint64_t(n / 8)));
  std::vector<Index> starts((Index(1) << level) + 2);
  for (const std::uint32_t leaf : result.leaves) ++starts[(leaf >> (depth_ - level)) + 2];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (Index i = 0; i < n; ++i) result.order[starts[(result.leaves[i] >> (depth_ - level)) + 1]++] = i;
  cut(1, 0, level, starts, lanes, result.cells);
  return result;
}

// Rows go down in groups, so that their loads overlap.
bool Culling::locate(const Table& X, std::uint32_t* leaves) const {
  constexpr Index kGroup = 16;
  Matrix<double> rows(kGroup, X.cols());
  double points[kGroup][kMaxRank];
  bool is_moderate = true;
  for (Index first = 0; first < X.rows(); first += kGroup) {
    const Index size = std::min(kGroup, X.rows() - first);
    X.visit([&](auto view) { copy(view.row_range(first, size), rows.view().row_range(0, size)); });
    Index nodes[kGroup];
    for (Index i = 0; i < size; ++i) {
      place(&rows(i, 0), points[i]);
      for (Index k = 0; k < rank(); ++k) is_moderate &= std::abs(points[i][k]) < 1e30;
      nodes[i] = 1;
    }
    for (int level = 0; level < depth_; ++level)
      for (Index i = 0; i < size; ++i)
        nodes[i] = 2 * nodes[i] + (points[i][splits_[nodes[i]].axis] >= splits_[nodes[i]].value);
    for (Index i = 0; i < size; ++i) leaves[first + i] = std::uint32_t(nodes[i] - (Index(1) << depth_));
  }
  return is_moderate;
}

// A cell is halved while the units that this culls save more time than a second selection costs.
void Culling::cut(Index node, int level, int last_level, const std::vector<Index>& starts, Index lanes,
                  std::vector<Cell>& cells) const {
  constexpr Index kMostRows = 16 * kMaxLanes;
  const Index place = node - (Index(1) << level);
  const Index begin = starts[place << (last_level - level)],
              end = starts[(place + 1) << (last_level - level)];
  // Below the nodes that have boxes, a side halves once in `rank` levels.
  const Index bounded = node >> std::max(level - bounded_depth_, 0), axis = splits_[bounded].axis;
  const double side = (highs_(bounded, axis) - lows_(bounded, axis)) * least_factors_(bounded, axis) *
                      std::exp2(-std::max(level - bounded_depth_, 0) / double(rank()));
  const double spared = 0.5 * side / (side + 2 * std::sqrt(negligible_square(false)));
  if (level < last_level && (end - begin > kMostRows || (end - begin) * spared > 1.25 * lanes)) {
    cut(2 * node, level + 1, last_level, starts, lanes, cells);
    return cut(2 * node + 1, level + 1, last_level, starts, lanes, cells);
  }
  for (Index first = begin; first < end; first += kMostRows)
    cells.push_back({first, std::min(first + kMostRows, end)});
}

std::vector<Index> Culling::units_near(const Matrix<double>& rows, const Cells& cells, Cell cell,
                                       bool in_float32) const {
  Box box;
  double farthest = 0;  // every row has a unit within this ρ²
  for (Index i = 0; i < rows.rows(); ++i) {
    double point[kMaxRank], euclidean = 0, manhattan = 0;
    place(&rows(i, 0), point);
    box.include({point, std::size_t(rank())});
    const Index unit = first_of(cells.leaves[cells.order[cell.begin + i]] + (Index(1) << depth_), depth_);
    for (Index k = 0; k < rank(); ++k) {
      const double gap = std::abs(factors_(unit, k) * (point[k] - points_(unit, k)));
      euclidean += gap * gap, manhattan += gap;
    }
    farthest = std::max(farthest, norm_ == Norm::euclidean ? euclidean : manhattan * manhattan);
  }
  // A plain sum may lose a few digits of an output that is itself small, and has nothing beyond underflow.
  constexpr double kSlack = 14, kUnderflow = 700;
  const double beyond = is_normalized_ ? farthest : std::clamp(farthest - kSlack, 0.0, kUnderflow);
  std::vector<Index> found;
  collect(1, 0, box, (negligible_square(in_float32) + beyond) * (1 + 1e-6), found);
  return found;
}

}  // namespace rbfnet::model
