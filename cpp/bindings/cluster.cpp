#include "cluster/kmeans.hpp"
#include "convert.hpp"

namespace rbfnet::python {

void bind_cluster(py::module_& module) {
  module.def("kmeans", [](const py::array& X, Index n_clusters, const std::optional<Doubles>& init,
                          Index max_iter, double tol, const std::optional<Doubles>& sample_weight,
                          std::uint64_t seed, bool online, Index n_init, Index n_threads) {
    const Table table = as_table(X);
    const cluster::KMeansOptions options{
        n_clusters, max_iter, tol, seed, to_matrix(init), as_span(sample_weight), n_init};
    const cluster::Clustering result = without_gil(n_threads, [&](Executor& executor) {
      return (online ? cluster::online_kmeans : cluster::kmeans)(table, options, executor);
    });
    return py::make_tuple(to_array(result.centers), to_array(result.labels), to_array(result.counts),
                          result.inertia, result.n_iter);
  });
}

}  // namespace rbfnet::python
