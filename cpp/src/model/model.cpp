// Checks a model and prepares it for the kernels. Evaluation is in predict.cpp.
#include "model/model.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/culling.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::model {
namespace {

constexpr double kFloat32Tolerance = 1e-4;

View<const double> as_column(const std::vector<double>& values) {
  return {values.data(), std::ssize(values), 1};
}

void validate(const Units& units, const Readout& readout) {
  const Index m = units.count(), d = units.n_features(), k = readout.weights.cols();
  const auto& [weights, bias, linear, normalize, counts, ranges, link] = readout;
  require(weights.rows() == m && k > 0, "weights must have a row for each of the ", m, " centers, but has ",
          weights.rows(), " × ", k, " values");
  require(std::ssize(bias) == k, "bias must be a number or have shape (", k, ",), but has ", bias.size(),
          " values");
  require(linear.empty() || (linear.rows() == d && linear.cols() == k), "linear must have ", d, " × ", k,
          " values (features × outputs), but has ", linear.rows(), " × ", linear.cols());
  require(counts.empty() || std::ssize(counts) == m, "counts must have shape (", m, ",), but has ",
          counts.size(), " values");
  require(ranges.empty() || std::ssize(ranges) == k, "a model needs a range for each of its ", k, " outputs");
  require(counts.empty() || normalize, "counts only weight a normalised network, but normalize is False");
  require_normalizable(units.basis, normalize);
  require_finite(weights, "weights");
  require_finite(as_column(bias), "bias");
  require_finite(linear, "linear");
  for (const double range : ranges)
    require(range >= 0, "an output's range must not be negative, but is ", range);
  require_finite(as_column(counts), "counts");
  for (const double count : counts) require(count > 0, "counts must be positive, but has the value ", count);
}

double value_at(const Readout& readout, Index output, const std::vector<double>& origin) {
  double value = readout.bias[output];
  for (Index f = 0; f < readout.linear.rows(); ++f)
    value = std::fma(readout.linear(f, output), origin[f], value);
  return value;
}

double tail_error(const Readout& readout, Index output, const Extent& extent, double reach) {
  double slope_squares = 0, origin_shift = 0;
  for (Index f = 0; f < readout.linear.rows(); ++f) {
    const double slope = readout.linear(f, output);
    if (slope != 0) slope_squares += std::pow(slope / extent.gauge[f], 2);
    origin_shift += std::abs(slope * (extent.origin[f] - float(extent.origin[f])));
  }
  const double constant = std::abs(value_at(readout, output, extent.origin)) + origin_shift;
  return constant + (2 + std::sqrt(double(readout.linear.rows()))) * std::sqrt(slope_squares) * reach;
}

PrecisionTiers make_tiers(const Units& units, const Readout& readout, const data::Encoder* encoder,
                          Executor& executor) {
  validate(units, readout);
  if (encoder)
    require(encoder->n_coordinates() == units.n_features(), "the encoder gives ", encoder->n_coordinates(),
            " coordinates, but the centers have ", units.n_features());
  // Coordinates are rounded to float32 on top of the arithmetic that the estimates cover.
  const double tolerance = kFloat32Tolerance * (encoder && !encoder->is_identity() ? 0.75 : 1);
  const std::vector<double> scales = output_scales(readout);
  // A feature that the metric ignores can still carry a query far along the linear part.
  std::vector<double> least_gauge(units.n_features());
  for (Index f = 0; f < readout.linear.rows(); ++f)
    for (Index o = 0; o < std::ssize(scales); ++o)
      if (scales[o] > 0)
        least_gauge[f] = std::max(least_gauge[f], std::min(std::abs(readout.linear(f, o)) / scales[o], 1e12));

  const Matrix<double> by_output(readout.weights.view().transposed());
  const auto error = [&](std::span<const UnitError> errors, const Extent& extent, double reach) {
    double worst = 0;
    for (Index o = 0; o < by_output.rows(); ++o) {
      const double sum =
          (readout.normalize ? weighted_mean_error : weighted_sum_error)(errors, by_output.row(o)) +
          tail_error(readout, o, extent, reach);
      if (sum != 0 && !(sum / scales[o] <= worst)) worst = sum / scales[o];
      if (std::isnan(worst)) break;
    }
    return worst;
  };
  const auto is_moderate = [](double x) { return x == 0 || (x > 1e-12 && x < 1e18); };
  const auto& counts = readout.counts;
  const bool has_even_counts = counts.empty() || std::ranges::max(counts) < 1e9 * std::ranges::min(counts);
  const bool decays = growth(units.basis) == 0;
  // Normalising would magnify what float32 cuts off: the far tails of heavy units, or small powers of ρ.
  const bool suits_float32 =
      std::ranges::all_of(scales, is_moderate) && has_even_counts && (decays || !readout.normalize);
  return PrecisionTiers(
      units, {error, suits_float32 ? tolerance : 0, decays && !readout.normalize, least_gauge}, executor);
}

}  // namespace

