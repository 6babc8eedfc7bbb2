#include "networks/kohonen/online.hpp"

#include "linalg/panels.hpp"

namespace rbfnet::kohonen {
namespace {

constexpr Index kRowsPerStage = 16;     // that share a radius and a rate
constexpr double kLeastRate = 0x1p-53;  // less is lost in rounding

// The units move after every row, so they take the lanes. They are kept as offsets from one of them.
class MovingUnits {
 public:
  MovingUnits(const Lattice& lattice, const Matrix<double>& weights)
      : lattice_(lattice),
        origin_(weights.row(lattice.size() / 2).begin(), weights.row(lattice.size() / 2).end()),
        units_(weights.cols(), lattice.size()),
        point_(1, weights.cols()),
        squares_(round_up(lattice.size(), kernel_.lanes)),
        rates_(squares_.size()),
        complements_(squares_.size(), 1) {
    for (Index unit = 0; unit < lattice.size(); ++unit)
      for (Index k = 0; k < weights.cols(); ++k) units_(k, unit) = weights(unit, k) - origin_[k];
  }

  void learn(const cluster::Rows& data, std::span<const Index> rows, double radius, double rate,
             Executor& executor) {
    const Neighborhood down(lattice_, 0, radius, kLeastRate), across(lattice_, 1, radius, kLeastRate);
    data.prefetch(rows);
    for (const Index row : rows) {
      data.read(row, point_.values());
      for (Index k = 0; k < point_.cols(); ++k) point_(0, k) -= origin_[k];
      move_units(set_rates(find_winner(), down, across, rate));
      executor.checkpoint();
    }
  }

  void read(Matrix<double>& weights) const {
    for (Index unit = 0; unit < weights.rows(); ++unit)
      for (Index k = 0; k < weights.cols(); ++k) weights(unit, k) = origin_[k] + units_(k, unit);
  }

 private:
  Index find_winner() {
    constexpr double kUnscaled = 1;
    for (Index first = 0; first < lattice_.size(); first += kernel_.lanes)
      kernel_.subtract({point_, units_.strip(first), &kUnscaled}, Norm::euclidean, LocalMetric::none,
                       &squares_[first], kernel_.lanes, nullptr);
    const auto begin = squares_.begin(), end = begin + lattice_.size();
    // Two passes without a branch to mispredict are faster than min_element's one.
    const double least = std::reduce(begin, end, *begin, [](double a, double b) { return std::min(a, b); });
    return std::find(begin, end, least) - begin;
  }

  // Returns the units whose rate may be above 0.
  Range set_rates(Index winner, const Neighborhood& down, const Neighborhood& across, double rate) {
    const Index rows = lattice_.shape()[0], cols = lattice_.shape()[1];
    const Lattice::Pair peak = lattice_.cell(winner);
    const Range near{std::max<Index>(0, winner / cols - down.support()),
                     std::min(rows, winner / cols + down.support() + 1)};
    for (Index i = near.begin; i < near.end; ++i)
      for (Index parity = 0; parity < std::min<Index>(2, cols);
           ++parity) {  // alternate hexagons are level with each other
        const double factor = rate * down[lattice_.cell(i, parity)[0] - peak[0]];
        for (Index j = parity; j < cols; j += 2) {
          const double unit_rate = factor * across[j - peak[1]];
          rates_[i * cols + j] = unit_rate;
          complements_[i * cols + j] = 1 - unit_rate;
        }
      }
    return {near.begin * cols, near.end * cols};
  }

  // w ⟵ (1 − rate) · w + rate · x. Whole strips are updated, so the rates are reset to 0 afterwards.
  void move_units(Range near) {
    const Index lanes = kernel_.lanes;
    for (Index first = near.begin / lanes * lanes; first < near.end; first += lanes) {
      kernel_.scale_lanes(units_.strip(first), point_.cols(), &complements_[first]);
      kernel_.product(point_.view().transposed(), &rates_[first], lanes, units_.strip(first), lanes,
                      Update::add);
    }
    std::fill_n(&rates_[near.begin], near.size(), 0.0);
    std::fill_n(&complements_[near.begin], near.size(), 1.0);
  }

  const Kernels<double>& kernel_ = kernels<double>();
  const Lattice& lattice_;
  std::vector<double> origin_;
  linalg::Panels<double> units_;
  Matrix<double> point_;
  Buffer<double> squares_, rates_, complements_;
};

}  // namespace

void train_online(const cluster::Rows& data, const Lattice& lattice, const Schedule& schedule,
                  Matrix<double>& weights, Random& random, Executor& executor) {
  MovingUnits units(lattice, weights);
  const Index n = data.size();
  for (Index epoch = 0; epoch < schedule.n_epochs; ++epoch) {
    const std::vector<Index> order = random.permutation(n);
    for (Index first = 0; first < n; first += kRowsPerStage) {
      const Index count = std::min(kRowsPerStage, n - first);
      const double progress = (epoch + double(first + count) / n) / schedule.n_epochs;
      units.learn(data, std::span(order).subspan(first, count), schedule.radius(epoch, progress),
                  schedule.rate(epoch, progress), executor);
    }
  }
  units.read(weights);
}

}  // namespace rbfnet::kohonen
