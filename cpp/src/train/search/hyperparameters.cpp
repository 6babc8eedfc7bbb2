#include "train/search/hyperparameters.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "data/order.hpp"
#include "train/init/covariance.hpp"
#include "train/init/widths.hpp"
#include "train/policy.hpp"
#include "train/readout/readout.hpp"

namespace rbfnet::train {
namespace {

using policy::network::kLowRank, policy::network::kMaxFullRank;

// The factor by which distances between centres shrink when they are projected.
double shrinkage(const Network& network) {
  double before = 0, after = 0;
  for (Index j = 1; j < network.count(); ++j) {
    std::vector<double> step(network.n_features());
    for (Index k = 0; k < network.n_features(); ++k)
      step[k] = (network.centers(j, k) - network.centers(j - 1, k)) * std::exp(network.log_ard(0, k));
    before += std::inner_product(step.begin(), step.end(), step.begin(), 0.0);
    for (Index i = 0; i < network.rank(); ++i)
      after +=
          std::pow(std::inner_product(step.begin(), step.end(), network.projection.row(i).begin(), 0.0), 2);
  }
  return after > 0 ? std::sqrt(after / before) : 1;
}

// The same units, with room for shapes of the form `local`, which is no poorer than theirs.
void enrich_shapes(Network& network, LocalMetric local) {
  if (local == network.local) return;
  const Index r = network.rank();
  Matrix<double> shapes(network.count(), shape_count(r, local));
  for (Index j = 0; j < network.count(); ++j) {
    shapes(j, 0) = network.shapes(j, 0);
    for (Index k = 0; k < r && network.local == LocalMetric::diagonal; ++k)
      shapes(j, 1 + k * r + k) = std::expm1(network.shapes(j, 1 + k));
  }
  network.shapes = std::move(shapes);
  network.local = local;
}

// The median unit's width along its narrowest feature, in standardised units.
double typical_width(const model::Units& initial, const data::Scaling& scaling) {
  std::vector<double> widths(initial.sigma.rows(), 1);
  for (Index j = 0; j < initial.sigma.rows(); ++j) {
    for (Index k = 0; k < initial.n_features(); ++k) {
      const double precision = initial.inv_cov.empty() ? 1 : initial.inv_cov(k, k);
      if (!scaling.is_constant[k])
        widths[j] = std::min(widths[j], initial.width(j, k) / (scaling.spread[k] * std::sqrt(precision)));
    }
  }
  return data::median(widths);
}

}  // namespace

std::string Hyperparameters::describe() const {
  const std::string_view shapes[] = {"", "a width", "widths", "a matrix"};
  return concat(size, " centres",
                moves_units ? concat(" with ", shapes[int(form.local)], " each") : " held in place",
                form.has_projection ? ", shared axes" : "", degree == 1 ? ", linear tail" : "", ", decay ",
                std::setprecision(2), decay);
}

bool keeps_estimate(const FitOptions& options) {
  const bool has_every_width = options.sigma.rows() > 1 && options.sigma.cols() > 1;
  return !options.sigma.empty() && options.refine != Refine::all && is_dense(options.covariance) &&
         (options.norm == Norm::manhattan || (has_every_width && options.covariance == Covariance::full));
}

PerGroup<bool> free_groups(const FitOptions& options) {
  PerGroup<bool> free{};
  free[kWeights] = free[kSlopes] = free[kBiases] = true;
  if (options.refine == Refine::no || !traits(options.basis).is_continuous) return free;
  const bool all = options.refine == Refine::all;
  free[kCenters] = all || !options.has_fixed_centers();
  free[kScales] = all || !options.has_given_widths();
  free[kShapes] = free[kArd] = free[kProjection] = (all || !options.has_given_shape()) &&
                                                   options.covariance != Covariance::spherical &&
                                                   !keeps_estimate(options);
  return free;
}

Network split(const Network& network, double step, Random& random) {
  std::vector<Index> parents(2 * network.count());
  for (Index j = 0; j < std::ssize(parents); ++j) parents[j] = j / 2;
  Network larger = select_units(network, parents);
  for (double& weight : larger.weights.values()) weight /= network.normalize ? 1 : 2;
  for (Index j = 0; j < larger.count(); j += 2) {
    for (Index k = 0; k < larger.n_features(); ++k) {
      const double offset = step * random.normal();
      larger.centers(j, k) += offset;
      larger.centers(j + 1, k) -= offset;
    }
  }
  return larger;
}

Network mean_of(const std::vector<Network>& members) {
  const Index count = std::ssize(members);
  Network mean = members[0];
  for (const auto part : {&Network::centers, &Network::shapes, &Network::weights}) {
    mean.*part = Matrix<double>(count * members[0].count(), (members[0].*part).cols());
    double* next = (mean.*part).data();
    for (const Network& member : members) next = std::ranges::copy((member.*part).values(), next).out;
  }
  for (Index i = 1; i < count; ++i) linalg::add_to(mean.tail.values(), members[i].tail.values());
  for (const auto part : {&Network::weights, &Network::tail})
    for (double& value : (mean.*part).values()) value /= count;
  return mean;
}

Covariance covariance_of(const Network& network) {
  const bool is_dense = network.local == LocalMetric::full || !network.projection.empty();
  if (network.local == LocalMetric::scalar) return is_dense ? Covariance::full : Covariance::diagonal;
  return is_dense ? Covariance::local_full : Covariance::local_diagonal;
}

Trainer::Trainer(const Study& study)
    : study_(study), scaling_(study.scaling), free_(free_groups(study.options)) {
  if (!free_[kArd]) scaling_ = scaling_for(shared_metric(study, Covariance::diagonal), scaling_);
}

Index Trainer::projection_rank() const {
  const Index d = study_.X.cols();
  return d <= kMaxFullRank || study_.options.norm == Norm::manhattan ? d : kLowRank;
}

bool Trainer::fits_own_axes(Index size) const {
  return study_.options.norm == Norm::euclidean &&
         size * std::pow(study_.n_coordinates, 2.0) <= policy::network::kMaxMatrixCells;
}

void Trainer::prepare_projection() {
  if (!axes_.empty()) return;
  const Index d = study_.X.cols(), rank = projection_rank();
  if (rank < d) {
    axes_ = leading_axes(study_.scaling.standardize(study_.X), rank, study_.executor);
  } else {
    axes_ = Matrix<double>(d, d);
    for (Index k = 0; k < d; ++k) axes_(k, k) = 1;
  }
}

double Trainer::work_per_row(const Hyperparameters& params) const {
  const Index d = study_.X.cols(), rank = params.form.has_projection ? projection_rank() : d;
  const double terms =
      (rank + quadratic_count(rank, params.form.local)) * (study_.options.norm == Norm::manhattan ? 3 : 1);
  const bool needs_row_gradients = params.form.has_projection || params.form.local != LocalMetric::diagonal;
  return params.size * ((4 + 2 * needs_row_gradients) * terms + 6 * study_.sample.n_outputs() + 60) +
         params.form.has_projection * (4 + params.size / 16.0) * d * rank;
}

Network Trainer::start(const model::Units& initial, const Hyperparameters& params) const {
  const data::Samples& sample = study_.sample;
  Network network = to_network(initial, scaling_, sample.n_outputs());
  double width = free_[kScales] ? params.width : 1;
  if (free_[kShapes] && initial.inv_cov.empty()) {
    if (params.form.has_projection &&
        (network.local == LocalMetric::scalar ||
         (network.norm == Norm::euclidean && projection_rank() == network.n_features()))) {
      network.projection = axes_;
      if (free_[kScales]) width *= shrinkage(network);
    }
    enrich_shapes(network, std::max(network.local, params.form.local));
  }
  for (Index j = 0; j < network.count(); ++j) network.shapes(j, 0) -= std::log(width);
  network.has_slopes = params.degree == 1;
  network.normalize = study_.options.is_normalized();
  network.counts = unit_counts(initial, sample, study_.options, study_.executor);
  start_tail(network, params);
  return network;
}

void Trainer::start_tail(Network& network, const Hyperparameters& params) const {
  std::ranges::fill(network.tail.values(), 0);
  if (params.degree >= 0) set_biases(network, study_.loss.first_bias(study_.sample));
  // The tail starts as the additive model, so that the units have only the rest to learn.
  for (Index o = 0, d = network.n_features(); o < network.n_outputs() && starts_additive(params); ++o) {
    const Index f = d - network.n_outputs() + o;
    network.tail(o, f) = scaling_.is_constant[f] ? 0 : scaling_.spread[f] / study_.targets.spread[o];
    network.tail(o, d) = (scaling_.origin[f] - study_.targets.origin[o]) / study_.targets.spread[o];
  }
}

PerGroup<bool> Trainer::trained_groups(const Hyperparameters& params) const {
  PerGroup<bool> trained = free_;
  trained[kCenters] &= params.moves_units;
  trained[kScales] &= params.moves_units;
  trained[kShapes] &=
      params.moves_units && (params.form.local != LocalMetric::scalar || study_.options.has_given_shape());
  trained[kProjection] &= params.form.has_projection || !study_.options.inv_cov.empty();
  trained[kSlopes] = params.degree == 1;
  trained[kBiases] = params.degree >= 0;
  return trained;
}

Schedule Trainer::schedule(const Hyperparameters& params, const model::Units& initial, Index n_rows) const {
  using namespace policy::adam;
  Schedule schedule;
  schedule.blocks_per_step = blocks_per_step(n_rows, params.size);
  schedule.balances_outputs = !study_.sample.has_labels() && study_.sample.n_outputs() > 1;
  const double batch = schedule.blocks_per_step * kBlockRows;
  const double wanted = std::max(kLeastSteps, kStepsScale * std::pow(n_rows, kStepsPower)) *
                        std::min(params.effort, params.moves_units ? 1 : kStiffEffort);
  const double affordable = std::max(
      kLeastSteps, kWorkPerUnit * std::max(params.size, kLeastPaidUnits) / (batch * work_per_row(params)));
  schedule.n_steps = Index(std::min(
      {wanted, affordable, study_.options.max_iter.value_or(n_rows * 1e6) * std::max(n_rows / batch, 1.0)}));

  const Index d = study_.X.cols();
  const Loss::WeightSteps weight_steps = study_.loss.weight_steps(study_.sample);
  PerGroup<double> rates;
  rates[kCenters] = kCenterRate * std::min(1.0, 2 * typical_width(initial, scaling_));
  rates[kScales] = rates[kBiases] = 1;
  rates[kShapes] = params.form.local == LocalMetric::full ? kMatrixRate : 1;
  rates[kWeights] = weight_steps.rate;
  rates[kArd] = d > kMaxFullRank ? std::clamp(kStepsToSwitchOff / schedule.n_steps, 1.0, kMostArdRate) : 1;
  rates[kProjection] = std::min(kMostAxisRate, kAxisRate / std::sqrt(double(d)));
  rates[kSlopes] = kSlopeRate;
  const PerGroup<bool> trained = trained_groups(params);
  for (int group = 0; group < kGroupCount; ++group)
    schedule.rates[group] = trained[group] * kRate * rates[group];
  schedule.decays[kWeights] =
      params.decay * weight_steps.decay * std::sqrt(batch / (2 * kBlockRows * n_rows));
  if (starts_additive(params))
    schedule.decays[kSlopes] = schedule.decays[kWeights] * weight_steps.rate / rates[kSlopes];
  return schedule;
}

model::Units Trainer::units(const Network& network, const model::Units& initial) const {
  model::Units units = to_units(network, scaling_);
  if (!free_[kArd]) {
    const Network first = to_network(initial, scaling_, 0);
    std::vector<double> factors(network.count());
    for (Index j = 0; j < network.count(); ++j)
      factors[j] =
          std::exp(first.shapes(j, 0) - std::clamp(network.shapes(j, 0), -kMaxLogScale, kMaxLogScale));
    Matrix<double> centers = std::move(units.centers);
    units = free_[kScales] ? widened(initial, factors) : initial;
    units.centers = std::move(centers);
  }
  if (!free_[kCenters]) units.centers = initial.centers;
  return units;
}

}  // namespace rbfnet::train
