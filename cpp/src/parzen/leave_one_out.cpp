#include "parzen/leave_one_out.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "data/order.hpp"
#include "kernels/dispatch.hpp"
#include "model/layer.hpp"

namespace rbfnet::parzen {
namespace {

constexpr double kOutOfReach = 1e300;  // an argument at which a unit is silent
constexpr double kLeastRest = 1e-9;    // of a unit's weight; less than that is the rounding of a subtraction

// The centres c in coordinates where φ = 2^−‖z − c‖².
struct ScaledCenters {
  ScaledCenters(const Matrix<double>& centers, std::span<const double> log_widths, bool with_squares)
      : powers(centers.rows(), centers.cols() * (1 + with_squares)), norms(centers.rows()) {
    for (const double log_width : log_widths)
      scales.push_back(std::sqrt(argument_scale(Basis::gaussian)) * std::exp(-log_width));
    for (Index j = 0; j < centers.rows(); ++j) {
      for (Index f = 0; f < centers.cols(); ++f) {
        const double c = powers(j, f) = scales[f] * centers(j, f);
        if (with_squares) powers(j, centers.cols() + f) = c * c;
        norms[j] += c * c;
      }
    }
  }

  Matrix<double> powers;  // a row for each centre: c, then each c² if asked for
  std::vector<double> norms, scales;
};

}  // namespace

// One panel of queries. The tiles leave out each query's own unit, whose rest is added apart.
class ParzenError::Block {
 public:
  Block(const ParzenError& problem, const ScaledCenters& centers, Index first)
      : problem_(problem),
        centers_(centers),
        first_(first),
        n_queries_(std::min(lanes_, problem.queries_.size() - first)),
        d_(problem.centers_.cols()),
        k_(problem.terms_.rows() - 1),
        panel_(d_, lanes_),
        tile_(model::kTileCenters, lanes_),
        rest_terms_(k_ + 1, lanes_) {
    std::fill_n(rest_arguments_, lanes_, kOutOfReach);
    for (Index lane = 0; lane < n_queries_; ++lane) load(lane);
    sums_ = rest_terms_;
    std::copy_n(rest_arguments_, lanes_, nearest_);
  }

  // Writes the block's part of both arrays.
  void predict(std::span<double> losses, std::span<double> gaps) {
    for_each_tile([&](Index first, Index count, const double* rescale) {
      kernels_.scale_lanes(sums_.data(), k_ + 1, rescale);
      kernels_.product(problem_.terms_.view().col_range(first, count), tile_.data(), lanes_, sums_.data(),
                       lanes_, Update::add);
    });
    for (Index lane = 0; lane < n_queries_; ++lane) {
      for (Index o = 0; o < k_; ++o) losses[first_ + lane] += weight(lane) * std::pow(error(lane, o), 2);
      gaps[first_ + lane] = nearest_[lane];
    }
  }

  // After `predict`. With g the derivative of a loss by a unit's argument, that by ln σ is −2 Σ g (z − c)²,
  // which is expanded in powers of c. Over all units g sums to 0, as the outputs ignore a common factor.
  void differentiate(std::span<double> gradient) {
    const Matrix<double> grad_sums = loss_by_sums();
    Matrix<double> slopes(model::kTileCenters, lanes_), moments(2 * d_, lanes_);
    for_each_tile([&](Index first, Index count, const double*) {
      kernels_.product(problem_.terms_.view().col_range(first, count).transposed(), grad_sums.data(), lanes_,
                       slopes.data(), lanes_, Update::assign);
      kernels_.gradients.multiply(slopes.data(), tile_.data(), count);
      kernels_.product(centers_.powers.view().row_range(first, count).transposed(), slopes.data(), lanes_,
                       moments.data(), lanes_, Update::add);
    });
    for (Index lane = 0; lane < n_queries_; ++lane) {
      double rest_slope = 0;
      for (Index o = 0; o <= k_; ++o) rest_slope += grad_sums(o, lane) * rest_terms_(o, lane);
      rest_slope *= std::exp2(nearest_[lane] - rest_arguments_[lane]);
      for (Index f = 0; f < d_; ++f) {
        const double z = coordinate(lane, f), others = moments(d_ + f, lane) - 2 * z * moments(f, lane);
        gradient[f] += 2 * std::numbers::ln2 * (others + rest_slope * (rest_square(lane, f) - z * z));
      }
    }
  }

 private:
  Index own_unit(Index lane) const { return problem_.own_units_[first_ + lane]; }
  double weight(Index lane) const { return problem_.queries_.weights[first_ + lane]; }
  double target(Index lane, Index o) const { return problem_.queries_.values(first_ + lane, o); }
  double coordinate(Index lane, Index f) const {
    return centers_.scales[f] * problem_.queries_.X(first_ + lane, f);
  }
  double output(Index lane, Index o) const { return sums_(o, lane) / sums_(k_, lane); }
  double error(Index lane, Index o) const { return output(lane, o) - target(lane, o); }
  double rest_square(Index lane, Index f) const {
    return std::pow(recoils_[lane] * (coordinate(lane, f) - centers_.powers(own_unit(lane), f)), 2);
  }

