#include "model/units.hpp"

#include "linalg/symmetric.hpp"
#include "runtime/cancellation.hpp"
#include "runtime/errors.hpp"
#include "runtime/host.hpp"

namespace rbfnet::model {

Units without_projection(Units units) {
  if (units.projection.empty()) return units;
  const Index m = units.count(), d = units.n_features();
  require_memory(24.0 * m * d * d, concat("a ", d, " × ", d, " inv_cov for each of ", m, " centres"),
                 "use the model as it is");
  Matrix<double> stack(m * d, d);
  CancellationPoll poll;
  for (Index j = 0; j < m; ++j, poll(d * units.projection.size())) {
    Matrix<double> factor = units.projection;
    for (Index i = 0; i < factor.rows(); ++i)
      for (double& element : factor.row(i)) element /= units.width(j, i);
    const Matrix<double> square = linalg::square_of_factor(factor);
    std::ranges::copy(square.values(), &stack(j * d, 0));
  }
  return {std::move(units.centers), {1, 1, 1}, std::move(stack), units.basis, units.norm};
}

}  // namespace rbfnet::model
