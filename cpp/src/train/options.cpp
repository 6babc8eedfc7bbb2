#include "train/options.hpp"

#include <string>
#include <vector>

#include "model/model.hpp"
#include "runtime/errors.hpp"

namespace rbfnet::train {
namespace {

struct SizeClaim {
  std::string source;
  Index size;
};

std::vector<SizeClaim> size_claims(const FitOptions& options, Index n_rows, Index n_features) {
  std::vector<SizeClaim> claims;
  if (!options.centers.empty()) claims.push_back({"centers", options.centers.rows()});
  if (options.center_rule == CenterRule::all) claims.push_back({"centers='all'", n_rows});
  if (options.sigma.rows() > 1) claims.push_back({"sigma", options.sigma.rows()});
  if (options.inv_cov.rows() > n_features) claims.push_back({"inv_cov", options.inv_cov.rows() / n_features});
  if (options.n_centers && !options.target_error) claims.push_back({"n_centers", *options.n_centers});
  return claims;
}

}  // namespace

std::optional<Index> FitOptions::dictated_size(Index n_rows, Index n_features) const {
  const auto claims = size_claims(*this, n_rows, n_features);
  return claims.empty() ? std::nullopt : std::optional(claims[0].size);
}

void validate(const FitOptions& options, Index n_rows, Index n_features) {
  require(options.centers.empty() || options.centers.cols() == n_features, "centers has ",
          options.centers.cols(), " features, but X has ", n_features);
  require(options.sigma.cols() <= 1 || options.sigma.cols() == n_features, "sigma has ", options.sigma.cols(),
          " features, but X has ", n_features);
  require(options.inv_cov.empty() || options.inv_cov.cols() == n_features, "inv_cov has ",
          options.inv_cov.cols(), " features, but X has ", n_features);
  require_finite(options.centers, "centers");
  require_finite(options.sigma, "sigma");
  require_finite(options.inv_cov, "inv_cov");
  require(options.n_levels.empty() || std::ssize(options.n_levels) == n_features,
          "n_levels must have an entry for each column");
  require(!options.has_levels() || options.has_encoder(),
          "X has categories, whose coordinates are learned, so centers, sigma and inv_cov cannot be given as "
          "numbers");
  const auto claims = size_claims(options, n_rows, n_features);
  for (const SizeClaim& claim : claims) {
    require(claim.size == claims[0].size, claims[0].source, " means ", claims[0].size, " centres, but ",
            claim.source, " means ", claim.size);
    require(!options.target_error, "target_error adds centres, but ", claim.source, " fixes their number");
  }
  require(options.inv_cov.empty() || options.covariance == Covariance::automatic,
          "inv_cov is given, but covariance='", kCovarianceNames[int(options.covariance)],
          "' asks for another metric; leave covariance at 'auto'");
  model::require_normalizable(options.basis, options.is_normalized());
  require(traits(options.basis).is_continuous || options.refine != Refine::all,
          "refine='all' needs a gradient, which basis='", name_of(options.basis), "' does not have");
}

}  // namespace rbfnet::train