  void load(Index lane) {
    for (Index f = 0; f < d_; ++f) {
      panel_(f, lane) = -2 * coordinate(lane, f);
      norms_[lane] += std::pow(coordinate(lane, f), 2);
    }
    const double whole = problem_.terms_(k_, own_unit(lane)), rest = whole - weight(lane);
    if (rest <= kLeastRest * whole) return;
    for (Index o = 0; o < k_; ++o)
      rest_terms_(o, lane) = problem_.terms_(o, own_unit(lane)) - weight(lane) * target(lane, o);
    rest_terms_(k_, lane) = rest;
    recoils_[lane] = whole / rest;
    rest_arguments_[lane] = 0;
    for (Index f = 0; f < d_; ++f) rest_arguments_[lane] += rest_square(lane, f);
  }

  // Calls `use(first, count, rescale)` with φ in the tile, relative to the nearest unit so far.
  template <class Use>
  void for_each_tile(Use use) {
    const Index m = centers_.powers.rows();
    double rescale[kMaxLanes];
    for (Index first = 0; first < m; first += model::kTileCenters) {
      const Index count = std::min(model::kTileCenters, m - first);
      kernels_.expand({centers_.powers.view().row_range(first, count).col_range(0, d_),
                       &centers_.norms[first], panel_.data(), norms_},
                      tile_.data(), lanes_);
      for (Index lane = 0; lane < n_queries_; ++lane)
        if (const Index j = own_unit(lane) - first; j >= 0 && j < count) tile_(j, lane) = kOutOfReach;
      kernels_.bases[int(Basis::gaussian)].activate_relative(tile_.data(), count, nullptr, nearest_, rescale);
      use(first, count, rescale);
    }
  }

  Matrix<double> loss_by_sums() const {
    Matrix<double> grad_sums(k_ + 1, lanes_);
    for (Index lane = 0; lane < n_queries_; ++lane) {
      for (Index o = 0; o < k_; ++o) {
        grad_sums(o, lane) = 2 * weight(lane) * error(lane, o) / sums_(k_, lane);
        grad_sums(k_, lane) -= grad_sums(o, lane) * output(lane, o);
      }
    }
    return grad_sums;
  }

  const Kernels<double>& kernels_ = kernels<double>();
  const ParzenError& problem_;
  const ScaledCenters& centers_;
  Index lanes_ = kernels_.lanes, first_, n_queries_, d_, k_;
  Matrix<double> panel_, tile_, rest_terms_, sums_;
  double norms_[kMaxLanes] = {}, nearest_[kMaxLanes], rest_arguments_[kMaxLanes];
  double recoils_[kMaxLanes] = {};  // without the query, its unit's mean is this many times further from it
};

ParzenError::ParzenError(const Points& points, const Grouping& groups, std::span<const Index> queries)
    : queries_(points.select(queries)) {
  Points units = pool(points, groups);
  const Index k = units.values.cols();
  const double heaviest = std::ranges::max(points.weights);
  centers_ = std::move(units.X);
  terms_ = Matrix<double>(k + 1, centers_.rows());
  for (Index j = 0; j < centers_.rows(); ++j) {
    terms_(k, j) = units.weights[j] / heaviest;
    for (Index o = 0; o < k; ++o) terms_(o, j) = terms_(k, j) * units.values(j, o);
  }
  for (double& weight : queries_.weights) weight /= heaviest;
  for (const Index i : queries) own_units_.push_back(groups[i]);
}

ParzenError::Score ParzenError::evaluate(std::span<const double> log_widths, bool with_gradient,
                                         Executor& executor) const {
  const Index n = queries_.size(), d = centers_.cols(), lanes = kernels<double>().lanes;
  const ScaledCenters centers(centers_, log_widths, with_gradient);
  std::vector<double> losses(n), gaps(n), gradient(d);
  Matrix<double> by_block(ceil_div(n, lanes), d);
  const double work = 2.0 * n * centers_.rows() * (d + terms_.rows() + 12) * (with_gradient ? 3 : 1);
  executor.for_each(by_block.rows(), work, [&](Index index) {
    Block block(*this, centers, index * lanes);
    block.predict(losses, gaps);
    if (with_gradient) block.differentiate(by_block.row(index));
  });
  for (Index i = 0; i < by_block.size(); ++i) gradient[i % d] += by_block.values()[i] / n;
  const double typical_gap = data::median(std::move(gaps));
  return {{std::move(losses)}, std::move(gradient), typical_gap};
}

}  // namespace rbfnet::parzen
