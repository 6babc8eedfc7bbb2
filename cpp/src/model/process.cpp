#include "model/process.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::model {
namespace {

constexpr Index kRun = 96;  // points whose tiles stay in L1

const Kernels<double>& simd() { return kernels<double>(); }

bool are_positive(std::span<const double> values) {
  return std::ranges::all_of(values, [](double x) { return x > 0 && x < HUGE_VAL; });
}

}  // namespace

void scale_panel(const double* from, Index count, double factor, double* to) {
  double factors[kRun];
  std::ranges::fill(factors, factor);
  for (Index first = 0; first < count; first += kRun)
    simd().scale_rows(from + first * simd().lanes, std::min(kRun, count - first), factors,
                      to + first * simd().lanes);
}

void measure_squares(View<const double> points, const double* panel, double* tile) {
  double ones[kRun];
  std::ranges::fill(ones, 1);
  for (Index first = 0; first < points.rows; first += kRun)
    simd().subtract({points.row_range(first, std::min(kRun, points.rows - first)), panel, ones},
                    Norm::euclidean, LocalMetric::scalar, tile + first * simd().lanes, simd().lanes, nullptr);
}

double Kernel::variance() const {
  double sum = kConstant;
  for (const Component& component : components) sum += component.variance;
  return sum;
}

void Kernel::covariances(View<const double> points, const double* panel, double* tile) const {
  const Index lanes = simd().lanes;
  alignas(kCacheLine) double squares[kRun * kMaxLanes / 2], values[kRun * kMaxLanes / 2];
  for (Index first = 0; first < points.rows; first += kRun) {
    const Index count = std::min(kRun, points.rows - first);
    measure_squares(points.row_range(first, count), panel, squares);
    std::fill_n(tile + first * lanes, count * lanes, kConstant);
    for (const Component& component : components) {
      scale_panel(squares, count, argument_factor(component), values);
      simd().bases[int(basis)].activate(values, count, nullptr);
      if (component.variance != 1) scale_panel(values, count, component.variance, values);
      simd().gradients.add(tile + first * lanes, values, count);
    }
  }
}

linalg::Cholesky factorize(const Kernel& kernel, const Sites& sites, double nugget, Executor& executor) {
  const Index n = sites.size(), rank = sites.points.cols(), lanes = simd().lanes;
  linalg::Triangle matrix(n);
  executor.for_each(ceil_div(n, lanes), (1.5 * rank + 30) * n * n, [&](Index strip) {
    const auto [col, end] = Range{0, n}.piece(strip, lanes);
    linalg::Panels<double> panel(rank, end - col);
    panel.put(0, 0, sites.points.view().row_range(col, end - col).transposed());
    kernel.covariances(sites.points.view().row_range(0, end), panel.strip(0), matrix.panels.strip(col));
    const View<double> tile{matrix.panels.strip(col), end, lanes};
    for (Index i = 0; i < end && end - col < lanes; ++i) std::fill(&tile(i, end - col), &tile(i, lanes), 0.0);
    for (Index j = col; j < end; ++j) {
      tile(j, j - col) += nugget * sites.noise_shares[j];
      for (Index i = 0; i < end && !sites.groups.empty(); ++i)
        tile(i, j - col) += sites.groups[i] == sites.groups[j] ? sites.group_variance : 0;
    }
  });
  return {std::move(matrix), executor};
}

Matrix<double> ProcessMetric::apply(const Table& X) const {
  constexpr double kFar = 1e100;  // its square is finite
  const Index d = std::ssize(scales);
  Matrix<double> points(X.rows(), rank());
  X.visit([&](auto view) {
    for (Index i = 0; i < view.rows; ++i) {
      for (Index f = 0; f < d; ++f) {
        const double offset = view(i, f) - origin[f];
        points(i, f) = std::clamp(offset * scales[f], -kFar, kFar);
        if (!direction.empty()) points(i, d) += std::clamp(offset * direction[f], -kFar, kFar);
      }
    }
  });
  return points;
}

Process::Process(Kernel kernel, ProcessMetric metric, Sites sites, std::vector<double> nuggets)
    : kernel_(std::move(kernel)),
      metric_(std::move(metric)),
      sites_(std::move(sites)),
      nuggets_(std::move(nuggets)),
      factors_(std::make_shared<Lazy<std::vector<linalg::Cholesky>>>()) {
  const auto& [origin, scales, direction] = metric_;
  const std::size_t n = sites_.size();
  require(n > 0 && origin.size() == scales.size() &&
              (direction.empty() || direction.size() == scales.size()) &&
              sites_.points.cols() == metric_.rank() && sites_.noise_shares.size() == n &&
              (sites_.groups.empty() || sites_.groups.size() == n) && !nuggets_.empty() &&
              !kernel_.components.empty() && are_positive(nuggets_) && are_positive(sites_.noise_shares),
          "the parts of the Gaussian process do not fit together");
}

