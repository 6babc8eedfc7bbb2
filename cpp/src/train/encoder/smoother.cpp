#include "train/encoder/smoother.hpp"

#include <algorithm>
#include <cmath>

#include "train/policy.hpp"

namespace rbfnet::train {
namespace {

// The knots in deviations from their rows' mean.
std::vector<double> standard_positions(const BinnedColumn& column) {
  const double range = column.knots.back() - column.knots.front(),
               n = column.entries.size() - column.counts.back();
  std::vector<double> x;
  double mean = 0, variance = 1e-300;
  for (const double knot : column.knots) x.push_back(range > 0 ? (knot - column.knots.front()) / range : 0);
  for (std::size_t j = 0; j < x.size() && n > 0; ++j) mean += x[j] * column.counts[j] / n;
  for (std::size_t j = 0; j < x.size() && n > 0; ++j)
    variance += std::pow(x[j] - mean, 2) * column.counts[j] / n;
  for (double& position : x) position = (position - mean) / std::sqrt(variance);
  return x;
}

// Thomas's algorithm. It returns the log determinant.
double solve_tridiagonal(std::vector<double> diagonal, const std::vector<double>& upper,
                         std::span<double> x) {
  const Index n = std::ssize(diagonal);
  double log_determinant = std::log(diagonal[0]);
  for (Index j = 1; j < n; ++j) {
    const double factor = upper[j - 1] / diagonal[j - 1];
    diagonal[j] -= factor * upper[j - 1];
    x[j] -= factor * x[j - 1];
    log_determinant += std::log(diagonal[j]);
  }
  for (Index j = n - 1; j >= 0; --j) x[j] = (x[j] - (j + 1 < n ? upper[j] * x[j + 1] : 0)) / diagonal[j];
  return log_determinant;
}

}  // namespace

void EntrySums::add(const EntrySums& other, double factor) {
  for (const auto member : {&EntrySums::diagonal, &EntrySums::upper, &EntrySums::moments})
    for (std::size_t j = 0; j < moments.size(); ++j) (this->*member)[j] += factor * (other.*member)[j];
}

void EntrySums::subtract_fit(std::span<const double> values) {
  for (std::size_t j = 0; j < moments.size(); ++j) {
    moments[j] -= diagonal[j] * values[j];
    if (j == 0) continue;
    moments[j] -= upper[j - 1] * values[j - 1];
    moments[j - 1] -= upper[j - 1] * values[j];
  }
}

Smoother::Smoother(const BinnedColumn& column, Part part) : part_(part) {
  if (part == Part::entries) {
    diagonal_.assign(column.n_entries, 1), upper_.assign(column.n_entries, 0);
    return;
  }
  const std::vector<double> x = standard_positions(column);
  const Index n = std::ssize(x);
  if (part == Part::line) {
    diagonal_ = x;
    return;
  }
  // The walk is drawn weakly to 0. A step's variance grows with the rows and with the distance that it
  // passes.
  diagonal_.assign(n, 0.5 / n), upper_.assign(n, 0);
  for (Index j = 0; j + 1 < n; ++j) {
    const double rows = (column.counts[j] + column.counts[j + 1]) / (2.0 * column.entries.size());
    const double precision = 1 / (0.5 * rows + 0.3 / n + 0.05 * std::min(x[j + 1] - x[j], 10.0));
    diagonal_[j] += precision, diagonal_[j + 1] += precision, upper_[j] = -precision;
  }
}

Smoother::Solution Smoother::solve(const EntrySums& sums, double ridge) const {
  const Index n = std::ssize(diagonal_);
  Solution solution{std::vector<double>(sums.moments.size()), 0};
  if (part_ == Part::line) {
    const std::vector<double>& x = diagonal_;
    double square = ridge, moment = 0;
    for (Index j = 0; j < n; ++j) {
      square += x[j] * (sums.diagonal[j] * x[j] + (j + 1 < n ? 2 * sums.upper[j] * x[j + 1] : 0));
      moment += x[j] * sums.moments[j];
    }
    for (Index j = 0; j < n; ++j) solution.values[j] = x[j] * moment / square;
    solution.log_determinant = std::log(square / ridge);
    return solution;
  }
  std::vector<double> diagonal(n), upper(n), unused(n);
  for (Index j = 0; j < n; ++j) {
    diagonal[j] = diagonal_[j] + sums.diagonal[j] / ridge;
    upper[j] = upper_[j] + sums.upper[j] / ridge;
    solution.values[j] = sums.moments[j] / ridge;
  }
  solution.log_determinant = solve_tridiagonal(std::move(diagonal), upper, solution.values);
  if (part_ == Part::walk) solution.log_determinant -= solve_tridiagonal(diagonal_, upper_, unused);
  return solution;
}

void Smoother::choose_variance(const EntrySums& sums, double noise) {
  const double weight = std::reduce(sums.diagonal.begin(), sums.diagonal.end());
  double best = policy::table::kLeastEvidence;
  ridge_.reset();
  for (double ridge = weight; ridge > 1e-7 * weight; ridge /= 2.5) {
    const auto [values, log_determinant] = solve(sums, ridge);
    const double evidence = (dot(values, sums.moments) / noise - log_determinant) / 2;
    if (evidence > best) best = evidence, ridge_ = ridge;
    if (evidence < best - 20) break;
  }
}

std::vector<double> Smoother::solve(const EntrySums& sums) const {
  return ridge_ ? solve(sums, *ridge_).values : std::vector<double>(sums.moments.size());
}

// The trace of the hat matrix is the slope of the log determinant by the log variance.
double Smoother::degrees_of_freedom(const EntrySums& sums) const {
  constexpr double kStep = 0.01;
  if (!ridge_) return 0;
  return (solve(sums, *ridge_ * std::exp(-kStep)).log_determinant - solve(sums, *ridge_).log_determinant) /
         kStep;
}

}  // namespace rbfnet::train
