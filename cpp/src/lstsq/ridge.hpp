// The automatic ridge: the one with the least leave-one-out error, steadied on few rows by the marginal
// likelihood.
#pragma once

#include "lstsq/leave_one_out.hpp"

namespace rbfnet::lstsq {

struct RidgeSearch {
  double least = 0;  // a lower bound on the ridge
  double slack = 0;  // take the largest ridge whose error is within this fraction of the best
};

// The ridge and its score, without the final solve.
RidgeScore choose_ridge(const Design& design, const NormalEquations& equations, const RidgeSearch& search,
                        Executor& executor);

struct RidgeFit {
  LeastSquares solution;
  RidgeScore score;
};

RidgeFit solve_with_best_ridge(const Design& design, const RidgeSearch& search, Executor& executor);

}  // namespace rbfnet::lstsq
