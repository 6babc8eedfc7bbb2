#include "model/uncertainty.hpp"

#include <algorithm>
#include <cmath>

#include "model/activations.hpp"

namespace rbfnet::model {

Matrix<double> Uncertainty::spread(const Table& X, Executor& executor) const {
  const std::vector<Nearest> nearest = nearest_units(anchors, X, executor);
  Matrix<double> result(X.rows(), std::ssize(noise));
  for (Index i = 0; i < X.rows(); ++i) {
    const double excess = std::max(std::sqrt(nearest[i].square) - radius, 0.0) / std::max(radius, 0.25);
    const double share = is_bounded ? excess / std::hypot(1, excess) : excess;
    for (Index o = 0; o < result.cols(); ++o) result(i, o) = std::hypot(noise[o], share * deviation[o]);
  }
  return result;
}

}  // namespace rbfnet::model
