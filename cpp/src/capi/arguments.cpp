#include "capi/arguments.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/host.hpp"

namespace rbfnet::capi {
namespace {

void require_struct_size(std::size_t size) {
  constexpr std::size_t kLargest = 4096;  // anything beyond is a struct that was never initialised
  require(size > 0 && size <= kLargest && size % sizeof size == 0,
          "the size of options must be its sizeof, as the call for its defaults sets it, but is ", size);
}

}  // namespace

Index as_integer(Index value, const char* name, Index least, Index most) {
  require(value >= least, name, " must be at least ", least, ", but is ", value);
  require(value <= most, name, " must be at most ", most, ", but is ", value);
  return value;
}

double as_non_negative(double value, const char* name) {
  require(std::isfinite(value) && value >= 0, name, " must be finite and not negative, but is ", value);
  return value;
}

std::optional<Index> integer_unless_auto(Index value, const char* name, Index least, Index most) {
  return value == RBFNET_AUTO ? std::nullopt : std::optional(as_integer(value, name, least, most));
}

std::optional<double> non_negative_unless_auto(double value, const char* name) {
  return value == RBFNET_AUTO ? std::nullopt : std::optional(as_non_negative(value, name));
}

std::span<const double> as_sample_weights(const double* weights, Index n_rows) {
  return {weights, std::size_t(weights ? element_count(n_rows, 1, "sample_weight") : 0)};
}

Matrix<double> to_matrix(const rbfnet_matrix& matrix, const char* name) {
  const auto [data, rows, cols] = matrix;
  if (!data && rows == 0 && cols == 0) return {};
  const View<const double> view = as_view(data, rows, cols, name);
  require(rows > 0 && cols > 0, name, " must not be empty, but has ", rows, " × ", cols, " values");
  require_memory(8.0 * rows * cols, concat("a copy of ", name), "check its rows and cols");
  return Matrix<double>(view);
}

model::Units to_units(const rbfnet_units* given) {
  const auto& [centers, sigma, inv_cov, basis, norm] = dereference(given, "units");
  model::Units units{to_matrix(centers, "centers"), to_matrix(sigma, "sigma"), to_matrix(inv_cov, "inv_cov"),
                     as_option<Basis>(basis, "basis", kBasisNames),
                     as_option<Norm>(norm, "norm", kNormNames)};
  if (units.sigma.empty()) units.sigma = {1, 1, 1};
  return units;
}

void read_sized(const void* given, std::span<std::byte> ours) {
  std::size_t size;
  std::memcpy(&size, given, sizeof size);
  require_struct_size(size);
  const std::span theirs(static_cast<const std::byte*>(given), size);
  const std::size_t shared = std::min(size, ours.size());
  require(std::ranges::all_of(theirs.subspan(shared), [](std::byte byte) { return byte == std::byte{}; }),
          "options sets a member that rbfnet " RBFNET_VERSION " does not have; upgrade rbfnet");
  std::memcpy(ours.data(), given, shared);
}

void write_sized(std::span<const std::byte> ours, void* given, std::size_t size) {
  require(given != nullptr, "options must not be NULL");
  require_struct_size(size);
  std::memset(given, 0, size);
  std::memcpy(given, ours.data(), std::min(size, ours.size()));
  std::memcpy(given, &size, sizeof size);
}

}  // namespace rbfnet::capi
