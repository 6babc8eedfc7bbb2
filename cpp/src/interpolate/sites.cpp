#include "interpolate/sites.hpp"

#include "runtime/table.hpp"

namespace rbfnet::interpolate {

Sites Sites::select(std::span<const Index> rows, Executor& executor) const {
  Matrix<double> chosen = Table(points).gather(rows);
  std::vector<double> own;
  for (const Index row : rows) own.push_back(shares[row]);
  neighbors::NeighborSearch tree(chosen, executor);
  return {std::move(chosen), std::move(own), roundings, drops_monomials, std::move(tree)};
}

}  // namespace rbfnet::interpolate
