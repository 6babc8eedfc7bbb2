// The kernels on their own, and what they run on.
#include "capi/arguments.hpp"
#include "capi/barrier.hpp"
#include "cluster/kmeans.hpp"
#include "kernels/dispatch.hpp"
#include "lstsq/lstsq.hpp"
#include "model/activations.hpp"

namespace rbfnet::capi {
namespace {

enum class Quantity { activation, distance, squared_distance };

Quantity distance(bool squared) { return squared ? Quantity::squared_distance : Quantity::distance; }

template <class Q>
int evaluate(Quantity quantity, const rbfnet_units* given, const Q* x, Index n_rows, Index n_features, Q* out,
             Index out_len, int n_threads) {
  return guarded([&] {
    Executor executor(n_threads);
    model::Units units = to_units(given);
    if (quantity != Quantity::activation) units.basis = Basis::linear;
    const auto rows = as_view(x, n_rows, n_features, "x");
    const auto results = as_output(out, out_len, n_rows, units.count(), "out");
    require_apart({results, "out"}, {{rows, "x"}});
    model::write_activations(units, rows, results, quantity == Quantity::squared_distance, executor);
  });
}

rbfnet_kmeans_options default_kmeans_options() {
  const cluster::KMeansOptions core;
  rbfnet_kmeans_options options{};
  options.max_iter = core.max_iter;
  options.tol = core.tol;
  return options;
}

template <class Q>
int cluster(const Q* x, Index n_rows, Index n_features, Index n_clusters, const double* sample_weight,
            const rbfnet_kmeans_options* given, rbfnet_clustering* result) {
  return guarded([&] {
    const auto [size, init, max_iter, tol, seed, n_threads, n_init] =
        read_options(given, default_kmeans_options());
    Executor executor(n_threads);
    const auto rows = as_view(x, n_rows, n_features, "x");
    const cluster::KMeansOptions options{as_integer(n_clusters, "n_clusters", 1),
                                         as_integer(max_iter, "max_iter", 0),
                                         as_non_negative(tol, "tol"),
                                         seed,
                                         to_matrix(init, "init"),
                                         as_sample_weights(sample_weight, n_rows),
                                         std::max<Index>(as_integer(n_init, "n_init", 0), 1)};
    rbfnet_clustering& out = dereference(result, "result");
    const auto centers = as_output(out.centers, out.centers_len, n_clusters, n_features, "centers");
    const auto labels = as_output(out.labels, out.labels_len, out.labels ? n_rows : 0, 1, "labels");
    const auto counts = as_output(out.counts, out.counts_len, out.counts ? n_clusters : 0, 1, "counts");
    require_apart({centers, "centers"}, {{rows, "x"}});
    require_apart({labels, "labels"}, {{rows, "x"}, {centers, "centers"}});
    require_apart({counts, "counts"}, {{rows, "x"}, {centers, "centers"}, {labels, "labels"}});

    const cluster::Clustering found = cluster::kmeans(rows, options, executor);
    std::ranges::copy(found.centers.values(), centers.data);
    if (labels.data) std::ranges::copy(found.labels, labels.data);
    if (counts.data) std::ranges::copy(found.counts, counts.data);
    out.n_clusters = found.centers.rows();
    out.inertia = found.inertia;
    out.n_iter = found.n_iter;
  });
}

template <class Q>
int solve(const Q* a, Index n_rows, Index n_cols, const Q* b, Index n_targets, double ridge, Q* out,
          Index out_len, int n_threads) {
  return guarded([&] {
    Executor executor(n_threads);
    const auto matrix = as_view(a, n_rows, n_cols, "a");
    const auto targets = as_view(b, n_rows, as_integer(n_targets, "n_targets", 1), "b");
    const auto solution = as_output(out, out_len, n_cols, n_targets, "out");
    require_apart({solution, "out"}, {{matrix, "a"}, {targets, "b"}});
    const lstsq::RidgeFit fit =
        lstsq::lstsq(matrix, targets, non_negative_unless_auto(ridge, "ridge"), executor);
    std::ranges::copy(fit.solution.coefficients.values(), solution.data);
  });
}

}  // namespace
}  // namespace rbfnet::capi

using namespace rbfnet::capi;

const char* rbfnet_version() { return RBFNET_VERSION; }

const char* rbfnet_isa() {
  return guarded_value<const char*>(nullptr, [] { return rbfnet::active_instruction_set().name.data(); });
}

int rbfnet_distances_f64(const rbfnet_units* units, const double* x, int64_t n_rows, int64_t n_features,
                         int squared, double* out, int64_t out_len, int n_threads) {
  return evaluate(distance(squared), units, x, n_rows, n_features, out, out_len, n_threads);
}

int rbfnet_distances_f32(const rbfnet_units* units, const float* x, int64_t n_rows, int64_t n_features,
                         int squared, float* out, int64_t out_len, int n_threads) {
  return evaluate(distance(squared), units, x, n_rows, n_features, out, out_len, n_threads);
}

int rbfnet_activations_f64(const rbfnet_units* units, const double* x, int64_t n_rows, int64_t n_features,
                           double* out, int64_t out_len, int n_threads) {
  return evaluate(Quantity::activation, units, x, n_rows, n_features, out, out_len, n_threads);
}

int rbfnet_activations_f32(const rbfnet_units* units, const float* x, int64_t n_rows, int64_t n_features,
                           float* out, int64_t out_len, int n_threads) {
  return evaluate(Quantity::activation, units, x, n_rows, n_features, out, out_len, n_threads);
}

int rbfnet_default_kmeans_options(rbfnet_kmeans_options* options, size_t size) {
  return guarded([&] { write_options(default_kmeans_options(), options, size); });
}

int rbfnet_kmeans_f64(const double* x, int64_t n_rows, int64_t n_features, int64_t n_clusters,
                      const double* sample_weight, const rbfnet_kmeans_options* options,
                      rbfnet_clustering* result) {
  return cluster(x, n_rows, n_features, n_clusters, sample_weight, options, result);
}

int rbfnet_kmeans_f32(const float* x, int64_t n_rows, int64_t n_features, int64_t n_clusters,
                      const double* sample_weight, const rbfnet_kmeans_options* options,
                      rbfnet_clustering* result) {
  return cluster(x, n_rows, n_features, n_clusters, sample_weight, options, result);
}

int rbfnet_lstsq_f64(const double* a, int64_t n_rows, int64_t n_cols, const double* b, int64_t n_targets,
                     double ridge, double* out, int64_t out_len, int n_threads) {
  return solve(a, n_rows, n_cols, b, n_targets, ridge, out, out_len, n_threads);
}

int rbfnet_lstsq_f32(const float* a, int64_t n_rows, int64_t n_cols, const float* b, int64_t n_targets,
                     double ridge, float* out, int64_t out_len, int n_threads) {
  return solve(a, n_rows, n_cols, b, n_targets, ridge, out, out_len, n_threads);
}