const std::vector<linalg::Cholesky>& Process::factors(Executor& executor) const {
  return factors_->get([&] {
    require_memory(8.0 * nuggets_.size() * sites_.size() * sites_.size(),
                   concat("a Gaussian process on ", sites_.size(), " rows"), "give n_centers");
    std::vector<linalg::Cholesky> factors;
    for (double nugget : nuggets_) {
      // A nugget at the edge of rounding may not do for more rows, or on another instruction set.
      linalg::Cholesky factor = factorize(kernel_, sites_, nugget, executor);
      for (int attempt = 0; attempt < 8 && !factor.succeeded(); ++attempt)
        factor = factorize(kernel_, sites_, nugget *= 10, executor);
      require(factor.succeeded(), "the Gaussian process's covariance is not positive definite");
      factors.push_back(std::move(factor));
    }
    return factors;
  });
}

// Calls `use(rows, tile)` with the covariances of the sites with each panel of rows.
template <class Use>
void Process::for_each_tile(const Table& X, double work, Executor& executor, Use use) const {
  const Index lanes = simd().lanes;
  executor.run(ceil_div(X.rows(), lanes), X.rows() * work, [&](Executor::Tasks& tasks) {
    linalg::Panels<double> panel(metric_.rank(), lanes), tile(sites_.size(), lanes);
    panel.clear();
    while (const auto task = tasks.next()) {
      const Range rows = Range{0, X.rows()}.piece(*task, lanes);
      panel.put(0, 0, metric_.apply(X.row_range(rows.begin, rows.size())).view().transposed());
      kernel_.covariances(sites_.points, panel.strip(0), tile.strip(0));
      use(rows, tile.strip(0));
    }
  });
}

Matrix<double> Process::means(const Table& X, View<const double> weights, Executor& executor) const {
  const Index lanes = simd().lanes, k = weights.cols;
  Matrix<double> means(X.rows(), k);
  for_each_tile(X, (2.0 * k + 3 * metric_.rank() + 60) * sites_.size(), executor,
                [&](Range rows, const double* tile) {
                  linalg::Panels<double> sums(k, lanes);
                  simd().product(weights.transposed(), tile, lanes, sums.strip(0), lanes, Update::assign);
                  sums.get(0, 0, means.view().row_range(rows.begin, rows.size()).transposed());
                });
  return means;
}

Matrix<double> Process::variances(const Table& X, Executor& executor) const {
  const std::vector<linalg::Cholesky>& all = factors(executor);
  const Index lanes = simd().lanes, n = sites_.size();
  Matrix<double> variances(X.rows(), std::ssize(all));
  for_each_tile(X, work_per_row(), executor, [&](Range rows, const double* tile) {
    Scratch<double> solved(n * lanes);
    for (Index c = 0; c < variances.cols(); ++c) {
      std::copy_n(tile, n * lanes, solved.data());
      all[c].upper().forward(solved.data());
      double explained[kMaxLanes] = {};
      linalg::add_column_squares(View<double>{solved.data(), n, lanes}, explained);
      for (Index i = 0; i < rows.size(); ++i)
        variances(rows.begin + i, c) = std::max(kernel_.variance() - explained[i], 0.0);
    }
  });
  return variances;
}

Units Process::units(const Matrix<double>& centers) const {
  const Index n = centers.rows(), d = centers.cols(), n_components = std::ssize(kernel_.components);
  const bool is_oblique = !metric_.direction.empty();
  Units units{Matrix<double>(n_components * n, d),
              Matrix<double>(n_components > 1 || is_oblique ? n_components * n : 1, metric_.rank()),
              {},
              kernel_.basis};
  for (Index c = 0; c < n_components; ++c) std::ranges::copy(centers.values(), &units.centers(c * n, 0));
  for (Index j = 0; j < units.sigma.rows(); ++j)
    for (Index f = 0; f < units.sigma.cols(); ++f)
      units.sigma(j, f) = 1 / (kernel_.components[j / n].scale * (is_oblique ? 1 : metric_.scales[f]));
  if (!is_oblique) return units;
  units.projection = Matrix<double>(d + 1, d);
  for (Index f = 0; f < d; ++f) {
    units.projection(f, f) = metric_.scales[f];
    units.projection(d, f) = metric_.direction[f];
  }
  return units;
}

}  // namespace rbfnet::model
