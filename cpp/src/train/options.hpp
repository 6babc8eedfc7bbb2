// What the user asked of a fit. The members mirror the parameters of RBFNetwork; an empty one means "auto".
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "data/samples.hpp"
#include "model/units.hpp"

namespace rbfnet::train {

enum class CenterRule { kmeans, online_kmeans, random, greedy, all };
inline constexpr std::string_view kCenterRuleNames[] = {"kmeans", "online_kmeans", "random", "greedy", "all"};

enum class Covariance { automatic, spherical, diagonal, full, local_diagonal, local_full };
inline constexpr std::string_view kCovarianceNames[] = {"auto", "spherical",      "diagonal",
                                                        "full", "local_diagonal", "local_full"};

enum class WidthRule { automatic, max_distance, neighbors };
inline constexpr std::string_view kWidthRuleNames[] = {"auto", "max_distance", "neighbors"};

enum class Solver { cholesky, gradient };
inline constexpr std::string_view kSolverNames[] = {"cholesky", "gradient"};

enum class Normalize { no, yes, counts };
inline constexpr std::string_view kNormalizeNames[] = {"False", "True", "counts"};

enum class Refine { no, yes, all };
inline constexpr std::string_view kRefineNames[] = {"False", "True", "all"};

enum class RegressionLoss { squared, huber, poisson };
inline constexpr std::string_view kRegressionLossNames[] = {"squared", "huber", "poisson"};

struct FitOptions {
  std::vector<std::optional<Index>> n_levels;  // empty, or for each column its number of levels if it has any
  RegressionLoss loss = RegressionLoss::squared;
  std::optional<Index> n_centers;
  CenterRule center_rule = CenterRule::kmeans;
  Matrix<double> centers;  // these three, unless empty, are given as in Units
  Matrix<double> sigma;
  Matrix<double> inv_cov;
  Basis basis = Basis::gaussian;
  Norm norm = Norm::euclidean;
  Covariance covariance = Covariance::automatic;
  WidthRule width_rule = WidthRule::automatic;
  Index n_neighbors = 2;
  std::optional<double> ridge;
  std::optional<int> degree;
  Normalize normalize = Normalize::no;
  Refine refine = Refine::yes;
  bool warps = true;
  Solver solver = Solver::cholesky;
  std::optional<double> target_error;
  std::optional<Index> max_iter;
  std::uint64_t seed = 0;
  std::optional<data::Samples> eval_set;  // takes the place of held-out rows
  // It is called on the calling thread, with one line and a guess at the share of the work that is done.
  std::function<void(double, std::string_view)> progress;

  // Once a table has become coordinates: how many of those are its numbers, and whether the last are the
  // outputs of an additive model.
  std::optional<Index> n_numbers = {};
  bool has_scores = false;

  bool has_levels() const {
    return std::ranges::any_of(n_levels, [](auto count) { return count.has_value(); });
  }
  bool has_fixed_centers() const { return !centers.empty() || center_rule == CenterRule::all; }
  bool has_given_shape() const {
    return !inv_cov.empty() || (!sigma.empty() && covariance == Covariance::automatic);
  }
  bool has_given_widths() const {
    return !sigma.empty() || (!inv_cov.empty() && width_rule == WidthRule::automatic);
  }
  bool has_given_layer() const {
    return has_fixed_centers() && has_given_widths() &&
           (has_given_shape() || covariance == Covariance::spherical);
  }
  bool is_normalized() const { return normalize != Normalize::no; }
  // Arrays in the units of X leave no room for an encoder.
  bool has_encoder() const { return centers.empty() && sigma.empty() && inv_cov.empty(); }
  data::Nan nan() const { return has_encoder() ? data::Nan::missing : data::Nan::error; }
  // Whether nothing was given or named about the centres, the widths or the covariance.
  bool has_open_layer() const {
    return has_encoder() && center_rule == CenterRule::kmeans && width_rule == WidthRule::automatic &&
           covariance == Covariance::automatic && refine != Refine::no;
  }
  bool may_warp() const { return warps && has_open_layer(); }
  // Whether a Gaussian process may take a Matérn basis in place of the default.
  bool is_automatic_basis() const { return may_warp() && basis == Basis::gaussian; }

  model::Units given_layer(const data::Samples& samples) const {
    return {centers.empty() ? samples.features() : centers, sigma.empty() ? Matrix<double>(1, 1, 1) : sigma,
            inv_cov, basis, norm};
  }

  // The number of centres that n_centers, or the shape of a given array, dictates.
  std::optional<Index> dictated_size(Index n_rows, Index n_features) const;
};

constexpr bool is_dense(Covariance form) {
  return form == Covariance::full || form == Covariance::local_full;
}
constexpr bool is_local(Covariance form) { return form >= Covariance::local_diagonal; }

// Rejects options that contradict each other or the data's shape, naming both sides.
void validate(const FitOptions& options, Index n_rows, Index n_features);

}  // namespace rbfnet::train