std::vector<double> output_scales(const Readout& readout) {
  if (!readout.ranges.empty()) return readout.ranges;
  std::vector<double> sums(readout.weights.cols());
  for (Index j = 0; j < readout.weights.rows(); ++j)
    for (Index o = 0; o < readout.weights.cols(); ++o) sums[o] += std::abs(readout.weights(j, o));
  return sums;
}

void require_normalizable(Basis basis, bool normalize) {
  require(!normalize || traits(basis).keeps_sign, "normalize cannot be used with basis='", name_of(basis),
          "', which changes sign");
}

template <class T>
PackedReadout<T>::PackedReadout(const Readout& readout, const std::vector<double>& origin) {
  const Index m = readout.weights.rows(), k = readout.weights.cols(), d = readout.linear.rows();
  weights = Matrix<T>(k + readout.normalize, round_up(m, kMaxLanes));
  const double most = readout.counts.empty() ? 1 : std::ranges::max(readout.counts);
  for (Index j = 0; j < m; ++j) {
    const double share = readout.counts.empty() ? 1 : readout.counts[j] / most;
    for (Index o = 0; o < weights.rows(); ++o) weights(o, j) = T(share * (o < k ? readout.weights(j, o) : 1));
  }

  for (Index o = 0; o < weights.rows(); ++o) {
    const auto row = weights.row(o);
    seeds.push_back(readout.normalize ? kVanishing<T> * std::reduce(row.begin(), row.end()) : 0);
  }

  std::vector<double> rounded_origin(origin.size());
  std::ranges::transform(origin, rounded_origin.begin(), [](double x) { return T(x); });
  tail = Matrix<T>(k, d + 1);
  for (Index o = 0; o < k; ++o) {
    for (Index f = 0; f < d; ++f) tail(o, f) = T(readout.linear(f, o));
    tail(o, d) = T(value_at(readout, o, rounded_origin));
  }
}

template <class T>
PackedReadout<T>::PackedReadout(const PackedReadout& whole, std::span<const Index> units)
    : weights(whole.weights.rows(), round_up(std::ssize(units), kMaxLanes)),
      tail(whole.tail),
      seeds(whole.seeds) {
  for (Index o = 0; o < weights.rows(); ++o)
    for (Index i = 0; i < std::ssize(units); ++i) weights(o, i) = whole.weights(o, units[i]);
}

template struct PackedReadout<float>;
template struct PackedReadout<double>;

const Culling* Model::culling(Index n_rows, bool in_float32, Executor& executor) const {
  if (!Culling::may_pay(units_, n_rows)) return nullptr;
  const Culling& built = culling_->get([&] { return Culling(units_, readout_, executor); });
  return built.pays(n_rows, in_float32) ? &built : nullptr;
}

Index Model::rows_to_encode(Index n_rows, double work, Executor& executor) const {
  // Leaving out far units takes many rows at once. Otherwise a block should stay in the L2 cache.
  constexpr Index kRowsToCull = 1 << 15, kCachedCells = 1 << 14;
  if (n_rows >= kRowsToCull && culling(kRowsToCull, false, executor)) return kRowsToCull;
  return round_up(std::min(kCachedCells / units_.n_features() + 1, Executor::items_per_task(n_rows, work)),
                  kMaxLanes);
}

Model::Model(Units units, Readout readout, Executor& executor, data::Encoder::Pointer encoder)
    : encoder_(std::move(encoder)),
      units_(std::move(units)),
      readout_(std::move(readout)),
      tiers_(make_tiers(units_, readout_, encoder_.get(), executor)),
      packed_({readout_, tiers_.origin()}, {readout_, tiers_.origin()}),
      culling_(std::make_shared<Lazy<Culling>>()) {}

}  // namespace rbfnet::model
