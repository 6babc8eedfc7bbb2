#include "cluster/kmeans.hpp"

#include <cmath>
#include <numeric>

#include "cluster/lloyd.hpp"
#include "cluster/magnitude.hpp"
#include "cluster/seeding.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::cluster {
namespace {

void check_init(const Matrix<double>& init, Index n_clusters, const Table& X) {
  require(init.rows() == n_clusters && init.cols() == X.cols(), "init must have shape (", n_clusters, ", ",
          X.cols(), "), but has shape (", init.rows(), ", ", init.cols(), ")");
  require_finite(init, "init");
  for (const double value : init.values())
    require(!X.is_float32() || std::abs(value) <= FLT_MAX, "init must fit in float32, as X does, but has ",
            value);
}

void check(const Table& X, const KMeansOptions& options, Executor& executor) {
  require(X.rows() > 0 && X.cols() > 0, "X must have at least one row and one column, but has shape (",
          X.rows(), ", ", X.cols(), ")");
  require(options.n_clusters > 0, "n_clusters must be at least 1, but is ", options.n_clusters);
  const Index n_clusters = options.init.empty() ? std::min(options.n_clusters, X.rows()) : options.n_clusters;
  require(n_clusters <= INT32_MAX, "n_clusters must be at most ", INT32_MAX, ", but is ", options.n_clusters);
  require_memory(48.0 * X.rows() + 96.0 * n_clusters * X.cols(), "k-means", "use fewer rows or clusters");
  require(options.init.empty() || options.n_init == 1, "n_init must be 1 when init is an array, but is ",
          options.n_init);
  if (!options.init.empty()) check_init(options.init, options.n_clusters, X);
  require_sample_weights(options.weights, X.rows());
  require_finite(X, "X", executor);
}

using Improve = Clustering (*)(const Rows&, Matrix<double>, const KMeansOptions&, Random&, Executor&);

Clustering seed_and_improve(const Table& X, const KMeansOptions& options, Improve improve,
                            Executor& executor) {
  const Rows data(X, options.weights, executor);
  Random random(options.seed);
  const auto from_one_start = [&] {
    Matrix<double> centers = options.init;
    if (centers.empty())
      centers = X.gather(choose_seeds(data, std::min(options.n_clusters, X.rows()), random, executor));
    data.round(centers.values());
    if (options.max_iter == 0) return Lloyd(data, std::move(centers), executor).result();
    return improve(data, std::move(centers), options, random, executor);
  };
  Clustering best = from_one_start();
  for (Index start = 1; start < options.n_init; ++start, executor.checkpoint())
    if (Clustering other = from_one_start(); other.inertia < best.inertia) best = std::move(other);
  return best;
}

// Rows or weights of extreme size are copied and scaled.
Clustering cluster(const Table& X, KMeansOptions options, Improve improve, Executor& executor) {
  check(X, options, executor);
  const int x_exponent = X.is_float32() ? 0
                                        : safe_exponent(std::max(largest_magnitude(X, executor),
                                                                 largest_magnitude(options.init, executor)));
  const int weight_exponent = options.weights.empty() ? 0 : safe_exponent(std::ranges::max(options.weights));
  const ScaledTable scaled(X, x_exponent);
  rescale(options.init.values(), x_exponent);
  std::vector<double> weights;
  if (weight_exponent != 0) {
    weights.assign(options.weights.begin(), options.weights.end());
    rescale(weights, weight_exponent);
    options.weights = weights;
  }
  Clustering result = seed_and_improve(scaled.table(), options, improve, executor);
  rescale(result.centers.values(), -x_exponent);
  rescale(result.counts, -weight_exponent);
  result.inertia = std::ldexp(result.inertia, -2 * x_exponent - weight_exponent);
  return result;
}

Clustering finish(const Rows& data, Lloyd& lloyd, Index n_iter, Random& random, Executor& executor) {
  Matrix<double> occupied = lloyd.fill_empty_clusters(random);
  Clustering result = lloyd.result();
  if (occupied.rows() < result.centers.rows()) result = Lloyd(data, std::move(occupied), executor).result();
  result.n_iter = n_iter;
  return result;
}

Clustering iterate(const Rows& data, Matrix<double> centers, const KMeansOptions& options, Random& random,
                   Executor& executor) {
  Lloyd lloyd(data, std::move(centers), executor);
  const double settled = options.tol > 0 ? options.tol * lloyd.mean_variance() : 0;
  Index n_iter = 1;
  for (; lloyd.iterate(random) > settled && n_iter < options.max_iter; ++n_iter) executor.checkpoint();
  return finish(data, lloyd, n_iter, random, executor);
}

// The centres move after every row, so they take the lanes: they are the columns of `panels`.
Clustering pass_once(const Rows& data, Matrix<double> centers, const KMeansOptions&, Random& random,
                     Executor& executor) {
  const Kernels<double>& kernel = kernels<double>();
  const Index n_clusters = centers.rows(), depth = centers.cols(), lanes = kernel.lanes;
  Matrix<double> panels(ceil_div(n_clusters, lanes) * depth, lanes), point(1, depth);
  const auto publish = [&](Index label) {
    for (Index j = 0; j < depth; ++j) panels(label / lanes * depth + j, label % lanes) = centers(label, j);
  };
  for (Index label = 0; label < n_clusters; ++label) publish(label);

  std::vector<Index> order;
  for (Index row = 0; row < data.size(); ++row)
    if (data.weight(row) > 0) order.push_back(row);
  random.shuffle(order);
  std::vector<double> counts(n_clusters), distances(round_up(n_clusters, lanes));
  for (Index seen = 0; const Index row : order) {
    if (++seen % 64 == 0) executor.checkpoint();
    data.read(row, point.values());
    constexpr double kUnscaled = 1;
    for (Index first = 0; first < n_clusters; first += lanes)
      kernel.subtract({point, &panels(first / lanes * depth, 0), &kUnscaled}, Norm::euclidean,
                      LocalMetric::none, &distances[first], lanes, nullptr);
    const Index label =
        std::min_element(distances.begin(), distances.begin() + n_clusters) - distances.begin();
    absorb(centers.row(label), counts[label], point.values(), data.weight(row));
    publish(label);
  }
  data.round(centers.values());
  Lloyd lloyd(data, std::move(centers), executor);
  return finish(data, lloyd, 1, random, executor);
}

}  // namespace

Clustering kmeans(const Table& X, const KMeansOptions& options, Executor& executor) {
  return cluster(X, options, iterate, executor);
}

Clustering online_kmeans(const Table& X, const KMeansOptions& options, Executor& executor) {
  return cluster(X, options, pass_once, executor);
}

}  // namespace rbfnet::cluster
